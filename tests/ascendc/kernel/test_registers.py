"""ascend950's register API and SIMT functions."""

import numpy as np
import pytest

from opkit.spec.errors import UnsupportedError
from tests.cpp_kernels import CppKernels

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-1000, 1000, 256, np.int32)
Z = RANDOM.permutation(256).astype(np.int32)
LANE, S = np.arange(64), np.s_

PRELUDE = """
#include "simt_api/asc_simt.h"
using namespace AscendC::Reg;
template <typename T>
T* At(const LocalTensor<T>& tensor) { return (__ubuf__ T*)tensor.GetPhyAddr(); }

__simd_vf__ inline void Move(__ubuf__ int* to, __ubuf__ int* from) {
    RegTensor<int> r;
    MaskReg all = CreateMask<int>();
    LoadAlign(r, from);
    StoreAlign(to, r, all);
}
__simt_vf__ LAUNCH_BOUND(512) inline void Reverse(__ubuf__ int* to, __gm__ int* from, int count) {
    for (int i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[255 - i % 256];
}
__simt_vf__ inline void Number(__gm__ int* to, int pitch) {
    const int thread = threadIdx.x + (threadIdx.y + threadIdx.z * blockDim.y) * blockDim.x;
    to[blockIdx.x * pitch + thread] =
        gridDim.x * 10000 + Simt::GetBlockIdx() * 1000 + threadIdx.z * 100 +
        Simt::GetThreadIdx<1>() * 10 + threadIdx.x;
}
template <typename T>
__simt_vf__ inline void Divide(__gm__ T* to, __gm__ T* from, T magic, T shift) {
    to[threadIdx.x] = Simt::UintDiv(from[threadIdx.x], magic, shift);
}
template <typename T>
void DivideAll(GM_ADDR y, GM_ADDR x, GM_ADDR z) {
    T magic, shift;
    GetUintDivMagicAndShift(magic, shift, *(__gm__ T*)z);
    Simt::VF_CALL<Divide<T>>(Simt::Dim3{64}, (__gm__ T*)y, (__gm__ T*)x, magic, shift);
}
"""


def around(code):
    """`a` and `b` point to the inputs in UB. `d` starts as -1, and is the output."""
    return f"""
        auto first = In<int>(x, 256), second = In<int>(z, 256), result = Ub<int>(256);
        int *a = At(first), *b = At(second), *d = At(result);
        Duplicate(result, -1, 256);
        {code}
        Out(y, result, 256);
    """


def scope(code):
    """The registers `p` and `q` hold the start of each input, and `r` holds nothing."""
    return around(f"""__VEC_SCOPE__ {{
        RegTensor<int> p, q, r;
        MaskReg all = CreateMask<int>(), few = CreateMask<int, MaskPattern::VL3>();
        auto& indexes = (RegTensor<uint32_t>&)q;
        LoadAlign(p, a);
        MicroAPI::DataCopy(q, b);
        {code}
    }}""")


def placed(*pairs):
    expected = np.full(256, -1, np.int32)
    for where, values in pairs:
        expected[where] = values
    return expected


def words(values, dtype):
    return np.asarray(values).astype(dtype).view(np.int32)


def first_three(values, rest):
    return placed((S[:64], rest), (S[:3], values[:3]))


