#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/logic.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/loops/narrowing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Bits {
    using V = Vector<T>;

    static HWY_INLINE V bit_and(V a, V b) { return hn::And(a, b); }
    static HWY_INLINE V bit_or(V a, V b) { return hn::Or(a, b); }
    static HWY_INLINE V bit_xor(V a, V b) { return hn::Xor(a, b); }
    static HWY_INLINE V bit_not(V a) { return hn::Not(a); }
    static HWY_INLINE V select(V mask, V a, V b) { return hn::Or(hn::And(mask, a), hn::AndNot(mask, b)); }

    static HWY_INLINE V select_where_set(V x, V a, V b) {
        return hn::IfThenElse(hn::Eq(x, hn::Zero(Tag<T>())), b, a);
    }

    static Loop choose(Op op) {
        switch (op) {
            case Op::bit_and: return map<T, bit_and>;
            case Op::bit_or: return map<T, bit_or>;
            case Op::bit_xor: return map<T, bit_xor>;
            case Op::bit_not: return map<T, bit_not>;
            case Op::select: return map<T, select>;
            default: return nullptr;
        }
    }
};

template <class T>
struct MaskedSelects {
    static Loop choose() { return map<T, Bits<T>::select_where_set>; }
};

template <class T>
struct Comparisons {
    using V = Vector<T>;

    static HWY_INLINE V equal(V a, V b) { return hn::VecFromMask(Tag<T>(), hn::Eq(a, b)); }
    static HWY_INLINE V less(V a, V b) { return hn::VecFromMask(Tag<T>(), hn::Lt(a, b)); }
    static HWY_INLINE V less_equal(V a, V b) {
        if constexpr (is_real<T>) {
            return hn::VecFromMask(Tag<T>(), hn::Le(a, b));
        } else {
            return equal(hn::Min(a, b), a);
        }
    }

    static Loop choose(Op op) {
        switch (op) {
            case Op::equal: return map<T, equal>;
            case Op::less: return map<T, less>;
            case Op::less_equal: return map<T, less_equal>;
            default: return nullptr;
        }
    }
};

template <class T>
struct ComparisonPairs {
    using V = Vector<T>;

    template <auto compare>
    static HWY_INLINE V keep(V a, V b, V kept) {
        return hn::And(compare(a, b), kept);
    }

    template <auto compare>
    static void to_bytes(const Tile& tile) {
        Reader<T> a(tile, 0), b(tile, 1);
        const Tag<std::uint8_t> bytes;
        const std::size_t ahead = tile.out_ahead;
        auto* out = result<std::uint8_t>(tile);
        for (const auto* end = out + elements(tile); out < end; out += hn::Lanes(bytes)) {
            prefetch(ahead, out, hn::Lanes(bytes));
            V masks[sizeof(T)];
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < sizeof(T); ++k) masks[k] = compare(a.load(k), b.load(k));
            hn::StoreU(bytes_of_masks<T>(masks), bytes, out);
            a.advance(hn::Lanes(bytes));
            b.advance(hn::Lanes(bytes));
        }
    }

    template <auto compare>
    static Loop followed_by([[maybe_unused]] Op then, [[maybe_unused]] Depth result) {
        if constexpr (!is_portable) {
            if (then == Op::bit_and) return map<T, keep<compare>>;
            if (then == Op::mask && result == Depth::u8) return to_bytes<compare>;
        }
        return nullptr;
    }

    template <auto better>
    static HWY_INLINE V best_of_three(V a, V b, V c) {
        return better(better(a, b), c);
    }

    static Loop choose(Op op, Op then, Depth result) {
        if constexpr (std::is_unsigned_v<T> && !is_portable) {
            if (op == Op::min && then == op) return map<T, best_of_three<lesser<T>>>;
            if (op == Op::max && then == op) return map<T, best_of_three<greater<T>>>;
        }
        switch (op) {
            case Op::equal: return followed_by<Comparisons<T>::equal>(then, result);
            case Op::less: return followed_by<Comparisons<T>::less>(then, result);
            case Op::less_equal: return followed_by<Comparisons<T>::less_equal>(then, result);
            default: return nullptr;
        }
    }
};

template <class T, bool left>
struct Shift {
    using Unsigned = std::make_unsigned_t<T>;
    static constexpr unsigned width = 8 * sizeof(T);

