"""How the return of one policy is spread."""
