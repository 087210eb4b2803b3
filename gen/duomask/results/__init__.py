"""What a program means, and whether generated code computes that.

`interpreter` and `primitives` define the language. They read the compiler's syntax tree, and use none of its evaluation.
"""
