"""What to write in place of each construct that the portable subset lacks."""

from __future__ import annotations

import ast

_LOOP = "write a `for` loop that fills an array such as `[0] * 8`"
_STRUCT = "use a @struct, or an array indexed by int"
_HELPER = "define a function at module level, and pass it what it needs"
_REQUIRE = "refuse input with `require(condition, message)`, or return `Decline(reason)`"
_TOP = "import at the top of the file"

CONSTRUCTS: dict[type[ast.AST], tuple[str, str]] = {
    ast.ListComp: ("a comprehension", _LOOP),
    ast.SetComp: ("a comprehension", _LOOP),
    ast.DictComp: ("a comprehension", _LOOP),
    ast.GeneratorExp: ("a generator expression", "write a `for` loop"),
    ast.Dict: ("a dict", _STRUCT),
    ast.Set: ("a set", "use a tuple"),
    ast.Lambda: ("a lambda", _HELPER),
    ast.FunctionDef: ("a nested function", _HELPER),
    ast.ClassDef: ("a nested class", "define a @struct at module level"),
    ast.Try: ("`try`", "test the condition with `if` first"),
    ast.Raise: ("`raise`", _REQUIRE),
    ast.Assert: ("`assert`", _REQUIRE),
    ast.With: ("`with`", "make the opening and closing calls yourself"),
    ast.Match: ("`match`", "write `if` and `elif`"),
    ast.Global: ("`global`", "pass the value in, and return the new one"),
    ast.Nonlocal: ("`nonlocal`", "pass the value in, and return the new one"),
    ast.Delete: ("`del`", "leave it out"),
    ast.Import: ("an import inside a function", _TOP),
    ast.ImportFrom: ("an import inside a function", _TOP),
    ast.Yield: ("`yield`", "return an array, or loop in the caller"),
    ast.YieldFrom: ("`yield`", "return an array, or loop in the caller"),
    ast.NamedExpr: ("`:=`", "assign on a line of its own"),
    ast.Starred: ("`*` unpacking", "pass each value, or join shapes with `+`"),
    ast.JoinedStr: ("an f-string here", "only `require` and `Decline` take one"),
    ast.Pow: ("`**`", "multiply, or write `1 << n` for a power of two"),
    ast.MatMult: ("`@`", "use the instructions in `vec`"),
}
OTHER = ("this construct", "docs/portable-subset.md lists what can be used")

BUILTINS = {
    "sum": "add in a `for` loop",
    "any": "test in a `for` loop",
    "all": "test in a `for` loop",
    "enumerate": "loop over `range(len(items))`",
    "zip": "loop over `range(len(items))`",
    "reversed": "loop over `range(n - 1, -1, -1)`",
    "sorted": "compare with `min` and `max`",
    "round": "write `int(value + 0.5)`",
    "pow": CONSTRUCTS[ast.Pow][1],
    "list": _LOOP,
    "tuple": "write the items out, or join shapes with `+`",
    "dict": _STRUCT,
    "isinstance": "compare dtypes, or test `is None`",
}

IMPORTS = {
    "numpy": "a kernel reaches data only through `vec` and `dma`; NumPy belongs in golden.py",
    "math": "use `product`, `ceil_div` and `align_up` from opkit.lang, or write the constant out; "
    "in a kernel, `vec.sqrt`, `vec.exp` and their like also work on a buffer of one element",
}
OTHER_IMPORT = "import from opkit.lang, or from this operator's own files with `from .name import`"