STORE = "StoreAlign(d, r, all);"
LOW_BYTES = X[:64].view(np.uint8)[::2]
RIGHT = {
    "copy_by_count": (around("Copy(result, first, 70);"), placed((S[:70], X[:70]))),
    "add": (scope(f"Add(r, p, q, all); {STORE}"), placed((S[:64], (X + Z)[:64]))),
    "zeroing": (scope(f"Sub(r, p, q, few); {STORE}"), first_three(X - Z, 0)),
    "merging": (
        scope(f"r = q; Add<int, MaskMergeMode::MERGING>(r, p, p, few); {STORE}"),
        first_three(2 * X, Z[:64]),
    ),
    "mul": (scope(f"Mul(r, p, q, all); {STORE}"), placed((S[:64], (X * Z)[:64]))),
    "div_truncates": (
        scope(f"Duplicate(q, 7); Div(r, p, q, all); {STORE}"),
        placed((S[:64], np.trunc(X[:64] / 7))),
    ),
    "fill_merging": (
        scope(f"r = p; Duplicate<int, MaskMergeMode::MERGING>(r, 9, few); {STORE}"),
        first_three([9] * 3, X[:64]),
    ),
    "halves": (
        scope("""RegTensor<half> h; MaskReg m = CreateMask<half>();
              Arange(h, 0.5f); Mul(h, h, h, m); StoreAlign((half*)d, h, m);"""),
        placed((S[:64], words((np.arange(128) + 0.5) ** 2, np.float16))),
    ),
    "arange_falls": (
        scope(f"Arange<int, IndexOrder::DECREASE_ORDER>(r, 5); {STORE}"),
        placed((S[:64], 68 - LANE)),
    ),
    "arange_wraps": (
        scope(f"Arange((RegTensor<int8_t>&)r, 100); {STORE}"),
        placed((S[:64], words(np.arange(100, 356), np.int8))),
    ),
    "patterns": (
        scope("""MaskReg m = CreateMask<int, MaskPattern::M3>(); StoreAlign(d, p, m);
              m = CreateMask<int, MaskPattern::Q>(); StoreAlign(d + 64, p, m);
              m = CreateMask<int, MaskPattern::ALLF>(); StoreAlign(d + 128, p, m);
              m = CreateMask<int, MaskPattern::VL128>(); StoreAlign(d + 192, p, m);"""),
        placed((S[:64:3], X[:64:3]), (S[64:80], X[:16]), (S[192:], X[:64])),
    ),
    "mask_of_narrower_lanes": (
        scope("MaskReg m = CreateMask<int16_t, MaskPattern::VL8>(); StoreAlign(d, p, m);"),
        placed((S[:4], X[:4])),
    ),
    "loop": (
        scope("""for (uint32_t left = 150; left;) {
                MaskReg m = UpdateMask<int>(left);
                LoadAlign<int, PostLiteral::POST_MODE_UPDATE>(r, a, 64);
                StoreAlign<int, PostLiteral::POST_MODE_UPDATE>(d, r, 64, m);
              }"""),
        placed((S[:150], X[:150])),
    ),
    "load_past_the_end": (
        scope("LoadAlign(r, a + 248); StoreAlign(d, r, few);"),
        placed((S[:3], X[248:251])),
    ),
    "gather": (scope(f"Gather(r, a, indexes, few); {STORE}"), first_three(X[Z], 0)),
    "gather_bytes": (
        scope(f"""RegTensor<uint16_t> i; MaskReg m = CreateMask<uint16_t>();
              Arange((RegTensor<int16_t>&)i, 3);
              DataCopyGather((RegTensor<int16_t>&)r, (int8_t*)a, i, m); {STORE}"""),
        placed((S[:64], words(X.view(np.uint8)[3:131], np.int16))),
    ),
    "gather_pair": (
        scope("""RegTensor<int64_t, RegTraitNumTwo> pair; uint32_t count = 40;
              MaskReg m = UpdateMask<int64_t, RegTraitNumTwo>(count);
              Arange<int, IndexOrder::DECREASE_ORDER>(q, 0);
              Gather(pair, (int64_t*)a, indexes, m); StoreAlign((int64_t*)d, pair, m);"""),
        placed((S[:80], words(X.view(np.int64)[63:23:-1], np.int64))),
    ),
    "pack": (
        scope(f"""Pack<uint8_t, int16_t, HighLowPart::HIGHEST>(
                  (RegTensor<uint8_t>&)r, (RegTensor<int16_t>&)p); {STORE}"""),
        placed((S[:32], 0), (S[32:64], words(LOW_BYTES, np.uint8))),
    ),
    "pack_mask": (
        scope("""MaskReg m, wide = CreateMask<int64_t, MaskPattern::VL3>();
              MaskPack(m, wide); StoreAlign(d, p, m);
              Pack<HighLowPart::HIGHEST>(m, wide); StoreAlign(d + 64, p, m);"""),
        placed((S[:3], X[:3]), (S[96:99], X[32:35])),
    ),
    "unaligned": (
        scope("""UnalignReg tail; d += 3;
              StoreUnAlign(d, p, tail, 2); StoreUnAlign(d, q, tail, 64);
              DataCopyUnAlign(d, p, tail, 9); StoreUnAlignPost(d, tail, 0);"""),
        placed((S[3:5], X[:2]), (S[5:69], Z[:64]), (S[69:78], X[:9])),
    ),
    "one_register_keeps_order": (
        scope("StoreAlign(d, p, all); LoadAlign(p, d); StoreAlign(d + 64, p, all);"),
        placed((S[:64], X[:64]), (S[64:128], X[:64])),
    ),
    "functions_keep_order": (
        around("asc_vf_call<Move>(b, a); Move(a, b + 8); Move(d, a);"),
        placed((S[:56], X[8:64]), (S[56:64], Z[64:72])),
    ),
    "threads": (around("asc_vf_call<Reverse>(dim3(96), d, (int*)x, 256);"), X[::-1]),
}

