// Corrects a 16-bit sensor's dark level and uneven gain in one pass. A dead pixel, of gain 0, becomes 0.
#include <cmath>
#include <cstdio>
#include <pixfuse/pixfuse.hpp>

namespace pf = pixfuse;

int main() try {
    // What the sensor records of an even scene of 20000, with dark corners and one dead pixel.
    const pf::Size size{640, 480};
    pf::Mat raw(size, pf::Depth::u16);
    pf::Mat dark(size, pf::Depth::u16);
    pf::Mat gain(size, pf::Depth::f32);
    for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x) {
            const float response =
                x == 100 && y == 100 ? 0 : 1 - static_cast<float>(std::hypot(x - 320, y - 240)) / 1000;
            gain.row<float>(y)[x] = response;
            dark.row<std::uint16_t>(y)[x] = 300 + (7 * x + 13 * y) % 50;
            raw.row<std::uint16_t>(y)[x] = dark.row<std::uint16_t>(y)[x] + std::lround(20000 * response);
        }
    }

    const pf::Stream stream;
    const pf::Expr corrected = pf::divide(raw - dark, gain, 1, pf::Depth::u16);
    pf::Mat image;
    pf::Mat statistics;
    const pf::Extrema range = pf::min_max(corrected, gain > 0);
    pf::eval({{image, corrected},
              {statistics, pf::merge({range.min, range.max, pf::count_non_zero(corrected == 0)})}},
             stream);

    const pf::Scalar found = pf::fetch(statistics, stream);
    std::printf("corrected: %.0f to %.0f; dead pixels: %.0f\n", found[0], found[1], found[2]);
    return 0;
} catch (const pf::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
