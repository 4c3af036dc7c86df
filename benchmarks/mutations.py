"""How many one-line faults in the library `opkit test` finds with no named case.

    python benchmarks/mutations.py [COUNT] [SEED] [OPERATOR...]

It changes strategies, kernels and formulas, but not the helpers of opkit.lang that they call.
A mutant is caught if the default run has an error. Those that are not get a much deeper run: the
named cases, and ten times the generated ones under another seed, on both SoCs. One that fails there
changes behaviour and was missed. The rest are listed, to be read.
"""

from __future__ import annotations

import argparse
import ast
import os
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from copy import copy
from pathlib import Path
from typing import NamedTuple

from opkit.readers.discovery import Source, library
from opkit.spec.dtypes import DType
from opkit.testing.options import EXAMPLES, Options
from opkit.testing.running.session import Session
from opkit.testing.suite import case_files

_OPERATORS: dict[type[ast.AST], type[ast.AST]] = {
    ast.Add: ast.Sub,
    ast.Mult: ast.Add,
    ast.Div: ast.Mult,
    ast.Sub: ast.Add,
    ast.FloorDiv: ast.Mod,
    ast.Mod: ast.FloorDiv,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.Eq: ast.NotEq,
}
_CALLS = {
    "min": "max",
    "max": "min",
    "align_up": "align_down",
    "align_down": "align_up",
    "input_queue": "output_queue",
    "output_queue": "input_queue",
    "copy_queue": "input_queue",
    "copy_pad": "copy",
}
_FILES = ("tiling.py", "kernel.py", "compute.py")
_ONE_OF_EACH_WIDTH = frozenset({DType.u8, DType.f16, DType.f32, DType.i64})


class Mutant(NamedTuple):
    op: str
    file: str
    line: int
    kind: str
    text: str
    change: str


