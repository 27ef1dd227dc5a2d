"""Unified Markov binary files, which PRISM and Storm write (github.com/pmc-tools/umb)."""
