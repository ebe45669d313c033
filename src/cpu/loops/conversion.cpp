#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/conversion.cpp"
#include <hwy/foreach_target.h>

#include <utility>

#include "cpu/loops/narrowing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using detail::BrainFloat;
using detail::Half;

/// Stores lanes of 32S, 32F or 64F in any of these three depths.
template <class To, class D>
HWY_INLINE void store_as(D d, hn::Vec<D> v, To* target) {
    const hn::Rebind<To, D> stored;
    if constexpr (std::is_same_v<To, hn::TFromD<D>>) {
        hn::StoreU(v, d, target);
    } else if constexpr (is_real<To>) {
        hn::StoreU(hn::DemoteTo(stored, v), stored, target);
    } else {
        const auto number = hn::IfThenElseZero(hn::Eq(v, v), v);
        hn::StoreU(hn::NearestInt(hn::Clamp(number, hn::Set(d, -0x1p31F), hn::Set(d, 0x1p31F))), stored,
                   target);
    }
}

/// Converts by way of lanes of 32S, 32F or 64F.
template <class Lane, class From, class To>
HWY_INLINE void convert_through(const From* in, To* out) {
    const Tag<Lane> d;
    for (std::size_t i = 0; i < loop_granule;) {
        if constexpr (!is_real<To> && sizeof(To) < sizeof(Lane)) {
            Vector<Lane> wide[sizeof(Lane) / sizeof(To)];
            To* target = out + i;
            PIXFUSE_UNROLLED
            for (auto& v : wide) v = load_as(d, in + std::exchange(i, i + hn::Lanes(d)));
            hn::StoreU(narrowed<To, Lane>(wide), Tag<To>(), target);
        } else {
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < unrolled<Lane>; ++k, i += hn::Lanes(d))
                store_as(d, load_as(d, in + i), out + i);
        }
    }
}

template <class From, class To>
HWY_INLINE void convert_granule(const From* in, To* out) {
    constexpr std::size_t count = loop_granule;
    constexpr bool from_half = std::is_same_v<From, Half>;
    constexpr bool to_half = std::is_same_v<To, Half>;
    constexpr bool has_double = std::is_same_v<From, double> || std::is_same_v<To, double>;
    constexpr bool has_float = std::is_same_v<From, float> || std::is_same_v<To, float>;
    constexpr bool from_brain = std::is_same_v<From, BrainFloat>;
    constexpr bool to_brain = std::is_same_v<To, BrainFloat>;
    if constexpr (((to_half || to_brain) && has_double) || (to_brain && std::is_same_v<From, std::int32_t>)) {
        for (std::size_t i = 0; i < count; ++i)
            out[i] = detail::saturate<To>(in[i]);  // 32F would round twice.
    } else if constexpr ((from_half || to_half || from_brain || to_brain) && !has_float) {
        std::array<float, loop_granule> between;  // NOLINT(*-member-init)
        convert_granule(in, between.data());
        convert_granule(between.data(), out);
    } else if constexpr (from_brain) {
        for (std::size_t i = 0; i < count; ++i) out[i] = detail::to_float(in[i]);
    } else if constexpr (to_brain) {
        for (std::size_t i = 0; i < count; ++i) out[i] = detail::to_brain_float(in[i]);
    } else if constexpr (from_half || to_half) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
        const Tag<float> d;
        const hn::Rebind<hwy::float16_t, Tag<float>> halves;
        const hn::Rebind<std::uint16_t, Tag<float>> bits;
        for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
            if constexpr (from_half) {
                hn::StoreU(hn::PromoteTo(d, hn::BitCast(halves, hn::LoadU(bits, &in[i].bits))), d, out + i);
            } else {
                hn::StoreU(hn::BitCast(bits, hn::DemoteTo(halves, hn::LoadU(d, in + i))), bits, &out[i].bits);
            }
        }
#else
        // Where Highway emulates these conversions, it truncates and knows no infinity.
        for (std::size_t i = 0; i < count; ++i) {
            if constexpr (from_half) {
                out[i] = detail::to_float(in[i]);
            } else {
                out[i] = detail::to_half(in[i]);
            }
        }
#endif
    } else if constexpr (is_portable) {
        for (std::size_t i = 0; i < count; ++i) out[i] = detail::saturate<To>(in[i]);
    } else if constexpr (sizeof(From) == 1 && std::is_same_v<To, std::int16_t>) {
        const Tag<To> d;
        for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
            hn::StoreU(hn::PromoteTo(d, hn::LoadU(hn::Rebind<From, Tag<To>>(), in + i)), d, out + i);
        }
    } else if constexpr (std::is_same_v<From, std::int16_t> && sizeof(To) == 1) {
        const hn::Rebind<To, Tag<From>> d;
        for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
            hn::StoreU(hn::DemoteTo(d, hn::LoadU(Tag<From>(), in + i)), d, out + i);
        }
    } else {
        using Lane =
            std::conditional_t<has_double, double, std::conditional_t<has_float, float, std::int32_t>>;
        convert_through<Lane>(in, out);
    }
}