def _changes(node: ast.AST) -> Iterator[tuple[str, ast.AST, str]]:
    """A kind, the node to replace, and what to put there."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(attr=name))):
            yield "dropped free" if name == "free" else "dropped instruction", node, "pass"
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
            if type(op) in _OPERATORS:
                other = copy(node)
                vars(other).update(op=_OPERATORS[type(op)](), ops=[_OPERATORS[type(op)]()])
                yield "operator", node, f"({ast.unparse(other)})"
            if isinstance(op, ast.Sub | ast.Div | ast.FloorDiv):
                yield "swapped operands", node, f"({ast.unparse(ast.BinOp(right, op, left))})"
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
            if name == "ceil_div":
                floor = ast.BinOp(arguments[0], ast.FloorDiv(), arguments[1])
                yield "floor for ceiling", node, f"({ast.unparse(floor)})"
            if name in _CALLS:
                kind = "dropped sync" if name.endswith("queue") else "other call"
                yield kind, node.func, ast.unparse(node.func).removesuffix(name) + _CALLS[name]
            a, b = (1, 2) if name == "sub" else (0, 1)
            if name in ("sub", "gather", "lane_offsets", "copy_pad") and arguments[b:]:
                swapped = copy(node)
                swapped.args = [*arguments[:a], arguments[b], arguments[a], *arguments[b + 1 :]]
                yield "swapped operands", node, ast.unparse(swapped)
            for argument in arguments:
                if _is_number(argument):
                    for sign in "+-":
                        yield "off by one", argument, f"({ast.unparse(argument)}) {sign} 1"


def _is_number(node: ast.expr) -> bool:
    """By its look. A mutant that adds 1 to a tensor would be too easy."""
    match node:
        case ast.Constant(value=int()) | ast.BinOp():
            return True
        case ast.Attribute(attr=name) | ast.Name(id=name):
            return name in _NUMBERS
    return False


_NUMBERS = frozenset(
    [
        "n",
        "start",
        "lanes",
        "rows",
        "columns",
        "count",
        "first",
        "flipped",
        "tile_rows",
        "per_core",
        "total",
        "size",
        "steps",
        "stride",
        "row",
        "pitch",
        "line",
        "lines",
        "plane",
        "channels",
        "indexes",
        "batches",
        "batch_stride",
        "here",
        "there",
    ]
)


def mutants() -> Iterator[Mutant]:
    for op, source in library().items():
        for file in (name for name in _FILES if (source.path / name).is_file()):
            text = (source.path / file).read_text(encoding="utf-8")
            lines = text.splitlines(keepends=True)
            # `infer` says what is accepted, and only a named case can know what should be.
            functions = [
                node
                for node in ast.parse(text).body
                if isinstance(node, ast.FunctionDef) and node.name != "infer"
            ]
            for node in (n for f in functions for statement in f.body for n in ast.walk(statement)):
                for kind, old, new in _changes(node):
                    assert isinstance(old, ast.expr | ast.stmt)
                    if old.lineno == old.end_lineno and "Decline" not in lines[old.lineno - 1]:
                        line = lines[old.lineno - 1]
                        changed = line[: old.col_offset] + new + line[old.end_col_offset :]
                        whole = "".join([*lines[: old.lineno - 1], changed, *lines[old.lineno :]])
                        yield Mutant(op, file, old.lineno, kind, whole, changed.strip())


def _test(folder: Path, options: Options) -> tuple[bool, bool]:
    """Whether any case fails, and whether any would with the golden comparison alone."""
    session, failed = Session([Source("package", folder)], options), False
    session.collect()
    for _, result in session.run():
        failed |= result.fails()
        # With no checks, an exception or a hang would still be noticed.
        noticed = {"crash", "timeout", "tiling-failed"} & {f.rule for f in result.findings}
        if result.matched is False or noticed:
            return True, True
    return failed or not session.trials, not session.trials


def verdict(mutant: Mutant) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["OPKIT_CACHE_DIR"] = scratch  # a mutant's cases are of no use to a later run
        folder = Path(
            shutil.copytree(library()[mutant.op].path, Path(scratch, mutant.op))
        ).resolve()
        (folder / mutant.file).write_text(mutant.text, encoding="utf-8")
        named = {file: file.read_bytes() for file in case_files(folder)}
        for file in named:
            file.unlink()
        # The run for f16 is a part of the default run, and most mutants need no more.
        caught, by_golden = _test(folder, Options(dtypes=frozenset({DType.f16})))
        if not caught:
            caught, by_golden = _test(folder, Options())
        if caught:
            return "golden" if by_golden else "checks"
        for file, contents in named.items():
            file.write_bytes(contents)
        for soc in ("ascend910b", "ascend950"):
            if _test(folder, Options(_ONE_OF_EACH_WIDTH, soc, seed=1, examples=10 * EXAMPLES))[0]:
                return "missed"
    return "unchanged"


def main(count: int, seed: int, ops: Collection[str]) -> None:
    every = [mutant for mutant in mutants() if not ops or mutant.op in ops]
    chosen = random.Random(seed).sample(every, min(count, len(every)))
    with ProcessPoolExecutor() as pool:
        verdicts = list(pool.map(verdict, chosen))
    for mutant, outcome in sorted(zip(chosen, verdicts, strict=True)):
        if outcome in ("missed", "unchanged"):
            print(f"{outcome:9} {mutant.op}/{mutant.file}:{mutant.line}: {mutant.change}")
    counts = Counter(verdicts)
    caught, faults = counts["golden"] + counts["checks"], len(chosen) - counts["unchanged"]
    print(f"\n{len(chosen)} of {len(every)} mutants: {dict(Counter(m.kind for m in chosen))}")
    print(f"{faults} change behaviour, and opkit test catches {caught} ({caught / faults:.1%})")
    print(f"the golden alone catches {counts['golden']} ({counts['golden'] / faults:.1%})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=200)
    parser.add_argument("seed", type=int, nargs="?", default=0)
    parser.add_argument("ops", nargs="*")
    main(**vars(parser.parse_args()))
