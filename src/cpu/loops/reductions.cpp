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
    static std::size_t add_vectors(const T* in, std::size_t pixels, std::size_t channels, Total* totals) {
        const Tag<Lane> d;
        const std::size_t lanes = hn::Lanes(d);
        const std::size_t stride = lanes * channels;
        const std::size_t done = pixels - pixels % (4 * lanes);
        for (std::size_t start = 0, channel = 0; start < stride && done > 0; start += lanes) {
            auto a = hn::Zero(d), b = a, c = a, e = a;
            for (std::size_t i = start; i < done * channels; i += 4 * stride) {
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

    static std::size_t add_bytes(const std::uint8_t* in, std::size_t count, Total& total) {
        const Tag<std::uint8_t> d;
        const Tag<std::uint64_t> wide;
        auto sum = hn::Zero(wide);
        std::size_t i = 0;
        for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
            const auto x = hn::LoadU(d, in + i);
            sum = hn::Add(sum, hn::SumsOf8(op == Op::count ? hn::Min(x, hn::Set(d, 1)) : x));
        }
        total.exact += static_cast<long long>(hn::GetLane(hn::SumOfLanes(wide, sum)));
        return i;
    }

    static void accumulate(const Tile& tile, int /*x*/, int /*y*/, Total* totals) {
        const T* in = operand<T>(tile, 0);
        const std::size_t channels = tile.in_channels[0];
        std::size_t i = 0;
        if constexpr (std::is_same_v<T, std::uint8_t> && op != Op::sqr_sum) {
            i = channels == 1 ? add_bytes(in, tile.pixels, *totals)
                              : add_vectors(in, tile.pixels, channels, totals);
        } else if constexpr (!std::is_same_v<T, std::int32_t> || op != Op::sqr_sum) {  // No lane holds those.
            i = add_vectors(in, tile.pixels, channels, totals);
        }
        for (; i < tile.pixels; ++i) {
            for (std::size_t c = 0; c < channels; ++c) add_one(in[i * channels + c], totals[c]);
        }
    }
};

template <class T, bool greatest>
struct Extreme {
    static bool beats(T a, T b) { return greatest ? a > b : a < b; }

    static bool counts(const T* mask, std::size_t i) {
        return mask == nullptr || *reinterpret_cast<const std::byte*>(mask + i) != std::byte{0};
    }

    /// The tile's best value, or the depth's worst if nothing counts. NaN beats nothing.
    static T best_value(const T* in, const T* mask, std::size_t count) {
        using Limits = std::numeric_limits<T>;
        const Tag<T> d;
        T best = greatest ? Limits::lowest() : Limits::max();
        if constexpr (is_real<T>) best = greatest ? -Limits::infinity() : Limits::infinity();
        const auto worst = hn::Set(d, best);
        auto lanes = worst;
        std::size_t i = 0;
        for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
            auto x = hn::LoadU(d, in + i);
            if (mask != nullptr) x = hn::IfThenElse(hn::MaskFromVec(hn::LoadU(d, mask + i)), x, worst);
            if constexpr (is_real<T>) x = hn::IfThenElse(hn::Eq(x, x), x, worst);
            lanes = greatest ? hn::Max(lanes, x) : hn::Min(lanes, x);
        }
        std::array<T, loop_granule / sizeof(T)> values{};
        hn::StoreU(lanes, d, values.data());
        for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane)
            best = beats(values[lane], best) ? values[lane] : best;
        for (; i < count; ++i) best = counts(mask, i) && beats(in[i], best) ? in[i] : best;
        return best;
    }

    // Tiles come in row order, so only a strictly better one needs searching for its place.
    static void accumulate(const Tile& tile, int x, int y, Total* total) {
        const T* in = operand<T>(tile, 0);
        const T* mask = operand<T>(tile, 1);
        const T best = best_value(in, mask, tile.pixels);
        if (total->best.place != total->best.nowhere && !beats(best, static_cast<T>(total->best.value)))
            return;
        for (std::size_t i = 0; i < tile.pixels; ++i) {
            if (in[i] != best || !counts(mask, i)) continue;
            total->best = ir::Extremum<double>::at(x + static_cast<int>(i), y, in[i]);
            return;
        }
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

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_reduction);

Accumulator reduction_loop(ir::Op op, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_reduction)(op, depth);
}

}  // namespace pixfuse::cpu
#endif
