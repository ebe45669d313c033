// Counts and boxes the cells on a microscope's 16-bit slide. Only the table at the end leaves the device.
#include <array>
#include <iostream>
#include <pixfuse/pixfuse.hpp>

namespace pf = pixfuse;

namespace {

constexpr pf::Size size{1024, 768};
constexpr int most_cells = 1000;

/// The lamp is three times as bright in the middle as in the corners.
pf::Expr lamp() {
    const auto [x, y] = pf::coordinates(size);
    return 30000 - (pf::sqr(x - 512) + pf::sqr(y - 384)) * 0.05;
}

/// Square cells on a dim ground, and specks of one pixel. A cell in a corner is darker than the ground in the
/// middle.
pf::Expr slide() {
    const auto [x, y] = pf::coordinates(size);
    pf::Expr is_bright = (pf::modulo(x, 97) == 0) & (pf::modulo(y, 89) == 0);
    for (const auto& [left, top, side] : {std::array{10, 10, 60}, {500, 300, 90}, {900, 650, 100}})
        is_bright |= (x >= left) & (x < left + side) & (y >= top) & (y < top + side);
    return pf::convert(pf::select(is_bright, lamp() * 0.9, lamp() * 0.45) + pf::modulo(x * 7 + y * 13, 200),
                       pf::Depth::u16);
}

}  // namespace

int main() try {
    const pf::Stream stream;
    const pf::Mat raw = pf::eval(slide(), stream);
    const pf::Mat flat = pf::eval(pf::convert(lamp(), pf::Depth::u16), stream);

    const pf::Expr even = pf::divide(raw, flat, pf::Depth::f32);
    const pf::Expr low = pf::percentile(even, 1);
    const pf::Expr stretched =
        pf::convert((even - low) * (65535 / (pf::percentile(even, 99) - low)), pf::Depth::u16);
    const pf::Expr cells =
        pf::morphology(stretched > pf::otsu_level(stretched), pf::Morphology::open, pf::Matrix::ones({3, 3}));
    const pf::Regions regions = pf::measure_regions(pf::connected_components(cells).labels, most_cells);
    const pf::Mat table = pf::download(pf::merge({regions.area, regions.box}), stream);

    int count = 0;
    for (; count < most_cells && table.row<int>(count)[0] > 0; ++count) {
        const int* cell = table.row<int>(count);
        std::cout << cell[0] << " pixels in " << cell[3] << 'x' << cell[4] << " at " << cell[1] << ", "
                  << cell[2] << '\n';
    }
    std::cout << "cells: " << count << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
