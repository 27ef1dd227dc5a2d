"""Compile a model's functions by partial evaluation.

The `interpreter` runs their bytecode on states whose numbers are `Variable`s. Whatever does not
depend on a variable is done at once, and tuples, lists and calls melt away. What is left is a
`program` of scalar instructions for the `machine`, which is one kernel, cached on disk.

Nothing is compiled until it runs. The machine stops at a branch that it has not taken before,
and the interpreter goes on from there. It also stops at a call that has no instruction, such as
one of SciPy's: Python answers, and the answer is remembered.
"""
