// Sorting scores with their indexes, and merging the sorted lists of 8-byte pairs.
#pragma once

#include "kernel/tensors.h"

namespace AscendC {
constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;
// The toolkit's own sorting code names these, and operators borrow them.
constexpr uint32_t EIGHT = 8, SIXTEEN = 16, THIRTY_TWO = 32;

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() {}
    MrgSortSrcList(const LocalTensor<T>& a, const LocalTensor<T>& b, const LocalTensor<T>& c,
                   const LocalTensor<T>& d)
        : src1(a), src2(b), src3(c), src4(d) {}

    LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[4], bool until_one_ends, uint16_t lists, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(until_one_ends),
          validBit(lists),
          repeatTimes(repeats) {}

    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
            const LocalTensor<uint32_t>& indexes, int32_t repeats) {
    opkit::Call("sort", dst, scores, indexes, nullptr, repeats);
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores,
          const LocalTensor<uint32_t>& indexes, const LocalTensor<T>& work, int32_t repeats) {
    if constexpr (isFullSort) {
        opkit::Call("sort", dst, scores, indexes, work, repeats);
    } else {
        Sort32(dst, scores, indexes, repeats);
    }
}

// A list that is not merged may be any tensor, even an empty one, so the first goes in its place.
template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& info) {
    const uint16_t* n = info.elementLengths;
    const uint64_t* taken = opkit::Call(
        "merge", dst, info.validBit, info.repeatTimes, info.ifExhaustedSuspension,
        opkit::Words<4>{n[0], n[1], n[2], n[3]}, lists.src1, lists.src2,
        info.validBit & 4 ? lists.src3 : lists.src1, info.validBit & 8 ? lists.src4 : lists.src1);
    for (int i = 0; i < 4; ++i) opkit::core->merged[i] = taken[i];
}
template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const uint16_t lengths[4],
             uint32_t taken[4], uint16_t valid, int32_t repeats) {
    MrgSort(dst, lists, MrgSort4Info(lengths, isExhaustedSuspension, valid, repeats));
    for (int i = 0; isExhaustedSuspension && i < 4; ++i) taken[i] = opkit::core->merged[i];
}
inline void GetMrgSortResult(uint16_t& a, uint16_t& b, uint16_t& c, uint16_t& d) {
    const uint16_t* taken = opkit::core->merged;
    a = taken[0], b = taken[1], c = taken[2], d = taken[3];
}

// These SoCs sort scores as they are, so there is nothing to prepare.
template <typename T>
void Concat(LocalTensor<T>& prepared, const LocalTensor<T>& scores, const LocalTensor<T>&,
            int32_t) {
    prepared = scores;
}
template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indexes,
             const LocalTensor<T>& pairs, int32_t repeats) {
    opkit::Call("unpair", scores, indexes, pairs, repeats);
}

// The elements of T that so many pairs take.
template <typename T>
constexpr uint32_t GetSortLen(uint32_t pairs) {
    return pairs * (8 / sizeof(T));
}
template <typename T>
constexpr uint32_t GetSortOffset(uint32_t pairs) {
    return GetSortLen<T>(pairs);
}
}  // namespace AscendC
