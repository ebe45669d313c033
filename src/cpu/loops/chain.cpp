#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/chain.cpp"
#include <hwy/foreach_target.h>

#include "cpu/loops/chain.hpp"
#include "cpu/loops/narrowing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// A Link, and where to find its operands.
struct BoundLink {
    const Link& plan;
    std::byte* const* values;
    const std::size_t* ahead;
    std::size_t tile_elements;

    template <class T>
    HWY_INLINE T* at(int operand, std::size_t index) const {
        const Link::Operand own = plan.operands[operand];
        return reinterpret_cast<T*>(values[own.value]) + (own.one_block ? 0 : index);
    }
    HWY_INLINE std::size_t ahead_of(int operand) const { return ahead[plan.operands[operand].value]; }
};

/// Half of the registers. The longer a block is, the less it costs to find each link's code.
constexpr std::size_t most_vectors = HWY_ARCH_X86 && HWY_TARGET >= HWY_AVX2 ? 8 : 16;

template <class T, std::size_t most_elements>
struct Registers {
    using V = Vector<T>;
    static constexpr std::size_t lanes = hn::MaxLanes(Tag<T>());
    static constexpr std::size_t vectors = HWY_MIN(most_vectors, most_elements / lanes);
    static constexpr std::size_t elements = vectors * lanes;

    V x[vectors];

    HWY_INLINE Registers() {
        PIXFUSE_UNROLLED
        for (V& v : x) v = hn::Zero(Tag<T>());
    }

    template <class Element>
    static HWY_INLINE Element* reach(const BoundLink& link, int operand, std::size_t i) {
        Element* at = link.at<Element>(operand, i);
        prefetch(link.ahead_of(operand), at, elements);
        return at;
    }

