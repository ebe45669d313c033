#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/reductions.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T, Op op>
struct Sum {
    using Lane = SumLane<T, op == Op::sqr_sum>;

    static void add_one(T value, Total& total) {
        using Wide = std::conditional_t<is_real<T>, double, long long>;
        const auto x = static_cast<Wide>(value);  // NOLINT(*-signed-char-misuse): 8S is a number
        const Wide term = op == Op::sum       ? x
                          : op == Op::abs_sum ? std::abs(x)
                          : op == Op::sqr_sum ? x * x
                                              : x != 0;
        add_total(term, total);
    }

    template <class Number>
    static void add_total(Number sum, Total& total) {
        if constexpr (is_real<T>) {
            total.real += sum;
        } else {
            total.exact += static_cast<long long>(sum);
        }
    }

    static HWY_INLINE Vector<Lane> term(const T* in) {
        const Tag<Lane> d;
        const auto x = load_as(d, in);
        if constexpr (op == Op::abs_sum) return hn::Abs(x);
        if constexpr (op == Op::sqr_sum) return hn::Mul(x, x);
        if constexpr (op == Op::count) return hn::IfThenZeroElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, 1));
        return x;
    }

    /// A vector of pixels is `channels` vectors of elements, and a lane of one always has the same channel.
    static std::size_t add_vectors(const Tile& tile, Total* totals) {
        const T* in = operand<T>(tile, 0);
        const std::size_t channels = tile.in_channels[0];
        const Tag<Lane> d;
        const std::size_t lanes = hn::Lanes(d);
        const std::size_t stride = lanes * channels;
        const std::size_t done = tile.pixels - tile.pixels % (4 * lanes);
        for (std::size_t start = 0, channel = 0; start < stride && done > 0; start += lanes) {
            auto a = hn::Zero(d), b = a, c = a, e = a;
            const std::size_t ahead = start == 0 ? tile.in_ahead[0] : 0;
            for (std::size_t i = start; i < done * channels; i += 4 * stride) {
                prefetch(ahead, in + i, 4 * stride);
                a = hn::Add(a, term(in + i));
                b = hn::Add(b, term(in + i + stride));
                c = hn::Add(c, term(in + i + 2 * stride));
                e = hn::Add(e, term(in + i + 3 * stride));
            }
            std::array<Lane, loop_granule / sizeof(Lane)> sums{};
            hn::StoreU(hn::Add(hn::Add(a, b), hn::Add(c, e)), d, sums.data());
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                add_total(sums[lane], totals[channel]);
                if (++channel == channels) channel = 0;
            }
        }
        return done;
    }

    /// For one channel of 8U.
    static std::size_t add_bytes(const Tile& tile, Total& total) {
        const T* in = operand<T>(tile, 0);
        const Tag<T> d;
        const Tag<std::uint64_t> wide;
        auto sum = hn::Zero(wide);
        std::size_t i = 0;
        while (i + loop_granule <= tile.pixels) {
            prefetch(tile.in_ahead[0], in + i, unrolled<T> * hn::Lanes(d));
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < unrolled<T>; ++k, i += hn::Lanes(d)) {
                const auto x = hn::LoadU(d, in + i);
                sum = hn::Add(sum, hn::SumsOf8(op == Op::count ? hn::Min(x, hn::Set(d, 1)) : x));
            }
        }
        total.exact += static_cast<long long>(hn::GetLane(hn::SumOfLanes(wide, sum)));
        return i;
    }

    /// Likewise, as products of 16-bit lanes. max_tile_pixels of them fit in 32 bits. The plain sum
    /// costs next to nothing beside them.
    static std::size_t add_squared_bytes(const Tile& tile, Total& total, Total* plain = nullptr) {
        const T* in = operand<T>(tile, 0);
        const Tag<T> d;
        const Tag<std::uint16_t> pairs;
        const Tag<std::int16_t> factors;
        const Tag<Lane> wide;
        const Tag<std::uint64_t> widest;
        auto a = hn::Zero(wide), b = a, c = a, e = a;
        auto sum = hn::Zero(widest);
        std::size_t i = 0;
        while (i + loop_granule <= tile.pixels) {
            prefetch(tile.in_ahead[0], in + i, unrolled<T> * hn::Lanes(d));
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < unrolled<T>; ++k, i += hn::Lanes(d)) {
                const auto x = hn::BitCast(pairs, hn::LoadU(d, in + i));
                const auto even = hn::BitCast(factors, hn::And(x, hn::Set(pairs, 0xFF)));
                const auto odd = hn::BitCast(factors, hn::ShiftRight<8>(x));
                a = hn::ReorderWidenMulAccumulate(wide, even, even, a, b);
                c = hn::ReorderWidenMulAccumulate(wide, odd, odd, c, e);
                sum = hn::Add(sum, hn::SumsOf8(hn::BitCast(d, x)));
            }
        }
        total.exact += hn::GetLane(hn::SumOfLanes(wide, hn::Add(hn::Add(a, b), hn::Add(c, e))));
        if (plain != nullptr)
            plain->exact += static_cast<long long>(hn::GetLane(hn::SumOfLanes(widest, sum)));
        return i;
    }

    static void accumulate(const Tile& tile, int /*x*/, int /*y*/, Total* totals) {
        const T* in = operand<T>(tile, 0);
        const std::size_t channels = tile.in_channels[0];
        std::size_t i = 0;
        if constexpr (std::is_same_v<T, std::uint8_t> && op != Op::sqr_sum) {
            i = channels == 1 ? add_bytes(tile, *totals) : add_vectors(tile, totals);
        } else if constexpr (std::is_same_v<T, std::uint8_t> && !is_portable) {
            i = channels == 1 ? add_squared_bytes(tile, *totals) : add_vectors(tile, totals);
        } else if constexpr (!std::is_same_v<T, std::int32_t> || op != Op::sqr_sum) {  // No lane holds those.
            i = add_vectors(tile, totals);
        }
        for (; i < tile.pixels; ++i) {
            for (std::size_t c = 0; c < channels; ++c) add_one(in[i * channels + c], totals[c]);
        }
    }
};

