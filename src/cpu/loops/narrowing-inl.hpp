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
        constexpr std::size_t half = sizeof(From) / sizeof(To) / 2;
        const Tag<hwy::MakeUnsigned<To>> d;
        const auto first = hn::BitCast(d, low_bits<Wider, From>(vectors));
        const auto second = hn::BitCast(d, low_bits<Wider, From>(vectors + half));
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

#if HWY_TARGET == HWY_AVX2
// Highway restores the order after each halving, which is slow across AVX2's two blocks. Bytes are common
// enough to do without: NaN passes the minimum, converts to the least integer, and so saturates to 0.
HWY_INLINE Vector<std::uint8_t> bytes_of(const Vector<float>* vectors) {
    __m256i whole[4];
    PIXFUSE_UNROLLED
    for (int k = 0; k < 4; ++k)
        whole[k] = _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(255), vectors[k].raw));
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_packs_epi32(whole[0], whole[1]), _mm256_packs_epi32(whole[2], whole[3]));
    return {_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
}

HWY_INLINE Vector<std::uint8_t> bytes_of(const Vector<double>* vectors) {
    __m128i whole[8];
    PIXFUSE_UNROLLED
    for (int k = 0; k < 8; ++k)
        whole[k] = _mm256_cvtpd_epi32(_mm256_min_pd(_mm256_set1_pd(255), vectors[k].raw));
    return {_mm256_setr_m128i(
        _mm_packus_epi16(_mm_packs_epi32(whole[0], whole[1]), _mm_packs_epi32(whole[2], whole[3])),
        _mm_packus_epi16(_mm_packs_epi32(whole[4], whole[5]), _mm_packs_epi32(whole[6], whole[7])))};
}
#elif HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
// Likewise with AVX-512's four blocks.
HWY_INLINE Vector<std::uint8_t> bytes_of(const Vector<float>* vectors) {
    __m512i whole[4];
    PIXFUSE_UNROLLED
    for (int k = 0; k < 4; ++k)
        whole[k] = _mm512_cvtps_epi32(hn::Min(hn::Set(Tag<float>(), 255), vectors[k]).raw);
    const __m512i bytes =
        _mm512_packus_epi16(_mm512_packs_epi32(whole[0], whole[1]), _mm512_packs_epi32(whole[2], whole[3]));
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return {_mm512_permutexvar_epi32(order, bytes)};
}
#endif

/// As low_bits(), of lanes with all bits set or none. x86 narrows those fastest by saturating them.
template <class From>
HWY_INLINE Vector<std::uint8_t> bytes_of_masks(const Vector<From>* masks) {
    [[maybe_unused]] const auto raw = [masks](int k)
                                          HWY_ATTR { return hn::BitCast(Tag<std::uint8_t>(), masks[k]).raw; };
#if HWY_TARGET == HWY_AVX2
    if constexpr (sizeof(From) == 2)
        return {_mm256_permute4x64_epi64(_mm256_packs_epi16(raw(0), raw(1)), 0xD8)};
    if constexpr (sizeof(From) == 4) {
        return {_mm256_permutevar8x32_epi32(
            _mm256_packs_epi16(_mm256_packs_epi32(raw(0), raw(1)), _mm256_packs_epi32(raw(2), raw(3))),
            _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))};
    }
#elif HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    if constexpr (sizeof(From) == 2)
        return {_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                         _mm512_packs_epi16(raw(0), raw(1)))};
    if constexpr (sizeof(From) == 4) {
        return {_mm512_permutexvar_epi32(
            _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15),
            _mm512_packs_epi16(_mm512_packs_epi32(raw(0), raw(1)), _mm512_packs_epi32(raw(2), raw(3))))};
    }
#endif
    return low_bits<std::uint8_t, From>(masks);
}

/// Converts sizeof(From) / sizeof(To) vectors of 32S, 32F or 64F to one of narrower integers.
template <class To, class From>
HWY_INLINE Vector<To> narrowed(const Vector<From>* vectors) {
#if HWY_TARGET == HWY_AVX2
    if constexpr (std::is_same_v<To, std::uint8_t> && is_real<From>) return bytes_of(vectors);
#elif HWY_ARCH_X86 && HWY_TARGET < HWY_AVX2
    if constexpr (std::is_same_v<To, std::uint8_t> && std::is_same_v<From, float>) return bytes_of(vectors);
#endif
    constexpr std::size_t count = sizeof(From) / sizeof(To);
    Vector<From> whole[count];
    PIXFUSE_UNROLLED
    for (std::size_t k = 0; k < count; ++k) whole[k] = saturated<To, From>(vectors[k]);
    return low_bits<To, From>(whole);
}

}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