    template <class From>
    HWY_INLINE void load(const From* in) {
        if constexpr (sizeof(From) <= sizeof(T)) {
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) x[k] = load_as(Tag<T>(), in + k * lanes);
        }
    }

    template <class To>
    HWY_INLINE void store(To* out) const {
        if constexpr (std::is_same_v<To, T>) {
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) hn::StoreU(x[k], Tag<T>(), out + k * lanes);
        } else if constexpr (std::is_same_v<To, float>) {
            const hn::Rebind<float, Tag<T>> d;
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) hn::StoreU(hn::DemoteTo(d, x[k]), d, out + k * lanes);
        } else if constexpr (sizeof(To) < sizeof(T)) {
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; k += sizeof(T) / sizeof(To))
                hn::StoreU(narrowed<To, T>(x + k), Tag<To>(), out + k * lanes);
        }
    }

    template <Action action>
    static HWY_INLINE V act(V v, V a, V b) {
        if constexpr (action == Action::add) return hn::Add(v, a);
        if constexpr (action == Action::subtract) return hn::Sub(v, a);
        if constexpr (action == Action::subtract_from) return hn::Sub(a, v);
        if constexpr (action == Action::absdiff) return hn::Abs(hn::Sub(v, a));
        if constexpr (action == Action::multiply) return hn::Mul(v, a);
        if constexpr (action == Action::divide) return hn::Div(v, a);
        if constexpr (action == Action::divide_into) return hn::Div(a, v);
        if constexpr (action == Action::scale_add) return hn::MulAdd(v, a, b);
        if constexpr (action > Action::scale_add) return hn::MulAdd(a, b, v);
    }

    template <Action action, class A, class B>
    HWY_INLINE void combine_as(const BoundLink& link, std::size_t i) {
        const Tag<T> d;
        const A* a = reach<A>(link, 0, i);
        if constexpr (action == Action::scale_add || action == Action::add_product) {
            const B* b = reach<B>(link, 1, i);
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k)
                x[k] = act<action>(x[k], load_as(d, a + k * lanes), load_as(d, b + k * lanes));
        } else {
            const V b = action == Action::add_product_uniform ? hn::Set(d, *link.at<T>(1, 0)) : hn::Zero(d);
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) x[k] = act<action>(x[k], load_as(d, a + k * lanes), b);
        }
    }

    template <Action action>
    HWY_INLINE void combine(const BoundLink& link, std::size_t i) {
        if constexpr (std::is_same_v<T, float>) {
            using Byte = std::uint8_t;
            const auto [a, b] = link.plan.operands;
            if constexpr (action == Action::scale_add || action == Action::add_product) {
                if (b.is_bytes)
                    return a.is_bytes ? combine_as<action, Byte, Byte>(link, i)
                                      : combine_as<action, T, Byte>(link, i);
            }
            if (a.is_bytes) return combine_as<action, Byte, T>(link, i);
        }
        combine_as<action, T, T>(link, i);
    }

    HWY_INLINE void scale_add_uniform(const BoundLink& link) {
        const V scale = hn::Set(Tag<T>(), *link.at<T>(0, 0));
        const V offset = hn::Set(Tag<T>(), *link.at<T>(1, 0));
        PIXFUSE_UNROLLED
        for (V& v : x) v = hn::MulAdd(v, scale, offset);
    }

    /// Whether each element is 0, or between 1 / bound and bound in magnitude.
    HWY_INLINE bool is_moderate(T bound) const {
        const Tag<T> d;
        const Tag<hwy::MakeUnsigned<T>> bits;
        // The word with the exponent decides, so a double's other one may come from any element.
        const Tag<std::uint32_t> words;
        auto greatest = hn::Zero(words);
        auto least = hn::Not(greatest);
        PIXFUSE_UNROLLED
        for (const V& v : x) {
            const auto magnitude = hn::BitCast(bits, hn::Abs(v));
            greatest = hn::Max(greatest, hn::BitCast(words, magnitude));
            const auto next_below = hn::Sub(magnitude, hn::Set(bits, 1));  // For 0 it wraps, to a NaN.
            least = hn::Min(least, hn::BitCast(words, next_below));
        }
        return hn::AllTrue(d, hn::AndNot(hn::Lt(hn::BitCast(d, least), hn::Set(d, 1 / bound)),
                                         hn::Lt(hn::BitCast(d, greatest), hn::Set(d, bound))));
    }

    /// x86 divides slowly. Short of overflow and underflow, a product with the reciprocal and one correction
    /// round just as the quotient does (Brisebarre, Muller and Raina, 2004).
    HWY_INLINE void divide_uniform(const BoundLink& link) {
        constexpr T divisor_bound = sizeof(T) == 4 ? 0x1p40 : 0x1p300;
        constexpr T bound = sizeof(T) == 4 ? 0x1p70 : 0x1p600;
        const T number = *link.at<T>(0, 0);
        const V divisor = hn::Set(Tag<T>(), number);
        if (HWY_ARCH_X86 && number > 1 / divisor_bound && number < divisor_bound && is_moderate(bound)) {
            const V reciprocal = hn::Set(Tag<T>(), 1 / number);
            PIXFUSE_UNROLLED
            for (V& v : x) {
                const V estimate = hn::Mul(v, reciprocal);
                // This way round, a zero keeps its sign.
                v = hn::NegMulAdd(hn::MulSub(estimate, divisor, v), reciprocal, estimate);
            }
        } else {
            PIXFUSE_UNROLLED
            for (V& v : x) v = hn::Div(v, divisor);
        }
    }

    template <Action action>
    HWY_INLINE void transform() {
        PIXFUSE_UNROLLED
        for (V& v : x) {
            if constexpr (action == Action::square) v = hn::Mul(v, v);
            if constexpr (action == Action::sqrt) v = hn::Sqrt(v);
            if constexpr (action == Action::floor) v = hn::Floor(v);
            if constexpr (action == Action::round) v = hn::Round(v);
        }
    }

    static HWY_INLINE void fetch(const BoundLink& link, std::size_t i) {
        if (link.ahead_of(0) == 0) return;
        const std::size_t bytes = link.plan.fetched_bytes;
        const std::byte* next = link.at<std::byte>(0, (link.tile_elements + i) * bytes);
        for (std::size_t at = 0; at < elements * bytes; at += cache_line_bytes)
            __builtin_prefetch(next + at, 0, 2);
    }

    HWY_INLINE void follow(const BoundLink& link, std::size_t i) {
        switch (link.plan.action) {
            case Action::load_u8: return load(reach<std::uint8_t>(link, 0, i));
            case Action::load_s8: return load(reach<std::int8_t>(link, 0, i));
            case Action::load_u16: return load(reach<std::uint16_t>(link, 0, i));
            case Action::load_s16: return load(reach<std::int16_t>(link, 0, i));
            case Action::load_s32: return load(reach<std::int32_t>(link, 0, i));
            case Action::load_f32: return load(reach<float>(link, 0, i));
            case Action::load_f64: return load(reach<double>(link, 0, i));
            case Action::store_u8: return store(reach<std::uint8_t>(link, 0, i));
            case Action::store_s8: return store(reach<std::int8_t>(link, 0, i));
            case Action::store_u16: return store(reach<std::uint16_t>(link, 0, i));
            case Action::store_s16: return store(reach<std::int16_t>(link, 0, i));
            case Action::store_s32: return store(reach<std::int32_t>(link, 0, i));
            case Action::store_f32: return store(reach<float>(link, 0, i));
            case Action::store_f64: return store(reach<double>(link, 0, i));
            case Action::add: return combine<Action::add>(link, i);
            case Action::subtract: return combine<Action::subtract>(link, i);
            case Action::subtract_from: return combine<Action::subtract_from>(link, i);
            case Action::absdiff: return combine<Action::absdiff>(link, i);
            case Action::multiply: return combine<Action::multiply>(link, i);
            case Action::square: return transform<Action::square>();
            case Action::divide: return combine<Action::divide>(link, i);
            case Action::divide_uniform: return divide_uniform(link);
            case Action::divide_into: return combine<Action::divide_into>(link, i);
            case Action::sqrt: return transform<Action::sqrt>();
            case Action::floor: return transform<Action::floor>();
            case Action::round: return transform<Action::round>();
            case Action::scale_add: return combine<Action::scale_add>(link, i);
            case Action::add_product: return combine<Action::add_product>(link, i);
            case Action::scale_add_uniform: return scale_add_uniform(link);
            case Action::add_product_uniform: return combine<Action::add_product_uniform>(link, i);
            case Action::fetch: return fetch(link, i);
        }
        __builtin_unreachable();
    }

    /// Does the whole blocks from element `i` on that start before `end`, and returns where they stop.
    static HWY_NOINLINE std::size_t run(std::span<const Link> links, std::byte* const* values,
                                        const std::size_t* ahead, std::size_t i, std::size_t end) {
        for (Registers block; i < end; i += elements) {
            for (const Link& link : links) block.follow({link, values, ahead, end}, i);
        }
        return i;
    }
};

template <class T>
void run_chain(std::span<const Link> links, std::byte* const* values, const std::size_t* ahead,
               std::size_t elements) {
    using Short = Registers<T, loop_granule>;
    using Long = std::conditional_t<Short::vectors == most_vectors, Short, Registers<T, max_block_elements>>;
    const std::size_t done = Long::run(links, values, ahead, 0, elements - elements % Long::elements);
    if (done < elements) Short::run(links, values, ahead, done, elements);
}

template <class T>
ChainLoop chain_in() {
    if constexpr (has_fma) {
        return run_chain<T>;
    } else {
        return nullptr;
    }
}

ChainLoop choose_chain(Depth depth) {
    return depth == Depth::f32 ? chain_in<float>() : chain_in<double>();
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_chain);

ChainLoop chain_loop(Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_chain)(depth);
}

}  // namespace pixfuse::cpu
#endif
