"""Swingy Monkey, from Harvard's CS181 course: its rules, its simulator and its exact solution."""
