#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/blocks.cpp"
#include <hwy/foreach_target.h>

#include <bit>

#include "cpu/loops/blocks.hpp"
#include "cpu/loops/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// A strip has a line in each lane. Each of its points is a vector of real parts, and one of imaginary parts.
/// No multiply-add is fused, so every instruction set gives the same bits.
template <class T>
class BlockTransforms {
public:
    static void transform(const BlockPair<T>& pair) {
        down_columns(pair);
        for (int top = 0; top < pair.size.height; top += lanes)
            forward(pair, rows_from(pair, pair.spectrum, top), pair.size.width);
    }

    static void correlate(const BlockPair<T>& pair, const T* kernel) {
        const int width = pair.size.width;
        down_columns(pair);
        for (int top = 0; top < pair.size.height; top += lanes) {
            T* const strip = rows_from(pair, pair.spectrum, top);
            const T* const factors = rows_from(pair, kernel, top);
            forward(pair, strip, width);
            for (std::ptrdiff_t at = 0; at < width * point; at += point) {
                const Point factor = load(factors + at);
                store(product(load(strip + at), {factor.real, hn::Neg(factor.imaginary)}), strip + at);
            }
            backward(pair, strip, width);
        }
        up_columns(pair);
    }

private:
    static constexpr int lanes = hn::MaxLanes(Tag<T>());
    static constexpr std::ptrdiff_t point = std::ptrdiff_t{2} * lanes;
    static_assert(lanes <= shortest_block_side);

    struct Point {
        Vector<T> real;
        Vector<T> imaginary;
    };

    /// With its parts swapped, a transform is its own inverse.
    template <bool swaps = false>
    static HWY_INLINE Point load(const T* at) {
        return {hn::Load(Tag<T>(), at + (swaps ? lanes : 0)), hn::Load(Tag<T>(), at + (swaps ? 0 : lanes))};
    }
    template <bool swaps = false>
    static HWY_INLINE void store(Point p, T* at) {
        hn::Store(p.real, Tag<T>(), at + (swaps ? lanes : 0));
        hn::Store(p.imaginary, Tag<T>(), at + (swaps ? 0 : lanes));
    }
    static HWY_INLINE Point sum(Point a, Point b) {
        return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
    }
    static HWY_INLINE Point difference(Point a, Point b) {
        return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
    }
    static HWY_INLINE Point product(Point a, Point b) {
        return {hn::Sub(hn::Mul(a.real, b.real), hn::Mul(a.imaginary, b.imaginary)),
                hn::Add(hn::Mul(a.real, b.imaginary), hn::Mul(a.imaginary, b.real))};
    }

    static HWY_INLINE void transform_four(Point (&p)[4]) {
        const Point even = sum(p[0], p[2]), odd = sum(p[1], p[3]);
        const Point a = difference(p[0], p[2]), b = difference(p[1], p[3]);
        p[0] = sum(even, odd);
        p[1] = {hn::Add(a.real, b.imaginary), hn::Sub(a.imaginary, b.real)};
        p[2] = difference(even, odd);
        p[3] = {hn::Sub(a.real, b.imaginary), hn::Add(a.imaginary, b.real)};
    }

