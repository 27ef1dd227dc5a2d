"""How observations become rows of Q values."""
