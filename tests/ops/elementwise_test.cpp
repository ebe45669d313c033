#include <cmath>

#include "support/backend_test.hpp"
#include "support/catalogue.hpp"

// Every operation of the catalogue, against its definition.
namespace pixfuse::test {
namespace {

/// An operand as the library gets it, and as the definition reads it.
struct Operand {
    Expr expr;
    Pixels values;
};

Operand image(const Mat& on_device, const Mat& host) {
    return {on_device, [host](int x, int y, int c) { return at(host, x, y, c % host.channels()); }};
}

Operand scalar(const Scalar& values) {
    return {values, [values](int, int, int c) { return values[c % values.channels()]; }};
}

class Elementwise : public OnDevice, public testing::WithParamInterface<std::tuple<Device, Operation>> {
protected:
    void SetUp() override { open(std::get<0>(GetParam())); }

    static const Operation& operation() { return std::get<1>(GetParam()); }

    static std::vector<Depth> depths() {
        std::vector<Depth> accepted;
        std::copy_if(all_depths.begin(), all_depths.end(), std::back_inserter(accepted),
                     [](Depth d) { return operation().accepts(d); });
        return accepted;
    }

    /// The working depth as docs/numerics.md gives it, or none where the result must be exact.
    static std::optional<Depth> working_depth(const Operand& a, const Operand& b, Depth result) {
        bool wide = result == Depth::s32 || result == Depth::f64;
        bool integers = !is_float(result);
        for (const Expr& x : {a.expr, b.expr}) {
            integers &= !is_float(x.depth());
            if (!x.is_scalar()) wide |= x.depth() == Depth::s32 || x.depth() == Depth::f64;
        }
        if (operation().kind > Operation::approximate || (operation().kind == Operation::exact && integers))
            return {};
        return wide ? Depth::f64 : Depth::f32;
    }

    /// Compares `actual` with the definition, or with `outside` where the host image `mask` is 0.
    static void verify(const Mat& actual, const Operand& a, const Operand& second,
                       std::optional<Depth> depth = {}, const Mat& mask = {}, const Pixels& outside = {}) {
        const Operand& b = operation().arity == 2 ? second : a;
        const Expr& model = a.expr.is_scalar() ? b.expr : a.expr;
        const Depth result =
            operation().kind == Operation::comparison ? Depth::u8 : depth.value_or(model.depth());
        const auto work = working_depth(a, b, result);
        const Pixels expected = [&](int x, int y, int c) {
            if (!mask.empty() && at(mask, x, y, c % mask.channels()) == 0) return outside(x, y, c);
            return operation().define({a.values(x, y, c), b.values(x, y, c), model.depth(), result, work});
        };
        Pixels tolerance;
        if (operation().kind == Operation::approximate)
            tolerance = [&](int x, int y, int c) { return 4 * ulp(*work, expected(x, y, c)); };
        EXPECT_TRUE(matches(actual, model.size(), {result, std::max(a.expr.channels(), b.expr.channels())},
                            expected, tolerance))
            << "from " << to_string(a.expr.type()) << (a.expr.is_scalar() ? " scalar " : " ")
            << a.values(0, 0, 0) << "... and " << to_string(b.expr.type())
            << (b.expr.is_scalar() ? " scalar " : " ") << b.values(0, 0, 0) << "...";
    }

    void check(const Operand& a, const Operand& b, std::optional<Depth> depth = {}) const {
        verify(get(operation().build(a.expr, b.expr, depth)), a, b, depth);
    }

    /// Shifts get counts near the widths from even seeds.
    static Mat input(Size size, Type type, unsigned seed) {
        if (operation().kind == Operation::shift && seed % 2 == 0)
            return random_image(size, type, seed, -2, 34);
        return hostile_image(size, type, seed);
    }

