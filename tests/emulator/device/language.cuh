#pragma once

#include "emulator/thread.hpp"

// As much of CUDA C++ as the kernels use, for Clang to compile them for the host. Like them it includes no
// system header, which would take most of the time.

#define __CUDACC__
#define __CUDACC_RTC__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDA_ARCH__ 900
// AddressSanitizer guards a function's statics only if the function is the file's own.
#define __forceinline__ __attribute__((internal_linkage)) inline
#define __noinline__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one after another.
#define __shared__ static
#define __isGlobal(pointer) true
#define __cvta_generic_to_global(pointer) reinterpret_cast<unsigned long long>(pointer)
#define __cvta_global_to_generic(address) reinterpret_cast<void*>(address)
// A shared address has 32 bits, so here it counts from another static.
#define __cvta_generic_to_shared(pointer) \
    static_cast<unsigned>(__cvta_generic_to_global(pointer) - __cvta_generic_to_global(&running))
#define __cvta_shared_to_generic(address) \
    __cvta_global_to_generic(__cvta_generic_to_global(&running) + static_cast<int>(address))
#define memcpy __builtin_memcpy

static const emulator::Thread* running;
#define threadIdx (::running->thread)
#define blockIdx (::running->block)
#define blockDim (::running->threads)
#define gridDim (::running->blocks)

struct __align__(8) int2 {
    int x, y;
};
struct __align__(8) uint2 {
    unsigned x, y;
};
struct __align__(16) uint4 {
    unsigned x, y, z, w;
};
inline int2 make_int2(int x, int y) {
    return {x, y};
}

template <class T>
T __ldca(const T* source) {
    return *source;
}

// Numbers.

#define EMULATOR_UNARY(name)           \
    inline float name(float x) {       \
        return __builtin_##name##f(x); \
    }                                  \
    inline double name(double x) {     \
        return __builtin_##name(x);    \
    }
#define EMULATOR_BINARY(name)                \
    inline float name(float x, float y) {    \
        return __builtin_##name##f(x, y);    \
    }                                        \
    inline double name(double x, double y) { \
        return __builtin_##name(x, y);       \
    }
EMULATOR_UNARY(atan)
EMULATOR_UNARY(cos)
EMULATOR_UNARY(exp)
EMULATOR_UNARY(fabs)
EMULATOR_UNARY(floor)
EMULATOR_UNARY(log)
EMULATOR_UNARY(rint)
EMULATOR_UNARY(sin)
EMULATOR_UNARY(sqrt)
EMULATOR_BINARY(copysign)
EMULATOR_BINARY(fmod)
EMULATOR_BINARY(pow)
inline float fma(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}
inline double fma(double a, double b, double c) {
    return __builtin_fma(a, b, c);
}
inline int abs(int x) {
    return x < 0 ? static_cast<int>(0U - x) : x;
}

template <class T>
T sinpi(T x) {
    return static_cast<T>(__builtin_sinl(x * 3.14159265358979323846264L));
}

// A NaN loses to a number, and -0 is below +0.
#define EMULATOR_REAL_ORDER(T)                                              \
    inline T min(T a, T b) {                                                \
        return b != b || a < b || (a == b && __builtin_signbit(a)) ? a : b; \
    }                                                                       \
    inline T max(T a, T b) {                                                \
        return b != b || a > b || (a == b && __builtin_signbit(b)) ? a : b; \
    }                                                                       \
    inline T fmin(T a, T b) {                                               \
        return min(a, b);                                                   \
    }                                                                       \
    inline T fmax(T a, T b) {                                               \
        return max(a, b);                                                   \
    }
#define EMULATOR_WHOLE_ORDER(T, A, B)                         \
    inline T min(A a, B b) {                                  \
        return static_cast<T>(a) < static_cast<T>(b) ? a : b; \
    }                                                         \
    inline T max(A a, B b) {                                  \
        return static_cast<T>(a) > static_cast<T>(b) ? a : b; \
    }
