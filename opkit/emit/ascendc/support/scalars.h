//: Pair
template <typename A, typename B>
struct Pair {
    A first;
    B second;
};

//: Triple
template <typename A, typename B, typename C>
struct Triple {
    A first;
    B second;
    C third;
};

//: Min
template <typename A, typename B>
CONSTEXPR auto Min(A a, B b)
{
    return b < a ? b : a;
}

//: Max
template <typename A, typename B>
CONSTEXPR auto Max(A a, B b)
{
    return b > a ? b : a;
}

//: Abs
template <typename T>
CONSTEXPR T Abs(T value)
{
    return value <= 0 ? 0 - value : value;
}

//: FloorDiv
// Division that rounds down, for operands that may be negative: FloorDiv(-7, 2) is -4.
CONSTEXPR int64_t FloorDiv(int64_t a, int64_t b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

//: FloorMod
// The remainder with the sign of the divisor: FloorMod(-7, 2) is 1.
CONSTEXPR int64_t FloorMod(int64_t a, int64_t b)
{
    const int64_t rest = a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

//: DivMod
CONSTEXPR Pair<int64_t, int64_t> DivMod(int64_t a, int64_t b)
{
    return {FloorDiv(a, b), FloorMod(a, b)};
}

//: ShiftUp
// A left shift that is defined for negative values too.
CONSTEXPR int64_t ShiftUp(int64_t value, int64_t bits)
{
    return bits < 64 ? static_cast<int64_t>(static_cast<uint64_t>(value) << bits) : 0;
}

//: ShiftDown
// A right shift that is defined for 64 bits and more.
CONSTEXPR int64_t ShiftDown(int64_t value, int64_t bits)
{
    return value >> Min(bits, 63);
}

//: FromFront
// A negative index counts from the end.
CONSTEXPR int64_t FromFront(int64_t index, int64_t size)
{
    return index < 0 ? index + size : index;
}

//: SliceBound
// A slice stops at the ends of what it is taken from.
CONSTEXPR int64_t SliceBound(int64_t index, int64_t size)
{
    return Min(Max(FromFront(index, size), 0), size);
}
