#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/loops/functions.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include <numbers>

#include "cpu/loops/lanes-inl.hpp"
#include "ir/shared/division.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

constexpr double radians_per_degree = std::numbers::pi / 180;

/// `Function::lanes` where `Function::covers`, else `Function::exact`. Each lane chooses for itself, so an
/// element's result does not depend on its neighbours.
template <class T, class Function, class Lane = typename Function::Lane>
HWY_NOINLINE void lane_by_lane(const T* first, const T* second, T* out) {
    const Tag<Lane> d;
    const auto a = load_as(d, first);
    const auto b = load_as(d, second);
    const auto covered = Function::covers(a, b);
    const auto harmless = hn::Set(d, 1);
    std::array<Lane, loop_granule / sizeof(Lane)> fast{};
    std::array<Lane, loop_granule / sizeof(Lane)> is_covered{};
    hn::StoreU(Function::lanes(hn::IfThenElse(covered, a, harmless), hn::IfThenElse(covered, b, harmless)), d,
               fast.data());
    hn::StoreU(hn::IfThenElseZero(covered, harmless), d, is_covered.data());
    for (std::size_t lane = 0; lane < hn::Lanes(d); ++lane)
        out[lane] =
            static_cast<T>(is_covered[lane] != 0 ? fast[lane] : Function::exact(first[lane], second[lane]));
}

/// A function of one or two operands. The inner loop calls nothing, so its constants stay in registers. It
/// takes several vectors, as each is one long chain of dependent instructions.
template <class T, class Function>
void with_fallback(const Tile& tile) {
    using Lane = typename Function::Lane;
    const Tag<Lane> d;
    const hn::Rebind<T, Tag<Lane>> stored;
    constexpr std::size_t vectors = unrolled<Lane>;
    const std::size_t step = vectors * hn::Lanes(d);
    const T* first = operand<T>(tile, 0);
    const T* second = operand<T>(tile, tile.in[1] != nullptr ? 1 : 0);
    T* out = result<T>(tile);
    for (std::size_t i = 0, count = elements(tile); i < count;) {
        for (; i < count; i += step) {
            prefetch(tile.in_ahead[0], first + i, step);
            prefetch(tile.in_ahead[1], second + i, step);
            prefetch(tile.out_ahead, out + i, step);
            Vector<Lane> a[vectors], b[vectors];
            auto covered = hn::FirstN(d, hn::Lanes(d));
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) {
                a[k] = load_as(d, first + i + k * hn::Lanes(d));
                b[k] = load_as(d, second + i + k * hn::Lanes(d));
                covered = hn::And(covered, Function::covers(a[k], b[k]));
            }
            if (HWY_UNLIKELY(!hn::AllTrue(d, covered))) break;
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) a[k] = Function::lanes(a[k], b[k]);
            PIXFUSE_UNROLLED
            for (std::size_t k = 0; k < vectors; ++k) {
                if constexpr (std::is_same_v<T, Lane>) {
                    hn::StoreU(a[k], d, out + i + k * hn::Lanes(d));
                } else {
                    hn::StoreU(hn::DemoteTo(stored, a[k]), stored, out + i + k * hn::Lanes(d));
                }
            }
        }
        for (const std::size_t end = std::min(i + step, count); i < end; i += hn::Lanes(d))
            lane_by_lane<T, Function>(first + i, second + i, out + i);
    }
}

/// For where Highway has no such function, or is not within 4 ulp.
template <class T, class Function>
void one_by_one(const Tile& tile) {
    const auto* second = operand<T>(tile, tile.in[1] != nullptr ? 1 : 0);
    for (std::size_t i = 0; i < elements(tile); ++i) {
        result<T>(tile)[i] = static_cast<T>(Function::exact(operand<T>(tile, 0)[i], second[i]));
    }
}

template <class T>
HWY_INLINE auto below(Vector<T> v, T bound) {
    return hn::Lt(hn::Abs(v), hn::Set(Tag<T>(), bound));
}

template <class T>
struct Exp {
    using Lane = T;
    using V = Vector<T>;
    static HWY_INLINE auto covers(V x, V /*unused*/) { return below<T>(x, sizeof(T) == 4 ? 87 : 700); }
    static HWY_INLINE V lanes(V x, V /*unused*/) { return hn::Exp(Tag<T>(), x); }
    static T exact(T x, T /*unused*/) { return std::exp(x); }
};

template <class T>
struct Log {
    using Lane = T;
    using V = Vector<T>;
    static HWY_INLINE auto covers(V x, V /*unused*/) {
        return hn::And(hn::Ge(x, hn::Set(Tag<T>(), std::numeric_limits<T>::min())),
                       hn::Le(x, hn::Set(Tag<T>(), std::numeric_limits<T>::max())));
    }
    static HWY_INLINE V lanes(V x, V /*unused*/) {
        return hn::impl::Log<Tag<T>, V, /*kAllowSubnormals=*/false>(Tag<T>(), x);
    }
    static T exact(T x, T /*unused*/) { return std::log(x); }
};

