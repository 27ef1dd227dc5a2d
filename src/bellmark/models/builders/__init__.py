"""What stands behind ``MDP.from_*``. Each builder gathers pairs and their raw transitions."""
