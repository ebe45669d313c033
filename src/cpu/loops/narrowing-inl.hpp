// Wide lanes to narrow integers, a whole vector of results at a time. Not for the portable targets.
#if defined(PIXFUSE_NARROWING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef PIXFUSE_NARROWING_INL
#undef PIXFUSE_NARROWING_INL
#else
#define PIXFUSE_NARROWING_INL
#endif

#include "cpu/loops/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

/// The low bits of each lane of sizeof(From) / sizeof(To) vectors, in order.
template <class To, class From>
HWY_INLINE Vector<To> low_bits(const Vector<From>* vectors) {
    if constexpr (sizeof(To) == sizeof(From)) {
        return hn::BitCast(Tag<To>(), vectors[0]);
    } else {
        using Wider = hwy::UnsignedFromSize<2 * sizeof(To)>;
        const Tag<hwy::MakeUnsigned<To>> d;
        const auto first = hn::BitCast(d, low_bits<Wider, From>(vectors));
        const auto second = hn::BitCast(d, low_bits<Wider, From>(vectors + sizeof(From) / sizeof(Wider)));
        return hn::BitCast(Tag<To>(), ConcatEven(d, second, first));
    }
}

/// Lanes whose low bits are `v` as a To: rounded half to even, saturated, and 0 for NaN.
template <class To, class From>
HWY_INLINE Vector<From> saturated(Vector<From> v) {
    using Limits = std::numeric_limits<To>;
    const Tag<From> d;
    // x86's maximum gives its second operand, here 0, for NaN.
    if constexpr (is_real<From> && !(HWY_ARCH_X86 && std::is_unsigned_v<To>))
        v = hn::IfThenElseZero(hn::Eq(v, v), v);
    v = hn::Min(hn::Max(v, hn::Set(d, Limits::min())), hn::Set(d, Limits::max()));
    // At this magnitude the last bit is worth 1, so the addition rounds.
    if constexpr (is_real<From>) v = hn::Add(v, hn::Set(d, sizeof(From) == 4 ? 0x1.8p23 : 0x1.8p52));
    return v;
}

/// Converts sizeof(From) / sizeof(To) vectors of 32S, 32F or 64F to one of narrower integers.
template <class To, class From>
HWY_INLINE Vector<To> narrowed(const Vector<From>* vectors) {
    constexpr std::size_t count = sizeof(From) / sizeof(To);
    Vector<From> whole[count];
    PIXFUSE_UNROLLED
    for (std::size_t k = 0; k < count; ++k) whole[k] = saturated<To, From>(vectors[k]);
    return low_bits<To, From>(whole);
}

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
