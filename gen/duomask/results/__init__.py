"""What a program means, and whether generated code computes that.

`interpreter` and `primitives` define the language. They use none of the compiler's evaluation.
"""
