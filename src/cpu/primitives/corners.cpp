#include <algorithm>
#include <mutex>
#include <vector>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/loops/windows.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"
#include "ir/corner_search.hpp"

namespace pixfuse::cpu {
namespace {

/// Goes down an image, and keeps the last three rows of measure_arcs(). They are 0 where the circle leaves
/// it.
class StrengthRows {
public:
    StrengthRows(const detail::View& image, int threshold, int first)
        : image_(image),
          threshold_(threshold),
          step_(image.size.width + loop_granule),
          memory_((side + 3) * step_) {
        for (int y = first - radius; y < first + radius; ++y) fetch(y);
    }

    /// The rows come in order, from `first` on.
    void measure(int y) {
        fetch(y + radius);
        const auto [width, height] = image_.size;
        std::uint8_t* strengths = row(y);
        if (y < radius || y >= height - radius) return static_cast<void>(std::fill_n(strengths, width, 0));
        std::array<const std::byte*, ir::FastCircle::pixels + 1> cells{};
        for (int i = 0; i < ir::FastCircle::pixels; ++i)
            cells[i] = pixels(y + ir::FastCircle::dy(i)) + radius + ir::FastCircle::dx(i);
        cells.back() = pixels(y) + radius;
        measure_arcs(cells, threshold_, width - 2 * radius, reinterpret_cast<std::byte*>(strengths + radius));
        strengths[width - radius] = 0;
    }

    std::uint8_t* row(int y) { return reinterpret_cast<std::uint8_t*>(&memory_[(side + y % 3) * step_]); }

private:
    static constexpr int radius = ir::FastCircle::radius;
    static constexpr int side = 2 * radius + 1;

    std::byte* pixels(int y) { return &memory_[y % side * step_]; }

    /// A copy, as the loop reads past a row's end.
    void fetch(int y) {
        if (y >= 0 && y < image_.size.height) std::copy_n(image_.row(y), image_.size.width, pixels(y));
    }

    const detail::View& image_;
    int threshold_;
    std::size_t step_;
    std::vector<std::byte> memory_;
};

/// A bit for each of 64 strengths that is above its neighbours. What is no corner has the score 0, which a
/// corner of the score 0 does not beat.
std::uint64_t peaks_among(const std::uint8_t* above, const std::uint8_t* own, const std::uint8_t* below) {
    std::array<std::uint8_t, 64> peaks{};
    for (int x = 0; x < 64; ++x) {
        const auto greater = [](std::uint8_t a, std::uint8_t b) { return a > b ? a : b; };
        const auto of_three = [&](const std::uint8_t* row) {
            return greater(greater(row[x - 1], row[x]), row[x + 1]);
        };
        const std::uint8_t beside = greater(greater(own[x - 1], own[x + 1]), 1);
        peaks[x] = own[x] > greater(greater(of_three(above), of_three(below)), beside) ? 1 : 0;
    }
    return bits_of_bytes(peaks.data(), 64);
}

using CornerKeys = std::vector<unsigned long long>;

CornerKeys corners_within(const Rect& band, const detail::View& image, const detail::View& mask,
                          const ir::CornerSearch& search) {
    CornerKeys keys;
    StrengthRows strengths(image, search.threshold, band.y - 1);
    strengths.measure(band.y - 1);
    strengths.measure(band.y);
    for (int y = band.y; y < band.y + band.height; ++y) {
        strengths.measure(y + 1);
        const std::uint8_t* own = strengths.row(y);
        for (int start = band.x, end = band.x + band.width; start < end; start += 64) {
            std::uint64_t bits = bits_of_bytes(own + start, std::min(end - start, 64));
            if (bits != 0 && search.peaks_only != 0)
                bits &= peaks_among(strengths.row(y - 1) + start, own + start, strengths.row(y + 1) + start);
            for (; bits != 0; bits &= bits - 1) {
                const int x = start + std::countr_zero(bits);
                if (mask.data == nullptr || mask.row<std::uint8_t>(y)[x] != 0)
                    keys.push_back(ir::FastCorner{x, y, own[x] - 1}.key(image.size.width));
            }
        }
    }
    return keys;
}

/// In any order.
CornerKeys corners_of_level(const detail::View& image, const detail::View& mask,
                            const ir::CornerSearch& search) {
    constexpr int band_rows = 32;
    const Rect searched = search.searched(image.size);
    CornerKeys keys;
    std::mutex mutex;
    const auto search_bands = [&](int top, int bottom) {
        const CornerKeys own =
            corners_within({searched.x, searched.y + top, searched.width, bottom - top}, image, mask, search);
        const std::lock_guard lock(mutex);
        keys.insert(keys.end(), own.begin(), own.end());
    };
    if (searched.height > 0)
        detail::parallel_bands(searched.height, band_rows, 4 * image.bytes(), search_bands);
    return keys;
}

}  // namespace

void list_corners(const detail::PrimitiveCall& call) {
    const auto search = call.payload.as<ir::CornerSearch>();
    const auto quotas = search.shares.quotas(search.times);
    set_bytes(call.result(), 0xFF);
    for (int level = 0; level < search.shares.levels; ++level) {
        const detail::View& image = call.operand(level);
        CornerKeys keys = corners_of_level(image, call.operand(search.shares.levels + level), search);
        const auto kept = std::min<std::ptrdiff_t>(quotas[level].count, std::ssize(keys));
        std::nth_element(keys.begin(), keys.begin() + kept, keys.end());
        std::sort(keys.begin(), keys.begin() + kept);
        for (int i = 0; i < kept; ++i)
            *call.result().row<ir::FastCorner>(quotas[level].first + i) =
                ir::FastCorner::of(keys[i], image.size.width);
        if (call.result(1).data != nullptr) *call.result(1).row<int>(level) = static_cast<int>(keys.size());
    }
}

}  // namespace pixfuse::cpu
