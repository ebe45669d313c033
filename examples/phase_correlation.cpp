// Finds the shift between two frames from the phase of their spectra. The host reads only the answer.
#include <cmath>
#include <cstdio>
#include <numbers>
#include <pixfuse/pixfuse.hpp>
#include <random>

namespace pf = pixfuse;

namespace {

/// Where b's content lies in a, modulo the size.
pf::Expr find_shift(const pf::Expr& a, const pf::Expr& b, const pf::Mat& window) {
    const auto spectrum = [&](const pf::Expr& frame) {
        return pf::real_dft(pf::multiply(frame, window, 1, pf::Depth::f32));
    };
    const pf::Expr cross = pf::multiply_spectra(spectrum(a), spectrum(b), pf::Conjugate::second);
    const pf::Expr phase = cross / pf::max(pf::magnitude(cross), 1e-12);
    return pf::min_max(pf::inverse_real_dft(phase, a.size().width)).max_location;
}

/// Fades the edges out, which would otherwise match each other at no shift.
pf::Mat hann_window(pf::Size size) {
    const auto fade = [](int i, int n) { return 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / (n - 1)); };
    pf::Mat window(size, pf::Depth::f32);
    for (int y = 0; y < size.height; ++y) {
        for (int x = 0; x < size.width; ++x)
            window.row<float>(y)[x] = static_cast<float>(fade(x, size.width) * fade(y, size.height));
    }
    return window;
}

}  // namespace

int main() try {
    pf::Mat scene({700, 520}, pf::Depth::u8);
    std::mt19937 random(1);
    for (std::int64_t i = 0; i < scene.size().area(); ++i) scene.row<std::uint8_t>(0)[i] = random() % 256;
    const pf::Mat first = scene.view({20, 20, 640, 480});
    const pf::Mat second = scene.view({20 + 37, 20 - 12, 640, 480});

    const pf::Scalar peak = pf::fetch(find_shift(first, second, hann_window(first.size())), pf::Stream());
    std::printf("shift: %.0f, %.0f\n", std::remainder(peak[0], first.width()),
                std::remainder(peak[1], first.height()));
    return 0;
} catch (const pf::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
