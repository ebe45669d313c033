#include <algorithm>
#include <cstring>
#include <vector>

#include "core/geometry.hpp"
#include "core/number.hpp"
#include "core/parallel.hpp"
#include "cpu/loops/loops.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "ir/shared/wide_filters.hpp"

namespace pixfuse::cpu {
namespace {

/// A band goes down one strip after another, so that the rows of a window stay in the cache.
constexpr int strip_elements = 2048;

template <class T>
class FilterBand {
public:
    explicit FilterBand(const detail::PrimitiveCall& call)
        : source_(call.operand(0)),
          target_(call.result()),
          grid_(call.payload.as<ir::WindowGrid>()),
          channels_(source_.type.channels),
          strip_pixels_(detail::divide_up(
              source_.size.width,
              detail::divide_up(source_.row_elements(),
                                std::max(strip_elements, 8 * grid_.width * source_.type.channels)))),
          pitch_(detail::round_up<std::size_t>((strip_pixels_ + grid_.width) * channels_, loop_granule) +
                 2 * loop_granule + cache_line_bytes),
          keeps_bytes_(source_.type.depth == Depth::u8 && !call.variant.wide_filter_form().guarded),
          blend_(call.variant.wide_filter_form().guarded),
          weights_(call.weights.size() * sizeof(ir::Payload) / sizeof(T)),
          rows_(pitch_ * grid_.height),
          columns_(pitch_),
          sums_(pitch_),
          unconverted_(pitch_) {
        std::memcpy(weights_.data(), call.weights.data(), weights_.size() * sizeof(T));
    }

    void write_rows(int top, int bottom) {
        for (left_ = 0; left_ < source_.size.width; left_ += strip_pixels_) {
            pixels_ = std::min(strip_pixels_, source_.size.width - left_);
            for (int j = 0; j + 1 < grid_.height; ++j) read_row(top + j);
            for (int y = top; y < bottom; ++y) {
                read_row(y + grid_.height - 1);
                sum_columns(y);
                write_row(y);
            }
        }
    }

private:
    static constexpr Depth work = sizeof(T) == 4 ? Depth::f32 : Depth::f64;

    std::size_t padded_elements() const { return (pixels_ + grid_.width - 1) * channels_; }

    /// Rows count from the first of the image's first window.
    std::byte* kept_row(int row) const {
        return reinterpret_cast<std::byte*>(rows_.data()) +
               row % grid_.height * pitch_ * (keeps_bytes_ ? 1 : sizeof(T));
    }

    /// With its borders.
    void read_row(int row) {
        const bool converts = !keeps_bytes_ && source_.type.depth != work;
        std::byte* out = converts ? reinterpret_cast<std::byte*>(unconverted_.data()) : kept_row(row);
        const std::size_t bytes = size_of(source_.type);
        const int y = ir::tap_index(grid_.border_y, row - grid_.top, source_.size.height);
        const int first = left_ - grid_.left;
        const int end = first + pixels_ + grid_.width - 1;
        for (int x = first, count = 0; x < end; x += count) {
            const int shown = ir::tap_index(grid_.border_x, x, source_.size.width);
            count = x >= 0 && shown == x ? std::min(end, source_.size.width) - x : 1;
            std::byte* place = out + (x - first) * bytes;
            y < 0 || shown < 0 ? std::memset(place, 0, count * bytes)
                               : std::memcpy(place, source_.row(y) + shown * bytes, count * bytes);
        }
        if (converts) {
            conversion_loop(ir::Op::convert, source_.type.depth,
                            work)({.out = kept_row(row), .in = {out}, .pixels = padded_elements()});
        }
    }

    void sum_columns(int y) {
        const T* down = &weights_[ir::WideWeights::first_across + grid_.width];
        for (int j = 0; j < grid_.height; ++j) {
            keeps_bytes_ ? blend_.add(down[j], reinterpret_cast<const std::uint8_t*>(kept_row(y + j)))
                         : blend_.add(down[j], reinterpret_cast<const T*>(kept_row(y + j)));
        }
        blend_.finish({columns_.data(), detail::round_up(padded_elements(), loop_granule)},
                      weights_[ir::WideWeights::gain_down]);
    }

    void write_row(int y) {
        const std::size_t elements = pixels_ * channels_;
        const std::span sums(sums_.data(), detail::round_up(elements, loop_granule));
        for (int i = 0; i < grid_.width; ++i)
            blend_.add(weights_[ir::WideWeights::first_across + i], &columns_[i * channels_]);
        blend_.finish(sums, weights_[ir::WideWeights::gain_across], true);
        if (const T scale = weights_[ir::WideWeights::scale]; scale != 1) {
            const T count = weights_[ir::WideWeights::count];
            for (T& sum : sums) sum = ir::scaled_sum(sum, scale, count);
        }
        auto* result = reinterpret_cast<std::byte*>(sums.data());
        if (target_.type.depth != work) {
            auto* converted = reinterpret_cast<std::byte*>(unconverted_.data());
            conversion_loop(ir::Op::convert, work,
                            target_.type.depth)({.out = converted, .in = {result}, .pixels = elements});
            result = converted;
        }
        std::memcpy(target_.row(y) + left_ * size_of(target_.type), result, pixels_ * size_of(target_.type));
    }

    detail::View source_;
    detail::View target_;
    ir::WindowGrid grid_;
    std::ptrdiff_t channels_;
    int strip_pixels_;
    std::size_t pitch_;  ///< Of each buffer's rows, in elements.
    bool keeps_bytes_;
    RowBlend<T> blend_;
    std::vector<T> weights_;
    RowBuffer<T> rows_;
    RowBuffer<T> columns_;
    RowBuffer<T> sums_;
    RowBuffer<T> unconverted_;  ///< A row in the depth of the source, or of the result.
    int left_ = 0;              ///< Of the strip.
    int pixels_ = 0;
};

}  // namespace

void wide_filter(const detail::PrimitiveCall& call) {
    const int height = call.result().size.height;
    const auto grid = call.payload.as<ir::WindowGrid>();
    constexpr int band_rows = 16;
    const auto write_bands = [&](int top, int bottom) {
        call.variant.wide_filter_form().in_f64 ? FilterBand<double>(call).write_rows(top, bottom)
                                               : FilterBand<float>(call).write_rows(top, bottom);
    };
    detail::parallel_bands(height, band_rows, (grid.width + grid.height) * call.result().bytes() / 8,
                           write_bands);
}

}  // namespace pixfuse::cpu