// The rest reach 32F's accuracy by working in 64F lanes.
using Doubles = Vector<double>;

struct Pow {
    using Lane = double;
    static HWY_INLINE auto covers(Doubles base, Doubles power) {
        return hn::And(hn::Gt(base, hn::Zero(Tag<double>())), hn::IsFinite(hn::Mul(base, power)));
    }
    static HWY_INLINE Doubles lanes(Doubles base, Doubles power) {
        const Tag<double> d;
        return hn::Exp(d, hn::Clamp(hn::Mul(power, hn::Log(d, base)), hn::Set(d, -200), hn::Set(d, 200)));
    }
    static double exact(double base, double power) { return std::pow(base, power); }
};

template <bool cosine>
struct Sinusoid {
    using Lane = double;
    static HWY_INLINE auto covers(Doubles x, Doubles /*unused*/) { return below<double>(x, 30000); }
    static HWY_INLINE Doubles lanes(Doubles x, Doubles /*unused*/) {
        return cosine ? hn::Cos(Tag<double>(), x) : hn::Sin(Tag<double>(), x);
    }
    static double exact(double x, double /*unused*/) { return cosine ? std::cos(x) : std::sin(x); }
};

/// Folds the angle into a quarter turn either side of 0 while it is still exact, in degrees.
template <bool cosine>
struct SinusoidOfDegrees {
    using Lane = double;
    static HWY_INLINE auto covers(Doubles x, Doubles /*unused*/) { return below<double>(x, 0x1p40); }
    static HWY_INLINE Doubles lanes(Doubles x, Doubles /*unused*/) {
        const Tag<double> d;
        const Doubles turns = hn::Round(hn::Mul(x, hn::Set(d, 1.0 / 360)));
        const Doubles angle = hn::NegMulAdd(turns, hn::Set(d, 360), x);
        const Doubles folded = cosine ? hn::Sub(hn::Set(d, 90), hn::Abs(angle))
                                      : hn::IfThenElse(below<double>(angle, 90), angle,
                                                       hn::Sub(hn::CopySign(hn::Set(d, 180), angle), angle));
        return hn::Sin(d, hn::Mul(folded, hn::Set(d, radians_per_degree)));
    }
    static double exact(double x, double /*unused*/) {
        const double angle = std::remainder(x, 360);
        if (cosine) return std::sin((90 - std::fabs(angle)) * radians_per_degree);
        return std::sin((std::fabs(angle) < 90 ? angle : std::copysign(180, angle) - angle) *
                        radians_per_degree);
    }
};

template <class T, T (*function)(T, T)>
struct Exactly {
    static T exact(T x, T y) { return function(x, y); }
};

template <class T>
HWY_INLINE Vector<T> hypot(Vector<T> x, Vector<T> y) {
    const Tag<T> d;
    constexpr T large = sizeof(T) == 4 ? 0x1p50 : 0x1p450;
    constexpr T scale = sizeof(T) == 4 ? 0x1p90 : 0x1p650;
    // Well within these bounds the scale below would be 1, and for a zero vector it makes no difference.
    const auto squares = hn::Add(hn::Mul(x, x), hn::Mul(y, y));
    const auto moderate = hn::And(hn::Gt(squares, hn::Set(d, 4 / (large * large))),
                                  hn::Lt(squares, hn::Set(d, large * large / 4)));
    if (HWY_LIKELY(hn::AllTrue(d, hn::Or(moderate, hn::Eq(hn::Or(x, y), hn::Zero(d))))))
        return hn::Sqrt(squares);
    const auto longer = hn::Max(hn::Abs(x), hn::Abs(y));
    const auto is_large = hn::Gt(longer, hn::Set(d, large));
    const auto is_small = hn::Lt(longer, hn::Set(d, 1 / large));
    const auto up = hn::Set(d, scale);
    const auto down = hn::Set(d, 1 / scale);
    const auto before = hn::IfThenElse(is_large, down, hn::IfThenElse(is_small, up, hn::Set(d, 1)));
    const auto after = hn::IfThenElse(is_large, up, hn::IfThenElse(is_small, down, hn::Set(d, 1)));
    x = hn::Mul(x, before);
    y = hn::Mul(y, before);
    return hn::Mul(hn::Sqrt(hn::Add(hn::Mul(x, x), hn::Mul(y, y))), after);
}

