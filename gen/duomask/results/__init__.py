"""What a program means, and whether generated code computes that.

`interpreter` and `primitives` define the language. They share only the parser with the compiler.
"""