    static void by_one_count(const Tile& tile) {
        const Tag<T> d;
        const unsigned count = *operand<Unsigned>(tile, 1);
        const int bits = static_cast<int>(std::min(count, width - 1));
        const bool clears = count >= width && (left || std::is_unsigned_v<T>);
        const auto kept = hn::Set(d, static_cast<T>(clears ? 0 : -1));
        const T* in = operand<T>(tile, 0);
        T* out = result<T>(tile);
        for (std::size_t i = 0, end = elements(tile); i < end; i += hn::Lanes(d)) {
            prefetch(tile.in_ahead[0], in + i, hn::Lanes(d));
            prefetch(tile.out_ahead, out + i, hn::Lanes(d));
            const auto x = hn::LoadU(d, in + i);
            hn::StoreU(hn::And(left ? hn::ShiftLeftSame(x, bits) : hn::ShiftRightSame(x, bits), kept), d,
                       out + i);
        }
    }

    // Only 32-bit lanes can shift by a count each on every target.
    static void by_each_count(const Tile& tile) {
        const Tag<std::int32_t> d;
        const Tag<std::uint32_t> du;
        const hn::Rebind<Unsigned, decltype(d)> narrow;
        const auto most = hn::Set(du, 31);
        for (std::size_t i = 0, end = elements(tile); i < end; i += hn::Lanes(d)) {
            const auto x = load_as(d, operand<T>(tile, 0) + i);
            const auto count = hn::BitCast(du, load_as(d, operand<T>(tile, 1) + i));
            const auto bits = hn::Min(count, most);
            const auto shifted =
                left ? hn::IfThenElseZero(hn::Eq(count, bits), hn::Shl(hn::BitCast(du, x), bits))
                     : hn::BitCast(du, hn::Shr(x, hn::BitCast(d, bits)));
            if constexpr (sizeof(T) == 4) {
                hn::StoreU(shifted, du, result<Unsigned>(tile) + i);
            } else {
                hn::StoreU(hn::TruncateTo(narrow, shifted), narrow, result<Unsigned>(tile) + i);
            }
        }
    }
};

template <class T>
struct Shifts {
    static Loop choose([[maybe_unused]] Op op, [[maybe_unused]] bool uniform) {
        if constexpr (!is_real<T>) {
            if (op == Op::shift_left)
                return uniform ? Shift<T, true>::by_one_count : Shift<T, true>::by_each_count;
            if (op == Op::shift_right)
                return uniform ? Shift<T, false>::by_one_count : Shift<T, false>::by_each_count;
        }
        return nullptr;
    }
};

void non_zero_bits(std::span<const std::uint8_t> bytes, std::uint64_t* bits) {
    const Tag<std::uint8_t> d;
    std::size_t x = 0;
    if constexpr (!is_portable) {
        for (; x + 64 <= bytes.size(); x += 64) {
            prefetch(usual_prefetch_bytes, &bytes[x], 64);
            std::uint64_t zeros = 0;
            PIXFUSE_UNROLLED
            for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
                std::uint64_t own = 0;
                hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, &bytes[x + i]), hn::Zero(d)),
                                  reinterpret_cast<std::uint8_t*>(&own));
                zeros |= own << i;
            }
            bits[x / 64] = ~zeros;
        }
    }
    for (; x < bytes.size(); ++x) {
        if (x % 64 == 0) bits[x / 64] = 0;
        bits[x / 64] |= std::uint64_t{bytes[x] != 0} << x % 64;
    }
}

Loop choose_logic(Op op, Depth depth, bool uniform_count) {
    if (const Loop loop = choose_for_bits<Bits>(depth, op)) return loop;
    if (const Loop loop = choose_for<Comparisons>(depth, op)) return loop;
    return choose_for<Shifts>(depth, op, uniform_count);
}

Loop choose_comparison(Op op, Depth depth, Op then, Depth result) {
    if (op == Op::mask && then == Op::select) return choose_for_bits<MaskedSelects>(depth);
    return choose_for<ComparisonPairs>(depth, op, then, result);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_logic);
HWY_EXPORT(choose_comparison);
HWY_EXPORT(non_zero_bits);

void find_non_zero(std::span<const std::uint8_t> bytes, std::uint64_t* bits) {
    HWY_DYNAMIC_DISPATCH(non_zero_bits)(bytes, bits);
}

Loop comparison_loop(ir::Op op, Depth depth, ir::Op then, Depth result) {
    return HWY_DYNAMIC_DISPATCH(choose_comparison)(op, depth, then, result);
}

Loop logic_loop(ir::Op op, Depth depth, bool uniform_count) {
    return HWY_DYNAMIC_DISPATCH(choose_logic)(op, depth, uniform_count);
}

}  // namespace pixfuse::cpu
#endif
