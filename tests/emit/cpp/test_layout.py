"""How the exported code reads."""

import pytest

from opkit.emit.cpp import names
from opkit.emit.cpp.text import Block, Line, layout
from tests.round_trips import export_of

MANIFEST = """
    summary = "x + offset"
    inputs = [{ name = "x" }, { name = "offset", optional = true }]
    outputs = [{ name = "y" }]
    key = [{ axis = "mode", values = ["whole"] }, { axis = "moved", from = "presence of offset" }]
    signatures = [{ x = ["f16", "f32"], offset = "same as x", y = "same as x" }]
    variants = [{ tiling = "Cut", kernel = "shift" }]
"""
TILING = '''
    GRAIN = 512  # elements

    @struct
    class Cut:
        """How the work is shared."""

        total: int
        wide: bool  # padding follows
        per_core: int
        """Whole grains."""

    def infer(x: Tensor, offset: Tensor | None) -> Shape:
        require(x.size <= 1 << 16, f"x has shape {x.shape}, which is too large")
        return x.shape

    @strategy
    def flat(host: Host, x: Tensor, offset: Tensor | None) -> Plan:
        per_core, cores = split(host, x.size, GRAIN)
        return Plan(Cut(x.size, x.dtype.size > 2, per_core), cores, Key(mode="whole"))
'''
KERNEL = '''
    from .tiling import GRAIN, Cut

    def unused(n: int) -> int:
        return n

    # Above a function.
    def root(dst: Local, src: Local, n: int) -> None:  # beside its name
        """Its docstring."""
        if src.dtype == f32:  # beside a test
            vec.sqrt(dst, src, n)
            return
        vec.abs(dst, src, n)  # noqa: B018

    @kernel
    def shift(core: Core, x: Global, offset: Global | None, y: Global, t: Cut) -> None:
        source, result = core.input_queue(x.dtype, GRAIN), core.output_queue(y.dtype, GRAIN)
        spare = t.total * 2

        # Before a loop.
        for start, n in core.tiles(t.total, t.per_core, GRAIN):
            a, out = source.load(x, start, n), result.alloc()
            root(out, a, n)
            if offset is not None:
                vec.adds(out, out, offset.get(start // GRAIN), n)
            else:  # beside an else
                vec.adds(out, out, (n - 3) % 2, n)
            result.store(y, start, out, n)
            source.free(a)
'''


@pytest.mark.snapshot
def test_an_export_reads_as_before(package, snapshot):
    files = export_of(package(MANIFEST, TILING, KERNEL))
    shown = (".cpp", "_kernels.h", "_tiling_data.h", "_tiling_key.h")
    paths = [*(f"op_kernel/probe{end}" for end in shown), "op_host/probe_tiling.cpp"]
    snapshot("tests/snapshots/export.txt", "\n".join(f"=== {p}\n{files[p]}" for p in paths))
    support = names.identifiers(files["op_kernel/probe_kernel_support.h"])
    assert {"Load", "Tiles", "FloorMod"} <= support
    assert not support & {"Move", "Share", "FloorDiv", "Array"}


def test_a_long_line_breaks_between_arguments_and_never_in_a_string():
    test, message = f"{'a' * 50} < {'b' * 50}", f'"one, two ? three : {"c" * 30}"'
    call = f"Require({test}, {message}, Pair<int, int>{{1, 2}});"
    assert layout([Block("if (x)", [Line(call, "why")])]) == [
        "if (x) {",
        "    // why",
        "    Require(",
        f"        {test},",
        f"        {message}, Pair<int, int>{{1, 2}});",
        "}",
    ]
