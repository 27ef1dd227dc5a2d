"""Many runs at once, what they show, and why a run falls short."""
