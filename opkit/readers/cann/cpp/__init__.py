"""As much of C++ as it takes to read operators: the preprocessor, constants and struct layout.

A repository holds too much code to parse it all. So files are searched as text, and only the
expressions, structs and functions that matter go to tree-sitter.
"""