    /// Parts each run of `span` points into four of a quarter the length, or undoes that.
    template <bool undoes>
    static void by_fours(const BlockPair<T>& pair, T* strip, int length, int span) {
        const std::ptrdiff_t quarter = span / 4 * point;
        // Point's own constructor would lack the target's attributes.
        const Point zero{hn::Zero(Tag<T>()), hn::Zero(Tag<T>())};
        const std::size_t stride = pair.turns.size() / span;
        for (int j = 0; j < span / 4; ++j) {
            Point turns[4]{zero, zero, zero, zero};
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < 4; ++k) {
                const std::complex<T> turn = pair.turns[k * j * stride];
                turns[k] = {hn::Set(Tag<T>(), turn.real()), hn::Set(Tag<T>(), turn.imag())};
            }
            for (std::ptrdiff_t at = j * point; at < length * point; at += 4 * quarter) {
                Point p[4]{zero, zero, zero, zero};
                PIXFUSE_UNROLLED
                for (int k = 0; k < 4; ++k) p[k] = load<undoes>(strip + at + k * quarter);
                if (!undoes) transform_four(p);
                if (j > 0) {
                    PIXFUSE_UNROLLED
                    for (int k = 1; k < 4; ++k) p[k] = product(p[k], turns[k]);
                }
                if (undoes) transform_four(p);
                PIXFUSE_UNROLLED
                for (int k = 0; k < 4; ++k) store<undoes>(p[k], strip + at + k * quarter);
            }
        }
    }

    static void by_twos(T* strip, int length) {
        for (T* at = strip; at < strip + length * point; at += 2 * point) {
            const Point a = load(at), b = load(at + point);
            store(sum(a, b), at);
            store(difference(a, b), at + point);
        }
    }

    /// It leaves the frequencies out of order, as backward() takes them.
    static void forward(const BlockPair<T>& pair, T* strip, int length) {
        int span = length;
        for (; span >= 4; span /= 4) by_fours<false>(pair, strip, length, span);
        if (span == 2) by_twos(strip, length);
    }

    static void backward(const BlockPair<T>& pair, T* strip, int length) {
        const bool has_twos = std::countr_zero(static_cast<unsigned>(length)) % 2 != 0;
        if (has_twos) by_twos(strip, length);
        for (int span = has_twos ? 8 : 4; span <= length; span *= 4)
            by_fours<true>(pair, strip, length, span);
    }

    /// Transposes a square of points.
    static void turn_points(const T* in, T* out) {
        for (const int part : {0, lanes}) {
            Vector<T> rows[2][lanes];
            PIXFUSE_UNROLLED
            for (int k = 0; k < lanes; ++k) rows[0][k] = hn::Load(Tag<T>(), in + k * point + part);
            constexpr int rounds = std::countr_zero(unsigned{lanes});
#if HWY_TARGET != HWY_SCALAR
            PIXFUSE_UNROLLED
            for (int round = 0; round < rounds; ++round) {
                PIXFUSE_UNROLLED
                for (int k = 0; k < lanes / 2; ++k) {
                    const Vector<T> first = rows[round % 2][2 * k], second = rows[round % 2][2 * k + 1];
                    rows[1 - round % 2][k] = hn::ConcatEven(Tag<T>(), second, first);
                    rows[1 - round % 2][k + lanes / 2] = hn::ConcatOdd(Tag<T>(), second, first);
                }
            }
#endif
            PIXFUSE_UNROLLED
            for (int k = 0; k < lanes; ++k) hn::Store(rows[rounds % 2][k], Tag<T>(), out + k * point + part);
        }
    }

    /// The strip of a spectrum that has row `top` in its first lane.
    template <class Element>
    static HWY_INLINE Element* rows_from(const BlockPair<T>& pair, Element* spectrum, std::ptrdiff_t top) {
        return spectrum + 2 * top * pair.size.width;
    }

    static void down_columns(const BlockPair<T>& pair) {
        const auto [width, height] = pair.size;
        const auto [real, imaginary] = pair.parts;
        T* const strip = pair.strip;
        for (int left = 0; left < width; left += lanes) {
            for (std::ptrdiff_t y = 0, at = left; y < height; ++y, at += width)
                store({hn::Load(Tag<T>(), real + at), hn::Load(Tag<T>(), imaginary + at)}, strip + y * point);
            forward(pair, strip, height);
            for (int top = 0; top < height; top += lanes)
                turn_points(strip + top * point, rows_from(pair, pair.spectrum, top) + left * point);
        }
    }

    static void up_columns(const BlockPair<T>& pair) {
        const auto [width, height] = pair.size;
        const auto [real, imaginary] = pair.parts;
        T* const strip = pair.strip;
        for (int left = 0; left < width; left += lanes) {
            for (int top = 0; top < height; top += lanes)
                turn_points(rows_from(pair, pair.spectrum, top) + left * point, strip + top * point);
            backward(pair, strip, height);
            for (std::ptrdiff_t y = 0, at = left; y < height; ++y, at += width) {
                const Point p = load(strip + y * point);
                hn::Store(p.real, Tag<T>(), real + at);
                hn::Store(p.imaginary, Tag<T>(), imaginary + at);
            }
        }
    }
};

BlockLoops<float> float_blocks() {
    return {BlockTransforms<float>::transform, BlockTransforms<float>::correlate};
}

BlockLoops<double> double_blocks() {
    return {BlockTransforms<double>::transform, BlockTransforms<double>::correlate};
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(float_blocks);
HWY_EXPORT(double_blocks);

BlockLoops<float> block_loops(float /*type*/) {
    return HWY_DYNAMIC_DISPATCH(float_blocks)();
}

BlockLoops<double> block_loops(double /*type*/) {
    return HWY_DYNAMIC_DISPATCH(double_blocks)();
}

}  // namespace pixfuse::cpu
#endif