BAR = "if (option) LocalMemBar<MemType::VEC_STORE, MemType::{}>();"
SYNC = "if (option) {{ SetFlag<HardEvent::{0}>(0); WaitFlag<HardEvent::{0}>(0); }}"
QUEUE = """TQue<TPosition::VECOUT, 1> queue; pipe.InitBuffer(queue, 1, 1024);
    auto held = queue.AllocTensor<int>(); if (!option) queue.FreeTensor(held);
    {} if (option) queue.FreeTensor(held);"""
# The rule, part of the line that it names, and a kernel that is at fault unless `option` is set.
FAULTS = {
    "load_misaligned": ("misaligned-address", "Load", scope("LoadAlign(r, a + 4 + 4 * option);")),
    "store_misaligned": (
        "misaligned-address",
        "Store",
        scope("StoreAlign(d + 1 + 7 * option, p, few);"),
    ),
    "gather_misaligned": (
        "misaligned-address",
        "Gather",
        scope("Arange(q, 0); Gather(r, a + 1 - option, indexes, few);"),
    ),
    "store_overruns": (
        "ub-out-of-bounds",
        "Store",
        scope("StoreAlign(d + 200 - 8 * option, p, all);"),
    ),
    "load_leaves_ub": (
        "ub-out-of-bounds",
        "Load",
        scope("LoadAlign(r, a + TOTAL_UB_SIZE / 4 - 56 - 8 * option);"),
    ),
    "gather_overruns": (
        "ub-out-of-bounds",
        "Gather",
        scope("Arange(q, 254 - option); Gather(r, d, indexes, few);"),
    ),
    "unaligned_overruns": (
        "ub-out-of-bounds",
        "StoreUnAlign",
        scope("UnalignReg tail; d += 251; StoreUnAlign(d, p, tail, 13 - 8 * option);"),
    ),
    "unaligned_too_long": (
        "narrow-integer",
        "StoreUnAlign",
        scope("UnalignReg tail; StoreUnAlign(d, p, tail, 65 - option);"),
    ),
    "tail_never_stored": (
        "misaligned-address",
        "StoreUnAlign(",
        scope("""UnalignReg tail; StoreUnAlign(d, p, tail, 9);
              if (option) StoreUnAlignPost(d, tail, 0);"""),
    ),
    "tail_left_behind": (
        "misaligned-address",
        "tail, 9",
        scope("""UnalignReg tail; StoreUnAlign(d, p, tail, 9);
              d += 1 - option; StoreUnAlign(d, p, tail, 2); StoreUnAlignPost(d, tail, 0);"""),
    ),
    "unwritten_register": (
        "uninitialised-read",
        "DataCopyPad|Out",
        scope(f"if (option) r = q; Add(r, p, r, few); {STORE}"),
    ),
    "merged_with_nothing": (
        "uninitialised-read",
        "DataCopyPad|Out",
        scope("""Duplicate<int, MaskMergeMode::MERGING>(r, 1, few);
              StoreAlign(d, r, option ? few : all);"""),
    ),
    "lanes_past_the_end": (
        "uninitialised-read",
        "DataCopyPad|Out",
        scope("LoadAlign(r, a + 248); StoreAlign(d, r, option ? few : all);"),
    ),
    "packed_garbage": (
        "uninitialised-read",
        "DataCopyPad|Out",
        scope(f"Pack((RegTensor<uint16_t>&)r, option ? p : r); {STORE}"),
    ),
    "register_of_an_earlier_function": (
        "uninitialised-read",
        "DataCopyPad|Out",
        around(f"""RegTensor<int> r; __VEC_SCOPE__ {{ LoadAlign(r, a); }}
               __VEC_SCOPE__ {{
                   MaskReg all = CreateMask<int>(); if (option) LoadAlign(r, a); {STORE}
               }}"""),
    ),
    "unset_mask": (
        "uninitialised-read",
        "Store",
        scope("MaskReg m; if (option) m = few; StoreAlign(d, p, m);"),
    ),
    "unwritten_index": (
        "uninitialised-read",
        "Gather",
        scope("LoadAlign(q, b + 248); Gather(r, a, indexes, option ? few : all);"),
    ),
    "gather_dtypes": (
        "unsupported-dtype",
        "Gather",
        scope("if (option) Gather(r, a, indexes, few); else Gather(r, a, q, few);"),
    ),
    "pack_dtypes": (
        "unsupported-dtype",
        "Pack",
        scope("if (option) Pack((RegTensor<uint16_t>&)r, p); else Pack(r, p);"),
    ),
    "row_dtypes": (
        "unsupported-dtype",
        "Mul",
        scope("auto& s = (RegTensor<int8_t>&)p; (option ? Add(s, s, s, all) : Mul(s, s, s, all));"),
    ),
    "load_overtakes_store": (
        "missing-sync",
        "LoadAlign(r",
        scope(f"StoreAlign(d, p, all); {BAR.format('VEC_LOAD')}\nLoadAlign(r, d + 56);"),
    ),
    "store_overtakes_store": (
        "missing-sync",
        "q, few",
        scope(f"""StoreAlign(d, p, all); LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
              {BAR.format("VEC_STORE")}\nStoreAlign(d, q, few);"""),
    ),
    "load_before_the_copy_ends": (
        "missing-sync",
        "LoadAlign",
        around(f"DataCopy(first, Gm<int>(z), 64); {SYNC.format('MTE2_V')} Move(d, a);"),
    ),
    "store_to_a_freed_buffer": (
        "queue-misuse",
        "StoreAlign",
        around(QUEUE.format("Move(At(held), a);")),
    ),
    "too_many_threads": (
        "narrow-integer",
        "asc_vf_call",
        around("asc_vf_call<Reverse>(dim3(2049 - option), d, (int*)x, 1);"),
    ),
    "thread_overruns": (
        "gm-out-of-bounds",
        "to[",
        "asc_vf_call<Reverse>(dim3(64), (int*)y, (int*)x, 256 - option);",
    ),
    "copy_before_the_threads_end": (
        "missing-sync",
        "DataCopy",
        f"""auto d = Ub<int>(256); asc_vf_call<Reverse>(dim3(64), At(d), (int*)x, 256);
        {SYNC.format("V_MTE3")} DataCopy(Gm<int>(y), d, 256);""",
    ),
    "thread_stores_to_a_freed_buffer": (
        "queue-misuse",
        "to[",
        around(QUEUE.format("asc_vf_call<Reverse>(dim3(64), At(held), (int*)x, 256);")),
    ),
    "divisor_of_zero": (
        "narrow-integer",
        "Magic",
        around("uint32_t m, s; GetUintDivMagicAndShift(m, s, uint32_t(option));"),
    ),
}
OTHERS = {
    "compare_a_tail": around("""auto bits = Ub<uint8_t>(32);
        Compares(bits, first, 0, CMPMODE::LT, 70);
        Select(result, bits, first, second, SELMODE::VSEL_TENSOR_TENSOR_MODE, 70);"""),
    "number": "asc_vf_call<Number>(dim3{4, 3, 2}, (int*)y, option);",
    "divide": "option ? DivideAll<uint64_t>(y, x, z) : DivideAll<uint32_t>(y, x, z);",
}


