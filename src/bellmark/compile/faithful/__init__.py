"""A compiler for users' functions, whose code gives what plain Python gives or else raises."""