/// A float's bits are nearly linear in its logarithm, which gives the root's reciprocal to 4%. Two series in
/// what the cube of that misses do the rest, with no division.
HWY_INLINE Vector<float> cube_root(Vector<float> x) {
    const Tag<float> d;
    const hn::RebindToSigned<Tag<float>> integers;
    const auto of = [d](double value) { return hn::Set(d, static_cast<float>(value)); };
    const auto bits = hn::ConvertTo(d, hn::BitCast(integers, x));
    auto inverse = hn::BitCast(
        d, hn::ConvertTo(integers, hn::MulAdd(bits, of(-1 / 3.0), of(4 / 3.0 * 126.95 * 0x1p23))));
    auto miss = hn::NegMulAdd(hn::Mul(x, inverse), hn::Mul(inverse, inverse), of(1));
    inverse = hn::MulAdd(hn::Mul(inverse, miss), hn::MulAdd(miss, of(2 / 9.0), of(1 / 3.0)), inverse);
    const auto root = hn::Mul(hn::Mul(x, inverse), inverse);
    miss = hn::NegMulAdd(root, inverse, of(1));
    return hn::MulAdd(hn::Mul(root, miss), hn::MulAdd(miss, of(5 / 9.0), of(2 / 3.0)), root);
}

template <class T, bool degrees>
HWY_INLINE Vector<T> angle(Vector<T> x, Vector<T> y) {
    const Tag<T> d;
    constexpr T quarter = degrees ? 90 : std::numbers::pi / 2;
    const auto zero = hn::Zero(d);
    const auto across = hn::Abs(x);
    const auto up = hn::Abs(y);
    const auto steep = hn::Gt(up, across);
    const auto shorter = hn::IfThenElse(steep, across, up);
    const auto longer = hn::IfThenElse(steep, up, across);
    auto slope = hn::Div(shorter, longer);
    // 0 / 0 and infinity / infinity.
    slope = hn::IfThenElse(hn::Eq(across, up), hn::IfThenZeroElse(hn::Eq(up, zero), hn::Set(d, 1)), slope);
    auto turn = hn::impl::AtanImpl<T>().AtanPoly(d, slope);  // Atan would fold it again, with a division.
    if constexpr (degrees) {
        const auto per_radian = hn::Set(d, static_cast<T>(180 / std::numbers::pi));
        turn = hn::Mul(turn, per_radian);
        // A subnormal slope has lost bits that the angle in degrees needs.
        const auto faint = hn::And(below<T>(slope, std::numeric_limits<T>::min()), hn::Gt(shorter, zero));
        if (!hn::AllFalse(d, faint))
            turn = hn::IfThenElse(faint, hn::Mul(shorter, hn::Div(per_radian, longer)), turn);
    }
    turn = hn::IfThenElse(steep, hn::Sub(hn::Set(d, quarter), turn), turn);
    turn = hn::IfThenElse(hn::Lt(x, zero), hn::Sub(hn::Set(d, 2 * quarter), turn), turn);
    return hn::IfThenElse(hn::Lt(y, zero), hn::Sub(hn::Set(d, 4 * quarter), turn), turn);
}

template <class T, class Function>
Loop through_doubles() {
    if constexpr (std::is_same_v<T, float> && !is_portable) {
        return with_fallback<float, Function>;
    } else {
        return one_by_one<T, Function>;
    }
}

template <class T>
Loop choose_in(Op op) {
    switch (op) {
        case Op::exp: return with_fallback<T, Exp<T>>;
        case Op::log: return with_fallback<T, Log<T>>;
        case Op::floor_divide: return one_by_one<T, Exactly<T, ir::floored_quotient<T>>>;
        case Op::modulo: return one_by_one<T, Exactly<T, ir::floored_remainder<T>>>;
        case Op::hypot: return map<T, hypot<T>>;
        case Op::angle: return map<T, angle<T, false>, 1>;
        case Op::angle_degrees: return map<T, angle<T, true>, 1>;
        case Op::pow: return through_doubles<T, Pow>();
        case Op::sin: return through_doubles<T, Sinusoid<false>>();
        case Op::cos: return through_doubles<T, Sinusoid<true>>();
        case Op::sin_degrees: return through_doubles<T, SinusoidOfDegrees<false>>();
        case Op::cos_degrees: return through_doubles<T, SinusoidOfDegrees<true>>();
        default: return nullptr;
    }
}

Loop choose_function(Op op, Depth depth) {
    if (op == Op::cube_root) return map<float, cube_root>;
    return depth == Depth::f32 ? choose_in<float>(op) : choose_in<double>(op);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(choose_function);

Loop function_loop(ir::Op op, Depth depth) {
    return HWY_DYNAMIC_DISPATCH(choose_function)(op, depth);
}

}  // namespace pixfuse::cpu
#endif
