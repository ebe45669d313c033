#pragma once

// The instructions that have no intrinsic, or none in every NVRTC. No other file has `asm`, so the tests can
// run device code on a CPU by replacing this one.
namespace pixfuse::cuda {

/// Waits for the kernel before this one. It must come before any access to global memory: on sm_90 and
/// later a kernel is scheduled while the last one still runs.
__forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Starts to bring the bytes into the cache.
__forceinline__ void prefetch_bytes(const void* address) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

/// What the word's writer did before a fence is seen by all that follows.
__forceinline__ unsigned read_acquiring(const unsigned* place) {
    unsigned word;
    asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(word) : "l"(place) : "memory");
    return word;
}

/// As __threadfence(), but such fences have no order among themselves.
__forceinline__ void light_fence() {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}

/// Changes nothing, but the compiler can't see that.
__forceinline__ void hide_origin(unsigned& word) {
    asm volatile("" : "+r"(word));
}

__forceinline__ unsigned short nearest_half(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}

__forceinline__ unsigned short nearest_half(double x) {
    unsigned short bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
    return bits;
}

__forceinline__ float widen_half(int bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(static_cast<unsigned short>(bits)));
    return x;
}

/// The conversion saturates, and NaN becomes 0.
__forceinline__ int nearest_byte(float x) {
    int whole;
    asm("cvt.rni.sat.u8.f32 %0, %1;" : "=r"(whole) : "f"(x));
    return whole;
}

/// Four of those, the first in the lowest byte.
__forceinline__ unsigned nearest_bytes(float a, float b, float c, float d) {
    unsigned word;
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;"
        : "=r"(word)
        : "r"(__float2int_rn(d)), "r"(__float2int_rn(c)));
    asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;"
        : "+r"(word)
        : "r"(__float2int_rn(b)), "r"(__float2int_rn(a)));
    return word;
}

/// `base + count * size`. The compiler would share no part of such sums, and take three times as long.
__forceinline__ unsigned long long offset_by(unsigned long long base, unsigned count, unsigned size) {
    asm("mad.wide.u32 %0, %1, %2, %0;" : "+l"(base) : "r"(count), "r"(size));
    return base;
}

/// As a cast, but always from all 32 bits.
__forceinline__ float nearest_float(int whole) {
    float x;
    asm("cvt.rn.f32.s32 %0, %1;" : "=f"(x) : "r"(whole));
    return x;
}

// These two round as sqrt(x) and 1 / x do, for x of 2^-100 to 2^125. They spare the test for any other.

template <bool or_zero = false>
__forceinline__ float root_of_ordinary(float x) {
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(or_zero ? fmax(x, 0x1p-100F) : x));
    const float root = x * inverse;
    return fma(fma(-root, root, x), inverse * 0.5F, root);
}

__forceinline__ float reciprocal_of_ordinary(float x) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
    return fma(inverse, fma(-x, inverse, 1.0F), inverse);
}

/// Of a normal number above 0. The error grows with the logarithm: from 1e-3 to 1e3 it is a few ulp.
__forceinline__ float cube_root_of_ordinary(float x) {
    asm("lg2.approx.ftz.f32 %0, %0; mul.rn.f32 %0, %0, %1; ex2.approx.ftz.f32 %0, %0;"
        : "+f"(x)
        : "f"(1.0F / 3));
    return x;
}

__forceinline__ int add_saturated(int a, int b) {
    asm("add.sat.s32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

__forceinline__ int subtract_saturated(int a, int b) {
    asm("sub.sat.s32 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

/// `count`, less 1 if the number of those two halves is below `bound`. From C++ it takes twice as long.
__forceinline__ unsigned minus_if_below(unsigned count, unsigned low, unsigned high,
                                        unsigned long long bound) {
    asm("{.reg .u32 rest; sub.cc.u32 rest, %1, %3; subc.cc.u32 rest, %2, %4; subc.u32 %0, %0, 0;}"
        : "+r"(count)
        : "r"(low), "r"(high), "r"(static_cast<unsigned>(bound)), "r"(static_cast<unsigned>(bound >> 32)));
    return count;
}

/// Fills each byte with the top bit of the byte that its nibble in `which` names. The second source stays 0:
/// with a variable there, NVRTC 13.0 drops the first one where only the low byte of the result is used.
__forceinline__ unsigned spread_signs(unsigned word, unsigned which = 0x3210) {
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "r"(which | 0x8888));
    return word;
}

/// The lanes of a whole warp whose word has that bit as this lane's has it. From C++ it takes twice as long.
__forceinline__ unsigned lanes_that_agree(unsigned word, unsigned bit) {
    unsigned lanes;
    asm volatile(
        "{.reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0;}"
        : "=r"(lanes)
        : "r"(word), "r"(bit));
    return lanes;
}

/// `sum` plus the products of four pairs of bytes.
template <bool with_signs>
__forceinline__ unsigned dot_bytes(unsigned a, unsigned b, unsigned sum) {
    if (with_signs) asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    if (!with_signs) asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

/// `sum` plus `factor` times that byte of the word.
template <signed char factor>
__forceinline__ unsigned plus_byte(unsigned sum, unsigned word, int byte) {
    asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"((factor & 0xFFU) << 8 * byte));
    return sum;
}

}  // namespace pixfuse::cuda
