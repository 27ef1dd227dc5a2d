"""Compilation: its options and disk cache, random streams for kernels, and users' code."""
