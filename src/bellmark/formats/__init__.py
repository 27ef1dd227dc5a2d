"""Tables that people read and write, and the format that bellmark saves its own work in."""
