#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/arithmetic.cpp"
#include <hwy/foreach_target.h>

#include "cpu/loops/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

/// `wrapped`, except where the sign of `overflow` is set: there the limit on a's side of zero.
HWY_INLINE Vector<std::int32_t> saturate_overflow(Vector<std::int32_t> a, Vector<std::int32_t> wrapped,
                                                  Vector<std::int32_t> overflow) {
    const auto limit = hn::Xor(hn::ShiftRight<31>(a), hn::Set(Tag<std::int32_t>(), INT32_MAX));
    return hn::IfVecThenElse(hn::ShiftRight<31>(overflow), limit, wrapped);
}

template <class T>
struct Arithmetic {
    using V = Vector<T>;

    static HWY_INLINE V add(V a, V b) {
        if constexpr (is_real<T>) {
            return hn::Add(a, b);
        } else if constexpr (sizeof(T) < 4) {
            return hn::SaturatedAdd(a, b);
        } else {
            const V sum = hn::Add(a, b);
            return saturate_overflow(a, sum, hn::AndNot(hn::Xor(a, b), hn::Xor(a, sum)));
        }
    }

    static HWY_INLINE V subtract(V a, V b) {
        if constexpr (is_real<T>) {
            return hn::Sub(a, b);
        } else if constexpr (sizeof(T) < 4) {
            return hn::SaturatedSub(a, b);
        } else {
            const V difference = hn::Sub(a, b);
            return saturate_overflow(a, difference, hn::And(hn::Xor(a, b), hn::Xor(a, difference)));
        }
    }

    static HWY_INLINE V absdiff(V a, V b) {
        if constexpr (is_real<T>) {
            return hn::Abs(hn::Sub(a, b));
        } else {
            return subtract(hn::Max(a, b), hn::Min(a, b));
        }
    }

    static HWY_INLINE V average(V a, V b) { return hn::AverageRound(a, b); }
    static HWY_INLINE V multiply(V a, V b) { return hn::Mul(a, b); }
    static HWY_INLINE V divide(V a, V b) { return hn::Div(a, b); }
    static HWY_INLINE V sqrt(V a) { return hn::Sqrt(a); }
    // The portable forms of these lose the sign of a zero.
    static HWY_INLINE V floor(V a) { return hn::CopySign(hn::Floor(a), a); }
    static HWY_INLINE V round(V a) { return hn::CopySign(hn::Round(a), a); }
    static HWY_INLINE V multiply_add(V a, V b, V c) { return hn::MulAdd(a, b, c); }

    /// The average of two averages is 1 too high where it and either of them were rounded up.
    static void average_of_four(const Tile& tile) {
        const Tag<T> d;
        const std::array in{operand<T>(tile, 0), operand<T>(tile, 1), operand<T>(tile, 2),
                            operand<T>(tile, 3)};
        T* out = result<T>(tile);
        for (std::size_t i = 0, count = elements(tile); i < count; i += hn::Lanes(d)) {
            const V a = hn::LoadU(d, in[0] + i), b = hn::LoadU(d, in[1] + i), c = hn::LoadU(d, in[2] + i),
                    e = hn::LoadU(d, in[3] + i);
            const V one = average(a, b), other = average(c, e);
            const V odd = hn::And(hn::Or(hn::Xor(a, b), hn::Xor(c, e)), hn::Xor(one, other));
            hn::StoreU(hn::Sub(average(one, other), hn::And(odd, hn::Set(d, 1))), d, out + i);
        }
    }

    static void fma(const Tile& tile) {
        if constexpr (has_fma) return map<T, multiply_add>(tile);
        for (std::size_t i = 0; i < elements(tile); ++i) {
            result<T>(tile)[i] =
                std::fma(operand<T>(tile, 0)[i], operand<T>(tile, 1)[i], operand<T>(tile, 2)[i]);
        }
    }

    static Loop choose(Op op) {
        switch (op) {
            case Op::add: return map<T, add>;
            case Op::subtract: return map<T, subtract>;
            case Op::absdiff: return map<T, absdiff>;
            case Op::min: return map<T, lesser<T>>;
            case Op::max: return map<T, greater<T>>;
            default: break;
        }
        if constexpr (std::is_unsigned_v<T>) {
            if (op == Op::average) return map<T, average>;
            if (op == Op::average_of_four) return average_of_four;
        }
        if constexpr (is_real<T>) {
            if (op == Op::multiply) return map<T, multiply>;
            if (op == Op::divide) return map<T, divide>;
            if (op == Op::sqrt) return map<T, sqrt>;
            if (op == Op::floor) return map<T, floor>;
            if (op == Op::round) return map<T, round>;
            if (op == Op::fma) return fma;
        }
        return nullptr;
    }
};

Loop choose_arithmetic(Op op, Depth depth) {
    return choose_for<Arithmetic>(depth, op);
}

void fill_ramp(int first, int step, std::span<std::int32_t> out) {
    const Tag<std::int32_t> d;
    const auto steps = hn::Mul(hn::Iota(d, 0), hn::Set(d, step));
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= out.size(); i += hn::Lanes(d))
        hn::StoreU(hn::Add(steps, hn::Set(d, first + static_cast<int>(i) * step)), d, &out[i]);
    for (; i < out.size(); ++i) out[i] = first + static_cast<int>(i) * step;
}

const char* name_target() {
    return hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_arithmetic);
HWY_EXPORT(fill_ramp);
HWY_EXPORT(name_target);

Loop arithmetic_loop(ir::Op op, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_arithmetic)(op, depth);
}

void ramp(int first, int step, std::span<std::int32_t> out) {
    HWY_DYNAMIC_DISPATCH(fill_ramp)(first, step, out);
}

const char* instruction_set() {
    return HWY_DYNAMIC_DISPATCH(name_target)();
}

}  // namespace pixfuse::cpu
#endif