EMULATOR_REAL_ORDER(float)
EMULATOR_REAL_ORDER(double)
EMULATOR_WHOLE_ORDER(int, int, int)
EMULATOR_WHOLE_ORDER(unsigned, unsigned, unsigned)
EMULATOR_WHOLE_ORDER(unsigned, unsigned, int)
EMULATOR_WHOLE_ORDER(unsigned, int, unsigned)
EMULATOR_WHOLE_ORDER(long long, long long, long long)
EMULATOR_WHOLE_ORDER(unsigned long long, unsigned long long, unsigned long long)

inline int __double2int_rn(double x) {
    return x != x ? 0 : static_cast<int>(rint(min(max(x, -0x1p31), 0x1p31 - 1)));
}
inline int __float2int_rn(float x) {
    return __double2int_rn(x);
}

/// Rounded towards minus infinity. The error of the nearest sum is found as Knuth does.
inline float __fadd_rd(float a, float b) {
    const float sum = a + b;
    const float error = (a - (sum - (sum - a))) + (b - (sum - a));
    return error < 0 ? __builtin_nextafterf(sum, -__builtin_inff()) : sum;
}

// Bits.

#define __uint_as_float(x) __builtin_bit_cast(float, static_cast<unsigned>(x))
#define __int_as_float(x) __uint_as_float(x)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, static_cast<float>(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, static_cast<long long>(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, static_cast<double>(x))
#define __double2loint(x) static_cast<int>(__double_as_longlong(x))
#define __double2hiint(x) static_cast<int>(__double_as_longlong(x) >> 32)
#define __ffs __builtin_ffs
#define __clz __builtin_clz
#define __popc __builtin_popcount

inline unsigned __brev(unsigned word) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed = reversed << 1 | (word >> bit & 1);
    return reversed;
}

inline unsigned long long joined(unsigned low, unsigned high) {
    return static_cast<unsigned long long>(high) << 32 | low;
}
inline double __hiloint2double(unsigned high, unsigned low) {
    return __longlong_as_double(joined(low, high));
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned count) {
    return joined(low, high) >> count % 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned count) {
    return joined(low, high) >> min(count, 32);
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned count) {
    return joined(low, high) << min(count, 32) >> 32;
}
inline unsigned __sad(int a, int b, unsigned sum) {
    return sum + (a > b ? 0U + a - b : 0U + b - a);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned which) {
    const unsigned long long bytes = joined(low, high);
    return (bytes >> 8 * (which & 7) & 0xFF) | (bytes >> 8 * (which >> 4 & 7) & 0xFF) << 8 |
           (bytes >> 8 * (which >> 8 & 7) & 0xFF) << 16 | (bytes >> 8 * (which >> 12 & 7) & 0xFF) << 24;
}

// A word as several narrow integers.
#define EMULATOR_PACKED(name, T, value)                        \
    inline unsigned name(unsigned first, unsigned second) {    \
        constexpr int bits = 8 * sizeof(T);                    \
        unsigned word = 0;                                     \
        for (int shift = 0; shift < 32; shift += bits) {       \
            const int a = static_cast<T>(first >> shift);      \
            const int b = static_cast<T>(second >> shift);     \
            word |= ((value) & (~0U >> (32 - bits))) << shift; \
        }                                                      \
        return word;                                           \
    }
