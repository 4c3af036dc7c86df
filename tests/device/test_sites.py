from opkit.lang import f32, vec
from tests.kernels import launch

KERNEL = "def kernel(core, y):\n    vec.fill(core.buffer(f32, 8), 0.0, 9)"


def test_kernels_with_the_same_bytecode_each_get_their_own_line():
    for file, blanks in (("a.py", 0), ("a.py", 3), ("b.py", 3), ("a.py", 0)):
        scope = {"vec": vec, "f32": f32}
        exec(compile("\n" * blanks + KERNEL, file, "exec"), scope)
        (finding,) = launch(scope["kernel"]).findings
        assert (finding.location.file.name, finding.location.line) == (file, blanks + 2)
