"""Names that C++, its headers or the export have a use for."""

import numpy as np
import pytest

from opkit.emit.cpp import names

NAMES = (
    """
    summary = "*/ ends in a backslash \\\\"
    inputs = [{ name = "new" }, { name = "tiling" }]
    outputs = [{ name = "register" }]
    attrs = [{ name = "default", type = "int" }, { name = "context", type = "int", default = 2 }]
    key = [{ axis = "template", values = ["do"] }]
    signatures = [{ new = "i32", tiling = "i32", register = "i32" }]
    variants = [{ tiling = "Tiles", kernel = "main" }]
    """,
    '''
    EOF = 3  # a comment that ends in a backslash \\
    DT_FLOAT = 4  # or in its trigraph ??/
    INT_MAX = 5

    @struct
    class Add:
        int: int

    @struct
    class Tiles:
        Add: Add
        errno: int
        errno_: int
        长度: int

    def infer(new: Tensor, tiling: Tensor, default: int, context: int) -> Shape:
        return new.shape

    def Min(call: int, std: int, __x: int, _x: int) -> int:
        """*/ \\\\"""
        return min(call, std) * 100 + __x * 10 + _x

    @strategy
    def double(host: Host, new: Tensor, tiling: Tensor, default: int, context: int) -> Plan:
        args, plan, NULL, linux = default, context, EOF, DT_FLOAT
        data = Tiles(Add(Min(args, plan, NULL, linux)), INT_MAX, args, new.size)
        return Plan(data, 1, Key(template="do"))
    ''',
    """
    from .tiling import Tiles

    @kernel
    def main(
        core: Core, new: Global, tiling: Global, register: Global, this: Tiles, *, template: str
    ) -> None:
        half, T, int64_t, PIPE_V = this.Add.int, this.errno, this.errno_, template == "do"
        for auto in range(this.长度):
            register.set(auto, new.get(auto) + tiling.get(0) + half * T + int64_t + PIPE_V)
    """,
)


def test_names_that_cpp_has_a_use_for_work(twins, cli, tmp_path):
    pair = twins(NAMES, name="xor")
    call = pair.call(np.arange(3, dtype=np.int32), np.ones(1, np.int32), default=1)
    assert pair.same_outputs(call)["register"].tolist() == [673, 674, 675]
    assert cli("check", tmp_path / "export" / "xor", "--strict").code == 0


@pytest.mark.parametrize("name", ["short", "half", "errno", "INT_MAX", "M_PI", "DT_X", "int8_t"])
def test_a_keyword_or_a_macro_gets_an_underscore(name):
    assert names.legal(name) == f"{name}_"
    assert names.legal(f"my{name}") == f"my{name}"