template <class From, class To>
void convert(const Tile& tile) {
    const From* in = operand<From>(tile, 0);
    To* out = result<To>(tile);
    for (std::size_t i = 0, count = elements(tile); i < count; i += loop_granule) {
        prefetch(tile.in_ahead[0], in + i, loop_granule);
        prefetch(tile.out_ahead, out + i, loop_granule);
        convert_granule(in + i, out + i);
    }
}

template <class From>
struct ConversionFrom {
    template <class To>
    struct Into {
        static Loop choose() { return convert<From, To>; }
    };

    static Loop choose(Depth to) {
        if constexpr (!std::is_same_v<From, Half>) {
            if (to == Depth::f16) return convert<From, Half>;
        }
        if constexpr (!std::is_same_v<From, BrainFloat>) {
            if (to == Depth::bf16) return convert<From, BrainFloat>;
        }
        return choose_for<Into>(to);
    }
};

/// Sign-extends or truncates each lane of a mask to the width of `to`.
template <class DTo, class DFrom>
HWY_INLINE hn::Vec<DTo> resize_mask(DTo to, DFrom /*from*/, hn::Vec<DFrom> mask) {
    constexpr std::size_t from_size = sizeof(hn::TFromD<DFrom>);
    constexpr std::size_t to_size = sizeof(hn::TFromD<DTo>);
    if constexpr (to_size == from_size) {
        return mask;
    } else if constexpr (to_size < from_size) {
        return hn::TruncateTo(to, mask);
    } else if constexpr (to_size == 8 && from_size < 4) {
        const hn::Rebind<std::uint32_t, DTo> between;
        return resize_mask(to, between, resize_mask(between, DFrom(), mask));
    } else {
        return hn::BitCast(
            to, hn::PromoteTo(hn::RebindToSigned<DTo>(), hn::BitCast(hn::RebindToSigned<DFrom>(), mask)));
    }
}

template <class From, class To>
void mask(const Tile& tile) {
    using Widest = Tag<std::conditional_t<(sizeof(From) > sizeof(To)), From, To>>;
    const hn::Rebind<From, Widest> from;
    const hn::Rebind<To, Widest> to;
    const From* in = operand<From>(tile, 0);
    To* out = result<To>(tile);
    for (std::size_t i = 0, count = elements(tile); i < count; i += hn::Lanes(to)) {
        prefetch(tile.in_ahead[0], in + i, hn::Lanes(to));
        const auto set = hn::Not(hn::VecFromMask(from, hn::Eq(hn::LoadU(from, in + i), hn::Zero(from))));
        hn::StoreU(resize_mask(to, from, set), to, out + i);
    }
}

template <class From, class To>
void narrower_mask(const Tile& tile) {
    const Tag<From> d;
    const From* in = operand<From>(tile, 0);
    To* out = result<To>(tile);
    for (const To* end = out + elements(tile); out < end; out += hn::Lanes(Tag<To>())) {
        Vector<From> clear[sizeof(From) / sizeof(To)];
        PIXFUSE_UNROLLED
        for (auto& v : clear)
            v = hn::VecFromMask(d, hn::Eq(hn::LoadU(d, std::exchange(in, in + hn::Lanes(d))), hn::Zero(d)));
        hn::StoreU(hn::Not(low_bits<To, From>(clear)), Tag<To>(), out);
    }
}

template <class From>
struct MaskFrom {
    template <class To>
    struct Into {
        static Loop choose() {
            if constexpr (sizeof(To) < sizeof(From) && !is_portable) {
                return narrower_mask<From, To>;
            } else {
                return mask<From, To>;
            }
        }
    };

    static Loop choose(Depth to) { return choose_for_bits<Into>(to); }
};

template <class T>
HWY_INLINE Vector<T> unsign(Vector<T> v) {
    return hn::Xor(v, hn::Set(Tag<T>(), T{1} << (8 * sizeof(T) - 1)));
}

Loop choose_conversion(Op op, Depth from, Depth to) {
    if (op == Op::unsign)
        return to == Depth::u8 ? map<std::uint8_t, unsign<std::uint8_t>>
                               : map<std::uint16_t, unsign<std::uint16_t>>;
    if (op == Op::mask) return choose_for_bits<MaskFrom>(from, to);
    if (op != Op::convert) return nullptr;
    if (from == Depth::bf16) return ConversionFrom<BrainFloat>::choose(to);
    return from == Depth::f16 ? ConversionFrom<Half>::choose(to) : choose_for<ConversionFrom>(from, to);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_conversion);

Loop conversion_loop(ir::Op op, Depth from, Depth to) {
    return HWY_DYNAMIC_DISPATCH(choose_conversion)(op, from, to);
}

}  // namespace pixfuse::cpu
#endif
