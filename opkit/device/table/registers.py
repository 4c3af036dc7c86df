"""The register API of ascend950, and its SIMT call."""

from opkit.device.table.rows import Flow, Instruction, on

_INTEGERS = "i8 u8 i16 u16 i32 u32 i64 u64"
_WIDE = "f16 f32 i16 u16 i32 u32 i64 u64"
_ANY = on("", f"f16 bf16 f32 f64 {_INTEGERS}")
_NUMBERS = on("", f"f16 bf16 f32 {_INTEGERS}")
_PRODUCTS = on("", f"bf16 {_WIDE}")
_PACKS = on("", "i16 u16 i32 u32 i64 u64")
_STEPS = on("", "f16 f32 i8 i16 i32 i64")

_BINARY, _TAIL = "dst, a, b, mask", "pointer, a, tail, n"
_I, _MOVE = Instruction, Flow.MOVE

ROWS = (
    _I("reg_load", "Reg::LoadAlign", "dst, pointer", "UB to a whole register", _ANY, _MOVE),
    _I("reg_store", "Reg::StoreAlign", "pointer, a, mask", "a[mask], to UB", _ANY, _MOVE),
    _I("reg_append", "Reg::StoreUnAlign", _TAIL, "a[:n], less its last part block", _ANY, _MOVE),
    _I("reg_flush", "Reg::StoreUnAlignPost", "pointer, tail", "that part block", _ANY, _MOVE),
    _I("reg_gather", "Reg::Gather", "dst, pointer, a, mask", "UB at indexes a", _NUMBERS, _MOVE),
    _I("reg_add", "Reg::Add", _BINARY, "a + b", _NUMBERS),
    _I("reg_sub", "Reg::Sub", _BINARY, "a - b", _NUMBERS),
    _I("reg_mul", "Reg::Mul", _BINARY, "a * b", _PRODUCTS),
    _I("reg_div", "Reg::Div", _BINARY, "quotient(a, b)", on("", _WIDE)),
    _I("reg_fill", "Reg::Duplicate", "dst, scalar a, mask", "a", _NUMBERS),
    _I("reg_arange", "Reg::Arange", "dst, first", "first + lane", _STEPS),
    _I("reg_pack", "Reg::Pack", "dst, a, half", "the low half of each lane", _PACKS, _MOVE),
    _I("mask_create", "Reg::CreateMask", "mask, pattern", "the lanes of a pattern", _ANY),
    _I("mask_update", "Reg::UpdateMask", "mask, n", "lane < n", _ANY),
    _I("mask_pack", "Reg::MaskPack", "mask, a, half", "the even bits of a", _ANY, _MOVE),
    _I("threads", "asc_vf_call", "function, threads", "the function, in each thread", _ANY),
)
