"""The values of one policy: by elimination where that is cheap, and otherwise by multigrid."""
