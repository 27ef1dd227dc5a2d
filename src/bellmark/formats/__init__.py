"""Tables that people read and write. `catalogue` lists the formats, and `kinds` holds them."""