template <class T>
void add_moments(const Tile& tile, int /*x*/, int /*y*/, Total& sum, Total& squares) {
    const T* in = operand<T>(tile, 0);
    for (std::size_t i = Sum<T, Op::sqr_sum>::add_squared_bytes(tile, squares, &sum); i < tile.pixels; ++i) {
        Sum<T, Op::sum>::add_one(in[i], sum);
        Sum<T, Op::sqr_sum>::add_one(in[i], squares);
    }
}

template <class T, bool greatest>
struct Extreme {
    using Limits = std::numeric_limits<T>;
    static constexpr T worst_value = is_real<T> ? (greatest ? -Limits::infinity() : Limits::infinity())
                                                : (greatest ? Limits::lowest() : Limits::max());

    static bool beats(T a, T b) { return greatest ? a > b : a < b; }

    static bool counts(const T* mask, std::size_t i) {
        return mask == nullptr || *reinterpret_cast<const std::byte*>(mask + i) != std::byte{0};
    }

    /// x86's minima and maxima give their second operand for NaN.
    static HWY_INLINE Vector<T> better(Vector<T> x, Vector<T> best) {
        if constexpr (is_real<T> && (!HWY_ARCH_X86 || is_portable)) x = hn::IfThenElse(hn::Eq(x, x), x, best);
        return greatest ? hn::Max(x, best) : hn::Min(x, best);
    }