    Operand uploaded(const Mat& host) const { return image(upload(host), host); }
};

TEST_P(Elementwise, AllPairsOfExtremeValues) {
    for (const Depth depth : depths()) {
        const std::vector<Real> values = extremes(depth);
        const Size size{static_cast<int>(values.size()), static_cast<int>(values.size())};
        check(uploaded(make_image(size, depth, [&](int x, int, int) { return values[x]; })),
              uploaded(make_image(size, depth, [&](int, int y, int) { return values[y]; })));
    }
}

TEST_P(Elementwise, OddSizesAndChannelCounts) {
    for (const Depth depth : depths()) {
        for (const auto& [size, channels] :
             {std::pair{Size{1, 1}, 1}, {{1, 37}, 2}, {{113, 9}, 3}, {{67, 1}, 4}, {{5, 3}, 17}}) {
            check(uploaded(input(size, {depth, channels}, 1)), uploaded(input(size, {depth, channels}, 2)));
        }
    }
}

TEST_P(Elementwise, OffsetViewsWriteOnlyThemselves) {
    for (const Depth depth : depths()) {
        for (const auto& [size, channels] : {std::pair{Size{131, 5}, 1}, {{29, 4}, 3}}) {
            const Mat a = input(size, {depth, channels}, 3);
            const Mat b = input(size, {depth, channels}, 4);
            const Operand left = image(upload_view(a, 3), a);
            const Operand right = image(upload_view(b, 5), b);
            const Expr value = operation().build(left.expr, right.expr, {});
            const Mat whole = eval(fill({size.width + 10, size.height + 2}, value.type(), 9), stream());
            const Rect inner{7, 1, size.width, size.height};
            eval({{whole.view(inner), value}}, stream());
            verify(get(whole.view(inner)), left, right);
            eval({{whole.view(inner), fill(size, value.type(), 9)}}, stream());
            EXPECT_TRUE(matches(get(whole), whole.size(), whole.type(), [](int, int, int) { return 9; }));
        }
    }
}

TEST_P(Elementwise, InPlaceUnderAMask) {
    const Size size{77, 3};
    const Mat mask = random_mask(size, 5);
    for (const Depth depth : depths()) {
        // Each depth takes another channel count, so the operations cover all pairs between them.
        const auto channels =
            static_cast<int>(1 + (static_cast<std::size_t>(depth) + operation().name.size()) % 5);
        const Mat host = input(size, {depth, channels == 5 ? 11 : channels}, 5);
        Mat target = upload(host);
        const Operand a = image(target, host);
        const Operand b = uploaded(input(size, host.type(), 6));
        const Expr value = operation().build(a.expr, b.expr, {});
        const bool reused = value.type() == target.type();
        if (!reused) target = Mat();
        eval({{target, value, upload(mask)}}, stream());
        verify(
            get(target), a, b, {}, mask, reused ? a.values : [](int, int, int) -> Real { return 0; });
    }
}

TEST_P(Elementwise, ScalarsAndBroadcasts) {
    if (operation().arity == 1) return check(uploaded(input({9, 9}, {Depth::u8, max_channels}, 7)), {});
    const bool shifts = operation().kind == Operation::shift;
    const bool either_side = !shifts && operation().kind != Operation::selection;
    for (const Depth depth : depths()) {
        const Operand grey = uploaded(input({45, 3}, depth, 7));
        const Operand colour = uploaded(input({45, 3}, {depth, 3}, 9));
        const std::vector<double> reals{0,     3,     -10,   2.5,      0.1,         255,
                                        70000, -1e10, 1e300, HUGE_VAL, std::nan("")};
        for (const double value : shifts ? std::vector<double>{0, 1, 7, 8, 15, 16, 31, 32, 1000} : reals) {
            const bool is_pattern =
                value == std::floor(value) && std::fabs(value) <= highest(depth) - lowest(depth);
            if (operation().kind == Operation::bits && !is_float(depth) && !is_pattern) {
                EXPECT_REFUSED(operation().build(grey.expr, value, {}),
                               "is no bit pattern of " + to_string(depth));
                continue;
            }
            check(grey, scalar(value));
            if (either_side) check(scalar(value), grey);
        }
        const bool whole = shifts || operation().kind == Operation::bits;
        check(colour, scalar(whole ? Scalar{1, 9, 0} : Scalar{10, -20.5, 300}));
        check(colour, grey);
        // A scalar that only the device knows must count as the same number.
        const Mat held = make_image(Depth::f64, {shifts ? 3 : 2.5L});
        check(grey, {as_scalar(upload(held)), [held](int, int, int) { return at(held, 0, 0); }});
    }
}

TEST_P(Elementwise, ResultDepthsAndMixedOperands) {
    const bool compares = operation().kind == Operation::comparison;
    if (!operation().takes_depth && !compares) {
        EXPECT_EQ(operation().build(fill({2, 2}, Depth::s16, 1), 1, {}).depth(), Depth::s16);
        return;
    }
    const bool every_pair = operation().name == "convert" || operation().name == "add";
    for (std::size_t from = 0; from < all_depths.size(); ++from) {
        const Operand a = uploaded(input({131, 3}, all_depths[from], 1));
        for (std::size_t to = 0; to < all_depths.size(); ++to) {
            if (!every_pair && (from + to + operation().name.size()) % 4 != 0) continue;
            const Operand b =
                uploaded(input({131, 3}, all_depths[compares ? to : (from + to / 2) % all_depths.size()], 2));
            check(a, b, compares ? std::optional<Depth>() : all_depths[to]);
        }
    }
}

ON_EVERY_BACKEND(Comparisons);

// A packed mask is taken apart again, in whole groups and at a row's edges.
TEST_P(Comparisons, FeedLaterOperations) {
    const Size size{75, 3};
    for (const Depth depth : all_depths) {
        const Mat a = random_image(size, depth, 1);
        const Mat b = random_image(size, depth, 2);
        const Expr less = upload_view(a, 1) < upload(b);
        for (const Depth result : {Depth::u16, Depth::s32, Depth::f32}) {
            EXPECT_TRUE(matches(get(eval(convert(less, result), stream())), size, result,
                                [&](int x, int y, int) { return at(a, x, y) < at(b, x, y) ? 255 : 0; }))
                << to_string(depth);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, Elementwise, testing::Combine(backends(), testing::ValuesIn(catalogue())),
                         [](const auto& test) {
                             return backend_name(std::get<0>(test.param)) + "_" +
                                    std::get<1>(test.param).name;
                         });

}  // namespace
}  // namespace pixfuse::test