#define EMULATOR_PACKED_ORDER(suffix, T)                 \
    EMULATOR_PACKED(__vmin##suffix, T, min(a, b))        \
    EMULATOR_PACKED(__vmax##suffix, T, max(a, b))        \
    EMULATOR_PACKED(__vcmplt##suffix, T, a < b ? -1 : 0) \
    EMULATOR_PACKED(__vcmple##suffix, T, a <= b ? -1 : 0)
EMULATOR_PACKED_ORDER(u4, unsigned char)
EMULATOR_PACKED_ORDER(s4, signed char)
EMULATOR_PACKED_ORDER(u2, unsigned short)
EMULATOR_PACKED_ORDER(s2, short)
EMULATOR_PACKED(__vcmpeq4, unsigned char, a == b ? -1 : 0)
EMULATOR_PACKED(__vabsdiffu4, unsigned char, abs(a - b))
EMULATOR_PACKED(__vaddus4, unsigned char, min(a + b, 255))
EMULATOR_PACKED(__vsubus4, unsigned char, max(a - b, 0))
EMULATOR_PACKED(__vaddss4, signed char, min(max(a + b, -128), 127))
EMULATOR_PACKED(__vsubss4, signed char, min(max(a - b, -128), 127))

// Threads. Only one runs at a time, so every access is atomic and in order.

template <class T, class U>
T atomicExch(T* place, U value) {
    const T old = *place;
    *place = value;
    return old;
}
template <class T, class U>
T atomicAdd(T* place, U value) {
    return atomicExch(place, *place + value);
}
template <class T>
T atomicMax(T* place, T value) {
    return atomicExch(place, max(*place, value));
}
template <class T>
T atomicMin(T* place, T value) {
    return atomicExch(place, min(*place, value));
}
inline unsigned atomicOr(unsigned* place, unsigned bits) {
    return atomicExch(place, *place | bits);
}
inline int atomicCAS(int* place, int expected, int value) {
    return atomicExch(place, *place == expected ? value : *place);
}
inline unsigned atomicInc(unsigned* place, unsigned last) {
    return atomicExch(place, *place >= last ? 0 : *place + 1);
}
inline void __threadfence() {}

inline void __syncthreads() {
    running->meet(emulator::Meeting::block, 0);
}
inline int __syncthreads_or(bool holds) {
    __shared__ bool any;
    __syncthreads();
    any = false;
    __syncthreads();
    any |= holds;
    __syncthreads();
    return any;
}
inline void __syncwarp() {
    running->meet(emulator::Meeting::warp, 0);
}

/// Every lane's value. The kernels name only whole warps.
template <class T>
const emulator::Lanes& values_of_warp(unsigned members, T value) {
    if (members != ~0U) __builtin_trap();
    unsigned long long bits = 0;
    memcpy(&bits, &value, sizeof(T));
    return running->meet(emulator::Meeting::warp, bits);
}

template <class T>
T __shfl_sync(unsigned members, T value, unsigned lane) {
    memcpy(&value, &values_of_warp(members, value).value[lane % 32], sizeof(T));
    return value;
}
template <class T>
T __shfl_up_sync(unsigned members, T value, unsigned distance) {
    const unsigned lane = threadIdx.x % 32;
    return __shfl_sync(members, value, lane >= distance ? lane - distance : lane);
}
template <class T>
T __shfl_down_sync(unsigned members, T value, unsigned distance) {
    const unsigned lane = threadIdx.x % 32;
    return __shfl_sync(members, value, lane + distance < 32 ? lane + distance : lane);
}
template <class T>
T __shfl_xor_sync(unsigned members, T value, unsigned bits) {
    return __shfl_sync(members, value, threadIdx.x ^ bits);
}

inline int __reduce_min_sync(unsigned members, int value) {
    for (const unsigned long long bits : values_of_warp(members, value).value)
        value = min(value, static_cast<int>(bits));
    return value;
}

inline unsigned lanes_with(const emulator::Lanes& lanes, unsigned long long value) {
    unsigned found = 0;
    for (int lane = 0; lane < 32; ++lane) found |= (lanes.value[lane] == value ? 1U : 0U) << lane;
    return found & lanes.present;
}
inline unsigned __ballot_sync(unsigned members, bool holds) {
    return lanes_with(values_of_warp(members, holds), 1);
}
inline bool __all_sync(unsigned members, bool holds) {
    return __ballot_sync(members, !holds) == 0;
}
inline unsigned __match_any_sync(unsigned members, unsigned long long value) {
    return lanes_with(values_of_warp(members, value), value);
}
inline void __match_all_sync(unsigned members, unsigned long long value, int* all_match) {
    const emulator::Lanes& lanes = values_of_warp(members, value);
    *all_match = lanes_with(lanes, value) == lanes.present;
}

/// The lanes that come to the same call.
__attribute__((noinline)) inline unsigned __activemask() {
    const auto call = reinterpret_cast<unsigned long long>(__builtin_return_address(0));
    return lanes_with(running->meet(emulator::Meeting::whoever_comes, call), call);
}
