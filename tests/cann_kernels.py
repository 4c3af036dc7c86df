"""The small CANN operator in the other styles that kernels and tiling are written in."""

from pathlib import Path

from opkit.dispatch import Table
from opkit.readers.cann.reader import read_cann
from opkit.readers.tree import Tree
from opkit.rules.verdict import examine
from tests.cann_operator import FILES, FOLDER, NAME
from tests.editing import edit, line_of, write

KERNEL = "op_kernel/soft_cap.cpp"
KEYS = "op_kernel/soft_cap_key.h"
STRUCTS = "op_kernel/soft_cap_tiling_data.h"
TILING = "op_host/soft_cap_tiling.cpp"
DEFINITION = "op_host/soft_cap_def.cpp"

ENTRY = """\
__global__ __aicore__ void soft_cap(
    GM_ADDR x, GM_ADDR bias, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)"""

_TEMPLATE_STYLE = {
    KEYS: """\
#define FLAT 7
#define ROWS 3
ASCENDC_TPL_ARGS_DECL(SoftCap,
    ASCENDC_TPL_UINT_DECL(MODE, 2, ASCENDC_TPL_UI_LIST, FLAT, ROWS),
    ASCENDC_TPL_BOOL_DECL(WIDE, 0, 1));
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(
        ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, FLAT),
        ASCENDC_TPL_BOOL_SEL(WIDE, 0, 1)),
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(MODE, ASCENDC_TPL_UI_LIST, ROWS),
        ASCENDC_TPL_TILING_STRUCT_SEL(cap::RowsTiling),
        ASCENDC_TPL_BOOL_SEL(WIDE, 1)));
""",
    STRUCTS: """\
namespace cap {
struct FlatTiling { int64_t total; };
struct RowsTiling { int64_t rows, columns, tile; };
}
""",
    KERNEL: f"""\
#include "soft_cap_key.h"
#include "soft_cap_tiling_data.h"

template <int Mode, bool Wide>
{ENTRY}
{{
    REGISTER_TILING_DEFAULT(cap::FlatTiling);
    if constexpr (Mode == FLAT) {{
        GET_TILING_DATA_WITH_STRUCT(cap::FlatTiling, data, tiling);
        cap::Flat<DTYPE_X, Wide> op(&data);
        op.Process(x, bias, y);
    }} else if constexpr (Mode == ROWS && Wide) {{
        GET_TILING_DATA_WITH_STRUCT(cap::RowsTiling, data, tiling);
        CapRows<DTYPE_X>(x, bias, y, data);
    }}
}}
""",
    TILING: """\
#include "../op_kernel/soft_cap_key.h"
#include "../op_kernel/soft_cap_tiling_data.h"

void Flat::Fill(gert::TilingContext* context) { context->GetTilingData<cap::FlatTiling>(); }
uint64_t Flat::GetTilingKey() const { return GET_TPL_TILING_KEY(FLAT, wide_); }
void Rows::Fill(gert::TilingContext* context) { context->GetTilingData<cap::RowsTiling>(); }
uint64_t Rows::GetTilingKey() const { return GET_TPL_TILING_KEY(ROWS, 1); }
""",
}


class Operator:
    def __init__(self, root: Path) -> None:
        self.root = write(root, FILES)
        self.folder = root / FOLDER

    def with_template_keys(self) -> "Operator":
        return self.write(_TEMPLATE_STYLE)

    def with_body(self, body: str, before: str = "") -> "Operator":
        """Another entry, under the plain keys 1 and 2 that the host sets."""
        head = f'#include "soft_cap_tiling_data.h"\n{before}\n{ENTRY}'
        return self.write({KERNEL: f"{head}\n{{\n{body}\n}}\n"})

    def write(self, files: dict[str, str]) -> "Operator":
        write(self.folder, files)
        return self

    def edit(self, file: str, old: str, new: str) -> tuple[str, int]:
        return file, edit(self.folder / file, old, new)

    def read(self):
        return read_cann(Tree(self.root), self.folder, NAME)

    def tables(self) -> list[Table]:
        return [Table(build.spec, build.code.structs) for build in self.read().builds]

    def dispatch(self) -> dict[int, tuple[str | None, str | None]]:
        (table,) = self.tables()
        return {key: (entry.struct, entry.kernel) for key, entry in table.entries.items()}

    def findings(self, rule: str | None = None):
        verdict = examine(self.read())
        assert not verdict.unread
        return [finding for finding in verdict.findings if rule in (None, finding.rule)]

    def found(self, rule: str | None = None):
        return [(f.rule, f.severity.value, *self.place(f)) for f in self.findings(rule)]

    def unread(self) -> list[str]:
        """The reasons, where what was not read also gives no finding."""
        verdict = examine(self.read())
        assert not verdict.findings
        return [reason for _, reason in verdict.unread]

    def at(self, file: str, words: str) -> tuple[str, int]:
        return file, line_of(self.folder / file, words)

    def place(self, located) -> tuple[str, int]:
        file, line = located.location
        return file.relative_to(self.folder).as_posix(), line