@pytest.fixture(scope="module")
def kernels(tmp_path_factory):
    bodies = {name: body for name, (body, _) in RIGHT.items()}
    bodies |= {name: body for name, (_, _, body) in FAULTS.items()} | OTHERS
    return CppKernels(tmp_path_factory.mktemp("registers"), bodies, "ascend950", prelude=PRELUDE)


@pytest.mark.parametrize("name", RIGHT)
def test_a_call_computes_what_the_documents_say(kernels, name):
    assert kernels.computed(name, X, Z, X).tolist() == RIGHT[name][1].tolist()


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found_and_its_near_miss_is_not(kernels, name):
    rule, text, _ = FAULTS[name]
    # One element short of a block, so that a thread's overrun does not meet the guard page.
    y = X[:255] if name == "thread_overruns" else X
    (finding,) = kernels.launch(name, X, Z, y).findings
    assert finding.rule == rule
    assert any(each in kernels.line(finding.location) for each in text.split("|"))
    assert "reg_" not in finding.message
    kernels.computed(name, X, Z, y, option=1)


def test_a_comparison_takes_in_a_part_repeat_with_a_warning(kernels):
    launched = kernels.launch("compare_a_tail", X, Z, X)
    assert [(f.rule, f.severity.value) for f in launched.findings] == [
        ("misaligned-address", "warning")
    ]
    assert np.array_equal(launched.y, placed((S[:70], np.where(X < 0, X, Z)[:70])))


