#include <cmath>
#include <numbers>

#include "ir/node.hpp"
#include "ir/shared/polynomials.hpp"
#include "support/backend_test.hpp"

// A level of Farneback's pyramid, with blurs that only a frame of many megapixels would get from it.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(ShrunkFrames);

TEST_P(ShrunkFrames, AreBlurredAndResized) {
    const Stream cpu(Device::cpu());
    for (const auto& [size, small, radius] : {std::tuple{Size{1100, 9}, Size{700, 4}, 1},
                                              {Size{1100, 9}, Size{13, 2}, 150},
                                              {Size{90, 5}, Size{3, 1}, 300},
                                              {Size{7, 5}, Size{7, 5}, 2}}) {
        const std::array frames{random_image(size, Depth::u8, 1), random_image(size, Depth::u8, 2)};
        ir::Bell bell{radius, 2.0F / static_cast<float>(radius * radius), 1};
        const auto weight = [&](int offset) { return std::exp2(Real{-1} * offset * offset * bell.halvings); };
        Real sum = 0;
        for (int offset = -radius; offset <= radius; ++offset) sum += weight(offset);
        bell.peak = static_cast<float>(1 / sum);
        const std::array<ir::ResultShape, 2> shapes{{{small, Depth::f32}, {small, Depth::f32}}};
        const std::vector<Expr> shrunk =
            ir::primitive(ir::Op::shrink_frames, std::array<Expr, 2>{upload_view(frames[0], 3), frames[1]},
                          shapes, {}, ir::Payload::of(bell));
        std::array<Mat, 2> results;
        eval({{results[0], shrunk[0]}, {results[1], shrunk[1]}}, stream());
        for (const int i : {0, 1}) {
            const int side = 2 * radius + 1;
            const double sigma = radius / std::sqrt(4 * std::numbers::ln2);
            const Expr expected =
                resize(gaussian_blur(convert(frames[i], Depth::f64), {side, side}, sigma), small);
            EXPECT_LT(fetch(norm_diff(convert(get(results[i]), Depth::f64), expected, Norm::inf), cpu)[0],
                      2e-3)
                << radius;
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
