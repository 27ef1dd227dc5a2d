"""Users' own agents, which are plain Python. The compiled loop calls back for each step."""