def test_threads_know_their_place_and_cores_race_through_them(kernels):
    core, z, y, x = np.indices((2, 2, 3, 4)).reshape(4, -1)
    expected = (20000 + core * 1000 + z * 100 + y * 10 + x).astype(np.int32)
    assert np.array_equal(kernels.computed("number", y=expected, option=24, cores=2), expected)
    assert kernels.launch("number", y=expected[:47], option=23, cores=2).rules == ["core-race"]


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_division_by_magic_is_exact(kernels, dtype):
    most = np.iinfo(dtype).max // 2
    x = RANDOM.integers(0, most, 64, dtype) >> LANE.astype(dtype) % dtype(31)
    x[:3] = 0, most, most - 1
    for divisor in (1, 2, 7, 641, 1 << 30, most):
        z = np.array([divisor], dtype)
        assert np.array_equal(kernels.computed("divide", x, z, x, option=x.itemsize // 8), x // z)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        (scope("LoadAlign<int, LoadDist::DIST_BRC_B32>(r, a);"), "LoadDist::DIST_BRC_B32"),
        ("asc_syncthreads();", "asc_syncthreads"),
    ],
    ids=["mode", "call"],
)
def test_what_is_not_modelled_is_named(tmp_path, code, name):
    with pytest.raises(UnsupportedError, match=f"does not model .*{name}"):
        CppKernels(tmp_path, {"only": code}, "ascend950", prelude=PRELUDE)
