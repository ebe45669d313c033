#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/primitives/tracking.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"
#include "ir/shared/tracking.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

namespace {

/// A window of ir::Tracking. Its pixels are copied to floats in rows of one pitch, so that each pass over it
/// is one plain loop, which the compiler turns into vectors. The gradient is 0 in the margins.
template <class T>
class TrackedWindow {
public:
    TrackedWindow(const detail::View* frames, const ir::Tracking& tracking)
        : frames_(frames),
          size_{tracking.width, tracking.height},
          channels_(frames->type.channels),
          pitch_((size_.width + 3) * channels_),
          length_(detail::round_up<std::ptrdiff_t>(size_.height * pitch_, lanes)),
          pixels_(length_ + 4 * pitch_ + 2 * lanes),
          blended_(pixels_.size()),
          across_(length_),
          down_(length_),
          inside_(length_) {
        for (int y = 0; y < size_.height; ++y)
            std::fill_n(&inside_[y * pitch_], size_.width * channels_, ~0U);
    }

    ir::Offset open(int level) {
        pair_ = frames_ + 2 * level;
        return {static_cast<float>(pair_->size.width), static_cast<float>(pair_->size.height)};
    }

    ir::Texture take(ir::Corner corner) {
        read(pair_[0], corner.x - 1, corner.y - 1, size_.width + 3, size_.height + 3);
        generate(blended_.data(), length_ + 2 * (pitch_ + channels_),
                 [&](std::ptrdiff_t i) { return blend(pixels_, corner, i); });
        const bool is_inside = corner.x >= 0 && corner.x + size_.width < pair_->size.width && corner.y >= 0 &&
                               corner.y + size_.height < pair_->size.height;
        const auto slopes = [&](std::vector<float>& out, std::ptrdiff_t along, std::ptrdiff_t aside) {
            const auto slope = [&](const std::vector<float>& values, std::ptrdiff_t i) {
                const auto rise = [&](int line) {
                    return values[i + line * aside + 2 * along] - values[i + line * aside];
                };
                return ir::scharr_slope(rise(0), rise(1), rise(2));
            };
            // Inside the frame, the blend of the slopes is the slope of the blend.
            if (is_inside)
                return generate(out.data(), length_,
                                [&](std::ptrdiff_t i) { return kept(i, slope(blended_, i)); });
            generate(edge_slopes_.data(), length_ + pitch_ + channels_,
                     [&](std::ptrdiff_t i) { return slope(pixels_, i); });
            clear_slopes_outside(corner);
            generate(out.data(), length_,
                     [&](std::ptrdiff_t i) { return kept(i, blend(edge_slopes_, corner, i)); });
        };
        slopes(across_, channels_, pitch_);
        slopes(down_, pitch_, channels_);
        return {dot(across_, across_), dot(across_, down_), dot(down_, down_)};
    }

    ir::Offset pull(ir::Corner corner) {
        compare(corner);
        return {dot(across_, differences_), dot(down_, differences_)};
    }

    float error(ir::Corner corner) {
        compare(corner);
        float sum = 0;
        for (const float difference : differences_) sum += std::abs(difference);
        return sum / static_cast<float>(size_.area() * channels_);
    }

private:
    static constexpr int lanes = 16;

    /// Runs on to the end of a block. Through the block, the compiler can see that stores change no operand.
    template <class ValueAt>
    static void generate(float* out, std::ptrdiff_t count, ValueAt value_at) {
        for (std::ptrdiff_t first = 0; first < count; first += lanes) {
            std::array<float, lanes> block;
            for (int lane = 0; lane < lanes; ++lane) block[lane] = value_at(first + lane);
            std::ranges::copy(block, out + first);
        }
    }

    /// It may run on to the end of a block.
    static void widen(const T* source, std::ptrdiff_t count, float* out) {
        const hn::CappedTag<float, lanes> d;
        const hn::Rebind<T, decltype(d)> narrow;
        const hn::RebindToSigned<decltype(d)> whole;
        for (std::ptrdiff_t i = 0; i < count; i += static_cast<std::ptrdiff_t>(hn::Lanes(d))) {
            if constexpr (std::is_same_v<T, float>) {
                hn::StoreU(hn::LoadU(narrow, source + i), d, out + i);
            } else {
                hn::StoreU(hn::ConvertTo(d, hn::PromoteTo(whole, hn::LoadU(narrow, source + i))), d, out + i);
            }
        }
    }

    void read(const detail::View& image, int left, int top, int width, int height) {
        const bool is_inside = left >= 0 && left + width + lanes <= image.size.width;
        for (int x = 0; x < width && !is_inside; ++x)
            std::iota(&columns_[x * channels_], &columns_[x * channels_] + channels_,
                      ir::mirrored(left + x, image.size.width) * channels_);
        for (int y = 0; y < height; ++y) {
            const T* row = image.row<T>(ir::mirrored(top + y, image.size.height));
            float* out = &pixels_[y * pitch_];
            if (is_inside) widen(row + left * channels_, width * channels_, out);
            for (std::ptrdiff_t i = 0; i < width * channels_ && !is_inside; ++i) out[i] = row[columns_[i]];
        }
    }

