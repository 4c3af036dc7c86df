from opkit.lang import Core, Global, kernel, run_clear, run_move, word_type

from .tiling import Tiling


@kernel
def trans_data(core: Core, x: Global, y: Global, t: Tiling, *, width: int) -> None:
    word = word_type(width)
    run_move(core, y.view(word), x.view(word), t.blocks)
    run_move(core, y[t.rest_in_y :].view(word), x[t.rest_in_x :].view(word), t.rest)
    run_clear(core, y[t.first_pad_row :].view(word), t.pad_rows)
