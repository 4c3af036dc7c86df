//: LibraryColumns
// The columns to tell the library of. Rows start on blocks, but that of ascend950 takes them to be dense.
template <typename T>
__aicore__ inline uint32_t LibraryColumns(int64_t columns)
{
#if __NPU_ARCH__ == 3510
    return RoundUp(columns, BLOCK_BYTES / SizeOf<T>());
#else
    return columns;
#endif
}

//: PadRows
// Gives a neutral value to the padding that the library would take for data.
template <typename T>
__aicore__ inline void PadRows(const LocalTensor<T>& a, int64_t rows, int64_t columns, T neutral)
{
    constexpr int64_t lanes = BLOCK_BYTES / SizeOf<T>();
    const int64_t pitch = LibraryColumns<T>(columns);
    if (pitch == columns) {
        return;
    }
    uint64_t mask[2] = {(uint64_t{1} << lanes) - (uint64_t{1} << (columns % lanes)), 0};
    const int64_t most = pitch / lanes <= UINT8_MAX ? UINT8_MAX : 1;
    for (int64_t row = 0; row < rows; row += most) {
        Duplicate(a[(row + 1) * pitch - lanes], neutral, mask, Min(most, rows - row), 1, most > 1 ? pitch / lanes : 0);
    }
    PipeBarrier<PIPE_V>();
}

//: ExtremeOf
// The least value of a type, or the greatest.
template <typename T>
__aicore__ inline T ExtremeOf(bool is_greatest)
{
    if constexpr (Std::is_same_v<Scalar<T>, float>) {
        return ToElement<T>(is_greatest ? __builtin_inff() : -__builtin_inff());
    } else {
        const int64_t least = static_cast<T>(-1) < 0 ? -(int64_t{1} << (8 * SizeOf<T>() - 1)) : 0;
        return static_cast<T>(is_greatest ? least - 1 : least);
    }
}

//: BroadcastLine
// Fills a dense matrix with copies of one row (axis 0) or of one column (axis 1).
template <int32_t axis, typename T>
__aicore__ inline void BroadcastLine(
    const LocalTensor<T>& dst, const LocalTensor<T>& a, LocalTensor<uint8_t> work, uint32_t rows, uint32_t columns)
{
    const uint32_t whole[] = {rows, columns};
    const uint32_t line[] = {axis == 0 ? 1 : rows, axis == 0 ? columns : 1};
    Broadcast<T, 2, axis>(dst, a, whole, line, work);
}