    void clear_slopes_outside(ir::Corner corner) {
        const int columns = size_.width + 1;
        const int first = std::clamp(-corner.x, 0, columns);
        const int last = std::clamp(pair_->size.width - corner.x, 0, columns);
        for (int y = 0; y <= size_.height; ++y) {
            float* row = &edge_slopes_[y * pitch_];
            const bool is_inside = corner.y + y >= 0 && corner.y + y < pair_->size.height;
            std::fill(row, row + (is_inside ? first : last) * channels_, 0.0F);
            std::fill(row + last * channels_, row + columns * channels_, 0.0F);
        }
    }

    float blend(const std::vector<float>& values, ir::Corner corner, std::ptrdiff_t i) const {
        return corner.blend(values[i], values[i + channels_], values[i + pitch_],
                            values[i + pitch_ + channels_]);
    }

    /// Not a product, as a margin may hold NaN.
    float kept(std::ptrdiff_t i, float value) const {
        return std::bit_cast<float>(std::bit_cast<unsigned>(value) & inside_[i]);
    }

    void compare(ir::Corner corner) {
        read(pair_[1], corner.x, corner.y, size_.width + 1, size_.height + 1);
        generate(differences_.data(), length_, [&](std::ptrdiff_t i) {
            return kept(i, blended_[i + pitch_ + channels_] - blend(pixels_, corner, i));
        });
    }

    float dot(const std::vector<float>& a, const std::vector<float>& b) const {
        std::array<float, lanes> sums{};
        for (std::ptrdiff_t i = 0; i < length_; i += lanes) {
#pragma GCC unroll 16
            for (int lane = 0; lane < lanes; ++lane) sums[lane] += a[i + lane] * b[i + lane];
        }
        return std::accumulate(sums.begin(), sums.end(), 0.0F);
    }

    const detail::View* frames_;
    const detail::View* pair_ = nullptr;  ///< Those of the level.
    Size size_;
    std::ptrdiff_t channels_;
    std::ptrdiff_t pitch_;
    std::ptrdiff_t length_;
    std::vector<float> pixels_;
    std::vector<float> blended_;  ///< The earlier frame, with one more pixel on each side.
    std::vector<float> across_;
    std::vector<float> down_;
    std::vector<unsigned> inside_;
    std::vector<float> differences_ = std::vector<float>(length_);
    std::vector<float> edge_slopes_ = std::vector<float>(pixels_.size());        ///< At whole pixels.
    std::vector<std::ptrdiff_t> columns_ = std::vector<std::ptrdiff_t>(pitch_);  ///< Of a window at the edge.
};

template <class T>
void track_range(const detail::PrimitiveCall& call, std::int64_t first, std::int64_t last) {
    const auto tracking = call.payload.as<ir::Tracking>();
    const detail::View& guesses = call.operand(2 * tracking.levels);
    const detail::View& points = call.operand(2 * tracking.levels + 1);
    const detail::View& found = call.result(1);
    const detail::View& errors = call.result(2);
    TrackedWindow<T> window(call.operands.data(), tracking);
    for (std::int64_t index = first; index < last; ++index) {
        const std::int64_t x = index % call.result().size.width;
        const std::int64_t y = index / call.result().size.width;
        const ir::Offset point = points.data != nullptr
                                     ? points.row<ir::Offset>(y)[x]
                                     : ir::Offset{static_cast<float>(x), static_cast<float>(y)};
        const ir::Track track = tracking.follow(point, guesses.row<ir::Offset>(y)[x], points.data == nullptr,
                                                errors.data != nullptr, window);
        call.result().row<ir::Offset>(y)[x] = track.result;
        if (found.data != nullptr) found.row<std::uint8_t>(y)[x] = track.is_found ? 255 : 0;
        if (errors.data != nullptr) errors.row<float>(y)[x] = track.error;
    }
}

void track_bytes_or_floats(const detail::PrimitiveCall& call, std::int64_t first, std::int64_t last) {
    (call.operand(0).type.depth == Depth::u8 ? track_range<std::uint8_t> : track_range<float>)(call, first,
                                                                                               last);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(track_bytes_or_floats);

void track_windows(const detail::PrimitiveCall& call) {
    const auto tracking = call.payload.as<ir::Tracking>();
    const auto track = HWY_DYNAMIC_DISPATCH(track_bytes_or_floats);
    const std::int64_t count = call.result().size.area();
    constexpr std::size_t bytes_per_element = 64;
    detail::parallel_for(count,
                         bytes_per_element * count * tracking.levels * tracking.width * tracking.height,
                         [&](std::int64_t first, std::int64_t last) { track(call, first, last); });
}

}  // namespace pixfuse::cpu
#endif
