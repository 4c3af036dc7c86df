//: PaddedSide
// On chip, both sides of a matrix are padded to 16 elements, or to 32 for int8_t.
template <typename T>
__aicore__ inline int64_t PaddedSide(int64_t extent)
{
    return RoundUp(extent, sizeof(T) == 1 ? 32 : 16);
}

//: CopyNz
// Rows that start `stride` apart in GM to L1, as Nz.
template <typename T>
__aicore__ inline void CopyNz(
    const LocalTensor<T>& dst, const GlobalTensor<T>& a, int64_t rows, int64_t columns, int64_t stride,
    int64_t height = 0)
{
    DataCopy(dst, a, Nd2NzParams(1, rows, columns, 0, stride, height != 0 ? height : PaddedSide<T>(rows), 1, 0));
}

//: FillL1
template <typename T>
__aicore__ inline void FillL1(const LocalTensor<T>& dst, T value, int64_t n)
{
    const int64_t blocks = RoundUp(n * SizeOf<T>(), BLOCK_BYTES) / BLOCK_BYTES;
    InitConstValue(dst, InitConstValueParams<T>(1, blocks, 0, value));
}

//: LoadOperand
// Gives L0 an `outer` x `k` matrix, for which the one in L1 may have to `turn`.
template <bool to_b, typename T>
__aicore__ inline void LoadOperand(
    const LocalTensor<T>& dst, const LocalTensor<T>& a, int64_t outer, int64_t k, bool turn, int64_t height)
{
    constexpr int64_t side = BLOCK_BYTES / SizeOf<T>();
    outer = PaddedSide<T>(outer);
    k = PaddedSide<T>(k);
    const int64_t rows = turn ? k : outer;
    const int64_t columns = turn ? outer : k;
    height = height != 0 ? height : rows;
#if __NPU_ARCH__ == 3510
    LoadData(dst, a, LoadData2DParamsV2(0, 0, rows / 16, columns / side, height / 16, outer / 16, turn, 0));
#else
    if (turn && side > 16) {
        const int64_t squares = k / side;
        const LoadData2dTransposeParams line(0, squares, 1, to_b ? outer / 16 - 1 : 0, to_b ? 0 : squares - 1);
        for (int64_t strip = 0; strip < outer / side; ++strip) {
            LoadDataWithTranspose(dst[strip * side * (to_b ? side : k)], a[strip * side * height], line);
        }
    } else if (turn || !to_b) {
        LoadData3DParamsV2<T> matrix;
        matrix.l1H = 1;
        matrix.l1W = height;
        matrix.channelSize = columns;
        matrix.kExtension = columns;
        matrix.mExtension = rows;
        matrix.enTranspose = turn;
        LoadData(dst, a, matrix);
    } else {
        const int64_t run = height == rows ? columns : side;
        const LoadData2DParams line(0, rows * run / (16 * side), 1, 0, 0, false, 0);
        for (int64_t first = 0; first < columns; first += run) {
            LoadData(dst[first * rows], a[first * height], line);
        }
    }
#endif
}

//: LoadA
// The left operand, from L1 to L0A. L1 holds it as m x k, or as k x m if `transposed`.
template <typename T>
__aicore__ inline void LoadA(
    const LocalTensor<T>& dst, const LocalTensor<T>& a, int64_t m, int64_t k, bool transposed = false,
    int64_t height = 0)
{
    LoadOperand<false>(dst, a, m, k, transposed, height);
}

//: LoadB
// The right operand, from L1 to L0B. L1 holds it as k x n, or as n x k if `transposed`.
template <typename T>
__aicore__ inline void LoadB(
    const LocalTensor<T>& dst, const LocalTensor<T>& a, int64_t k, int64_t n, bool transposed = false,
    int64_t height = 0)
{
    LoadOperand<true>(dst, a, n, k, !transposed, height);
}

//: CopyBias
// From L1 to the bias table, in runs of 64 bytes.
template <typename Wide, typename T>
__aicore__ inline void CopyBias(const LocalTensor<Wide>& dst, const LocalTensor<T>& a, int64_t n)
{
    const int64_t runs = RoundUp(n * SizeOf<T>(), 64) / 64;
    DataCopy(dst, a, DataCopyParams(1, runs * (__NPU_ARCH__ == 3510 ? 2 : 1), 0, 0));
}

//: ProductSizes
template <typename T>
__aicore__ inline MmadParams ProductSizes(int64_t m, int64_t k, int64_t n, bool accumulate)
{
    MmadParams params(PaddedSide<T>(m), PaddedSide<T>(n), k, 0, false, !accumulate);
    params.kDirectionAlign = __NPU_ARCH__ != 3510 && sizeof(T) == 4;
    return params;
}

//: WriteTile
// m x n of L0C to GM, in rows that start `stride` apart. With `nz`, in strips of 16 columns.
template <typename T, typename Wide>
__aicore__ inline void WriteTile(
    const GlobalTensor<T>& dst, const LocalTensor<Wide>& a, int64_t m, int64_t n, int64_t stride, int64_t height = 0,
    bool nz = false, bool relu = false)
{
    const int64_t step = nz ? stride * SizeOf<T>() / BLOCK_BYTES : stride;
    FixpipeParamsV220 params(n, m, height != 0 ? height : PaddedSide<Wide>(m), step, relu);
    if constexpr (sizeof(T) == 2) {
        params.quantPre = Std::is_same_v<T, half> ? QuantMode_t::F322F16 : QuantMode_t::F322BF16;
    }
    if (nz) {
        Fixpipe<T, Wide, CFG_NZ>(dst, a, params);
    } else {
        Fixpipe(dst, a, params);
    }
}
