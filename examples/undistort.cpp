// Takes a lens's distortion out of a picture, and sharpens it by an unsharp mask.
#include <iostream>
#include <pixfuse/pixfuse.hpp>

#include "image_files/image_files.hpp"

namespace pf = pixfuse;

namespace {

/// The lens shows what lies at radius r at r * (1 + k * r * r), in half diagonals. No map is stored: the
/// formula is part of the kernel that samples.
pf::Expr undistort(const pf::Expr& picture, double k) {
    const double centre_x = (picture.size().width - 1) / 2.0;
    const double centre_y = (picture.size().height - 1) / 2.0;
    const auto [x, y] = pf::coordinates(picture.size());
    const pf::Expr dx = x - centre_x;
    const pf::Expr dy = y - centre_y;
    const pf::Expr growth =
        (dx * dx + dy * dy) * (k / std::max(centre_x * centre_x + centre_y * centre_y, 1.0));
    return pf::sample(picture, x + dx * growth, y + dy * growth, {.border = pf::Border::replicate});
}

pf::Expr sharpen(const pf::Expr& picture) {
    return pf::add_weighted(picture, 1.5, pf::gaussian_blur(picture, {7, 7}, 1.5), -0.5);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4)
        throw std::runtime_error("usage: undistort IN K OUT.png, where K is -0.1 or so for a barrel");
    const pf::Stream stream;
    image_files::write_png(
        argv[3], pf::download(sharpen(undistort(image_files::read(argv[1]), std::stod(argv[2]))), stream));
    std::cout << "launches: " << pf::counters().launches << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