    /// The tile's best value, or the depth's worst if nothing counts. NaN beats nothing. `lanes` has the best
    /// of the elements before `i`.
    static HWY_INLINE T best_value(const Tile& tile, std::size_t i, Vector<T> lanes) {
        const T* in = operand<T>(tile, 0);
        const T* mask = operand<T>(tile, 1);
        const std::size_t count = tile.pixels;
        const Tag<T> d;
        T best = worst_value;
        const auto worst = hn::Set(d, best);
        const std::size_t step = hn::Lanes(d);
        auto b = worst, c = worst, e = worst;
        for (; mask == nullptr && i + 4 * step <= count; i += 4 * step) {
            prefetch(tile.in_ahead[0], in + i, 4 * step);
            lanes = better(hn::LoadU(d, in + i), lanes);
            b = better(hn::LoadU(d, in + i + step), b);
            c = better(hn::LoadU(d, in + i + 2 * step), c);
            e = better(hn::LoadU(d, in + i + 3 * step), e);
        }
        lanes = better(better(lanes, b), better(c, e));
        for (; i + step <= count; i += step) {
            prefetch(tile.in_ahead[0], in + i, step);
            auto x = hn::LoadU(d, in + i);
            if (mask != nullptr) x = hn::IfThenElse(hn::MaskFromVec(hn::LoadU(d, mask + i)), x, worst);
            lanes = better(x, lanes);
        }
        std::array<T, loop_granule / sizeof(T)> values{};
        hn::StoreU(lanes, d, values.data());
        for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane)
            best = beats(values[lane], best) ? values[lane] : best;
        for (; i < count; ++i) best = counts(mask, i) && beats(in[i], best) ? in[i] : best;
        return best;
    }

    static void accumulate(const Tile& tile, int x, int y, Total* total) {
        keep(best_value(tile, 0, hn::Set(Tag<T>(), worst_value)), tile, x, y, total);
    }

    // Tiles come in row order, so only a strictly better one needs searching for its place.
    static void keep(T best, const Tile& tile, int x, int y, Total* total) {
        const T* in = operand<T>(tile, 0);
        const T* mask = operand<T>(tile, 1);
        if (total->best.place != total->best.nowhere && !beats(best, static_cast<T>(total->best.value)))
            return;
        const Tag<T> d;
        std::size_t i = 0;
        while (i + hn::Lanes(d) <= tile.pixels &&
               hn::AllFalse(d, hn::Eq(hn::LoadU(d, in + i), hn::Set(d, best))))
            i += hn::Lanes(d);
        for (; i < tile.pixels; ++i) {
            if (in[i] != best || !counts(mask, i)) continue;
            total->best = ir::Extremum<double>::at(x + static_cast<int>(i), y, in[i]);
            return;
        }
    }
};

template <class T>
void keep_extrema(const Tile& tile, int x, int y, Total& least, Total& greatest) {
    using Low = Extreme<T, false>;
    using High = Extreme<T, true>;
    const Tag<T> d;
    const T* in = operand<T>(tile, 0);
    auto low = hn::Set(d, Low::worst_value), other_low = low;
    auto high = hn::Set(d, High::worst_value), other_high = high;
    std::size_t i = 0;
    for (; i + 2 * hn::Lanes(d) <= tile.pixels; i += 2 * hn::Lanes(d)) {
        prefetch(tile.in_ahead[0], in + i, 2 * hn::Lanes(d));
        const auto a = hn::LoadU(d, in + i), b = hn::LoadU(d, in + i + hn::Lanes(d));
        low = Low::better(a, low);
        high = High::better(a, high);
        other_low = Low::better(b, other_low);
        other_high = High::better(b, other_high);
    }
    Low::keep(Low::best_value(tile, i, Low::better(low, other_low)), tile, x, y, &least);
    High::keep(High::best_value(tile, i, High::better(high, other_high)), tile, x, y, &greatest);
}

template <class T>
struct JointReductions {
    static JointAccumulator choose(Op first, Op second) {
        if constexpr (std::is_same_v<T, std::uint8_t> && !is_portable) {
            if (first == Op::sum && second == Op::sqr_sum) return add_moments<T>;
        }
        return first == Op::minimum && second == Op::maximum ? keep_extrema<T> : JointAccumulator{};
    }
};

template <class T>
struct Reductions {
    static Accumulator choose(Op op) {
        switch (op) {
            case Op::sum: return Sum<T, Op::sum>::accumulate;
            case Op::abs_sum: return Sum < T, std::is_unsigned_v<T> ? Op::sum : Op::abs_sum > ::accumulate;
            case Op::sqr_sum: return Sum<T, Op::sqr_sum>::accumulate;
            case Op::count: return Sum<T, Op::count>::accumulate;
            case Op::minimum: return Extreme<T, false>::accumulate;
            default: return Extreme<T, true>::accumulate;
        }
    }
};

Accumulator choose_reduction(Op op, Depth depth) {
    return choose_for<Reductions>(depth, op);
}

JointAccumulator choose_joint_reduction(Op first, Op second, Depth depth) {
    return choose_for<JointReductions>(depth, first, second);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_reduction);
HWY_EXPORT(choose_joint_reduction);

JointAccumulator joint_reduction_loop(ir::Op first, ir::Op second, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_joint_reduction)(first, second, depth);
}

Accumulator reduction_loop(ir::Op op, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_reduction)(op, depth);
}

}  // namespace pixfuse::cpu
#endif
