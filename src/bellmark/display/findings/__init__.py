"""What there is to say of a result, for the terminal, JSON and the report alike."""
