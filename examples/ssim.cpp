// The structural similarity of two images. Four blurs, the formula and the mean are one kernel.
#include <iostream>
#include <pixfuse/pixfuse.hpp>

#include "image_files/image_files.hpp"

namespace pf = pixfuse;

namespace {

/// One value for each channel of two 8-bit images.
pf::Expr ssim(const pf::Expr& first, const pf::Expr& second) {
    const auto blur = [](const pf::Expr& x) { return pf::gaussian_blur(x, {11, 11}, 1.5); };
    const pf::Expr a = pf::convert(first, pf::Depth::f32);
    const pf::Expr b = pf::convert(second, pf::Depth::f32);
    const pf::Expr mean_a = blur(a);
    const pf::Expr mean_b = blur(b);
    const pf::Expr product = mean_a * mean_b;
    const pf::Expr squares = mean_a * mean_a + mean_b * mean_b;
    const pf::Expr covariance = blur(a * b) - product;
    const pf::Expr variances = blur(a * a + b * b) - squares;
    constexpr double c1 = 6.5025;
    constexpr double c2 = 58.5225;
    return pf::mean((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2)));
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 3) throw std::runtime_error("usage: ssim A B, where both are PNG or JPEG files");
    const pf::Stream stream;
    const pf::Scalar similarity =
        pf::fetch(ssim(image_files::read(argv[1]), image_files::read(argv[2])), stream);
    std::cout << "ssim:";
    for (const double value : similarity.values()) std::cout << ' ' << value;
    std::cout << "\nlaunches: " << pf::counters().launches << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
