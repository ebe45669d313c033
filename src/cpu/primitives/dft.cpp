#include <algorithm>
#include <bit>
#include <complex>
#include <kissfft.hh>
#include <list>
#include <mutex>
#include <numbers>

#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {
namespace {

using detail::View;
using Complex = std::complex<double>;  // For 32F too: KISS FFT's float twiddles lose several bits.

/// A forward transform of one length, which any number of threads may share.
///
/// KISS FFT takes time in the square of any prime factor above 5, so such lengths become a convolution with
/// a chirp (Bluestein's algorithm), which it can do at a power of two.
class Plan {
public:
    explicit Plan(std::size_t n)
        : length(n), padded_(is_smooth(n) ? n : std::bit_ceil(2 * n - 1)), fft_(padded_, false) {
        if (padded_ == length) return;
        std::vector<Complex> response(padded_);
        for (std::size_t k = 0; k < n; ++k) {
            chirp_.push_back(std::polar(
                1.0, -std::numbers::pi * static_cast<double>(k * k % (2 * n)) / static_cast<double>(n)));
            response[k] = response[(padded_ - k) % padded_] =
                std::conj(chirp_[k]) / static_cast<double>(padded_);
        }
        chirp_spectrum_.resize(padded_);
        fft_.transform(response.data(), chirp_spectrum_.data());
    }

    std::size_t bytes() const { return (2 * padded_ + length) * sizeof(Complex); }

    /// Transforms `line` where it is. The inverse is the conjugate of the conjugate's transform.
    void run(Complex* line, bool inverse, std::vector<Complex>& scratch) const {
        scratch.resize(2 * padded_);
        Complex* in = scratch.data();
        Complex* out = in + padded_;
        const auto turn = [inverse](Complex z) { return inverse ? std::conj(z) : z; };
        if (chirp_.empty()) {
            std::transform(line, line + length, in, turn);
            fft_.transform(in, out);
            std::transform(out, out + length, line, turn);
            return;
        }
        for (std::size_t k = 0; k < padded_; ++k) in[k] = k < length ? turn(line[k]) * chirp_[k] : 0;
        fft_.transform(in, out);
        for (std::size_t k = 0; k < padded_; ++k) in[k] = std::conj(out[k] * chirp_spectrum_[k]);
        fft_.transform(in, out);
        for (std::size_t k = 0; k < length; ++k) line[k] = turn(std::conj(out[k]) * chirp_[k]);
    }

    const std::size_t length;

private:
    static bool is_smooth(std::size_t n) {
        for (const std::size_t factor : {2, 3, 5}) {
            while (n % factor == 0) n /= factor;
        }
        return n == 1;
    }

    std::size_t padded_;
    kissfft<double> fft_;
    std::vector<Complex> chirp_;
    std::vector<Complex> chirp_spectrum_;
};

std::shared_ptr<const Plan> plan_for(std::size_t length) {
    constexpr std::size_t max_plans = 32;
    constexpr std::size_t max_plan_bytes = 8 << 20;
    static std::mutex& mutex = *new std::mutex;
    static auto& recent = *new std::list<std::shared_ptr<const Plan>>;
    std::unique_lock lock(mutex);
    const auto cached =
        std::find_if(recent.begin(), recent.end(), [&](const auto& plan) { return plan->length == length; });
    if (cached != recent.end()) {
        recent.splice(recent.begin(), recent, cached);
        return recent.front();
    }
    lock.unlock();
    auto plan = std::make_shared<const Plan>(length);
    lock.lock();
    if (plan->bytes() <= max_plan_bytes) recent.push_front(plan);
    if (recent.size() > max_plans) recent.pop_back();
    return plan;
}

constexpr std::size_t cost_in_bytes_per_byte = 16;

/// A real result comes from a half spectrum; a real source leaves one.
template <class Real>
void transform_rows(const View& source, const View& target, bool inverse) {
    const bool to_real = target.type.channels == 1;
    const std::size_t width = (to_real ? target : source).size.width;
    const auto plan = plan_for(width);
    detail::parallel_for(
        source.size.height, cost_in_bytes_per_byte * target.bytes(),
        [&](std::int64_t first, std::int64_t last) {
            std::vector<Complex> line(width);
            std::vector<Complex> scratch;
            for (std::int64_t y = first; y < last; ++y) {
                if (source.type.channels == 1) {
                    std::copy_n(source.row<Real>(y), width, line.begin());
                } else {
                    std::copy_n(source.row<std::complex<Real>>(y), source.size.width, line.begin());
                    for (std::size_t x = source.size.width; x < width; ++x)
                        line[x] = std::conj(line[width - x]);
                }
                plan->run(line.data(), inverse, scratch);
                if (to_real) {
                    std::transform(line.begin(), line.end(), target.row<Real>(y),
                                   [](Complex z) { return static_cast<Real>(z.real()); });
                } else {
                    std::copy_n(line.begin(), target.size.width, target.row<std::complex<Real>>(y));
                }
            }
        });
}

/// Takes a cache line's worth of columns at a time. The two views may be the same.
template <class Real>
void transform_columns(const View& source, const View& target, bool inverse) {
    constexpr std::int64_t strip = 64 / sizeof(std::complex<Real>);
    const std::int64_t width = source.size.width;
    const std::int64_t height = source.size.height;
    const auto plan = plan_for(height);
    detail::parallel_for(detail::divide_up(width, strip), cost_in_bytes_per_byte * source.bytes(),
                         [&](std::int64_t first, std::int64_t last) {
                             std::vector<Complex> lines(std::min(strip, width) * height);
                             std::vector<Complex> scratch;
                             for (std::int64_t left = first * strip; left < last * strip; left += strip) {
                                 const std::int64_t count = std::min(strip, width - left);
                                 for (std::int64_t y = 0; y < height; ++y) {
                                     for (std::int64_t x = 0; x < count; ++x)
                                         lines[x * height + y] = source.row<std::complex<Real>>(y)[left + x];
                                 }
                                 for (std::int64_t x = 0; x < count; ++x)
                                     plan->run(&lines[x * height], inverse, scratch);
                                 for (std::int64_t y = 0; y < height; ++y) {
                                     for (std::int64_t x = 0; x < count; ++x)
                                         target.row<std::complex<Real>>(y)[left + x] = lines[x * height + y];
                                 }
                             }
                         });
}

template <class Real>
void transform(const View& source, const View& target, ir::Transform how) {
    const bool columns = !how.by_rows && source.size.height > 1;
    if (source.size.width == 1) return transform_columns<Real>(source, target, how.inverse);
    if (columns && target.type.channels == 1) transform_columns<Real>(source, source, how.inverse);
    transform_rows<Real>(source, target, how.inverse);
    if (columns && target.type.channels == 2) transform_columns<Real>(target, target, how.inverse);
}

}  // namespace

void dft(const detail::PrimitiveCall& call) {
    const auto how = call.payload.as<ir::Transform>();
    if (call.out.type.depth == Depth::f32) return transform<float>(call.in[0], call.out, how);
    transform<double>(call.in[0], call.out, how);
}

}  // namespace pixfuse::cpu
