from opkit.lang import Core, Global, kernel, run_move, word_type

from .tiling import Tiling


@kernel
def transpose(core: Core, x: Global, y: Global, t: Tiling, *, width: int) -> None:
    word = word_type(width)
    run_move(core, y.view(word), x.view(word), t.move)
