#include <algorithm>
#include <vector>

#include "core/geometry.hpp"
#include "core/number.hpp"
#include "core/parallel.hpp"
#include "cpu/loops/loops.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/row_buffer.hpp"
#include "ir/shared/boxes.hpp"

// The sums of a box's columns slide down a band. A box is the difference of two running totals of those along
// the row, which may wrap.
namespace pixfuse::cpu {
namespace {

/// Each total is of the pixels before its own.
template <int channels>
void total_along_row(const std::uint32_t* columns, std::size_t pixels, std::uint32_t* totals) {
    std::array<std::uint32_t, channels> total{};
    for (std::size_t e = 0; e < pixels * channels; e += channels) {
        for (int c = 0; c < channels; ++c) totals[e + channels + c] = total[c] += columns[e + c];
    }
}

template <class T>
class BoxBand {
public:
    explicit BoxBand(const detail::PrimitiveCall& call)
        : source_(call.operand(0)),
          target_(call.result()),
          grid_(call.payload.as<ir::WindowGrid>()),
          scale_(call.weights[0].as<float>()),
          channels_(source_.type.channels),
          padded_pixels_(source_.size.width + grid_.width - 1),
          columns_(padded_pixels_ * channels_),
          totals_((padded_pixels_ + 1) * channels_),
          zeros_(source_.row_elements()),
          scaled_(zeros_.size() + loop_granule),
          rounded_(zeros_.size() + loop_granule) {}

    void write_rows(int top, int bottom) {
        for (int j = 0; j + 1 < grid_.height; ++j) trade(row_at(top - grid_.top + j), zeros_.data());
        for (int y = top; y < bottom; ++y) {
            trade(row_at(y - grid_.top + grid_.height - 1),
                  y > top ? row_at(y - grid_.top - 1) : zeros_.data());
            fill_border(-grid_.left, 0);
            fill_border(source_.size.width, static_cast<int>(padded_pixels_) - grid_.left);
            constexpr std::array<decltype(&total_along_row<1>), ir::max_box_channels> loops{
                total_along_row<1>, total_along_row<2>, total_along_row<3>, total_along_row<4>};
            loops[channels_ - 1](columns_.data(), padded_pixels_, totals_.data());
            write_row(y);
        }
    }

private:
    const T* row_at(int y) const {
        const int shown = ir::tap_index(grid_.border_y, y, source_.size.height);
        return shown < 0 ? zeros_.data() : source_.row<T>(shown);
    }

    std::uint32_t* column_at(int x) { return &columns_[(x + grid_.left) * channels_]; }

    void trade(const T* __restrict entering, const T* __restrict leaving) {
        std::uint32_t* __restrict sums = column_at(0);
        for (std::size_t e = 0, count = zeros_.size(); e < count; ++e) sums[e] += entering[e] - leaving[e];
    }

    void fill_border(int first, int end) {
        for (int x = first; x < end; ++x) {
            const int shown = ir::tap_index(grid_.border_x, x, source_.size.width);
            if (shown >= 0) std::copy_n(column_at(shown), channels_, column_at(x));
        }
    }

    template <class Real>
    void write_boxes(Real scale, Real* out) const {
        using Sum = std::conditional_t<std::is_same_v<T, std::uint16_t>, std::uint32_t, std::int32_t>;
        const std::uint32_t* before = totals_.data();
        const std::uint32_t* through = before + grid_.width * channels_;
        for (std::size_t e = 0, count = zeros_.size(); e < count; ++e)
            out[e] = static_cast<Real>(static_cast<Sum>(through[e] - before[e])) * scale;
    }

    void write_row(int y) const {
        const Depth depth = target_.type.depth;
        if (depth == Depth::f64) return write_boxes(1.0, target_.row<double>(y));
        if (depth == Depth::f32) return write_boxes(1.0F, target_.row<float>(y));
        write_boxes(scale_, scaled_.data());
        conversion_loop(ir::Op::convert, Depth::f32,
                        depth)({.out = reinterpret_cast<std::byte*>(rounded_.data()),
                                .in = {reinterpret_cast<std::byte*>(scaled_.data())},
                                .pixels = zeros_.size()});
        std::copy_n(rounded_.data(), zeros_.size(), target_.row<T>(y));
    }

    detail::View source_;
    detail::View target_;
    ir::WindowGrid grid_;
    float scale_;
    std::size_t channels_;
    std::size_t padded_pixels_;
    std::vector<std::uint32_t> columns_;
    std::vector<std::uint32_t> totals_;
    std::vector<T> zeros_;  ///< A row of a constant border.
    RowBuffer<float> scaled_;
    RowBuffer<T> rounded_;
};

}  // namespace

void wide_box(const detail::PrimitiveCall& call) {
    const int height = call.result().size.height;
    // A band then spends little on its first box.
    const int band_rows = std::max(32, call.payload.as<ir::WindowGrid>().height / 2);
    detail::with_element_type(call.operand(0).type.depth, [&]<class T>(T) {
        if constexpr (std::is_integral_v<T> && sizeof(T) <= 2) {
            detail::parallel_bands(height, band_rows, 4 * call.result().bytes(),
                                   [&](int top, int bottom) { BoxBand<T>(call).write_rows(top, bottom); });
        }
    });
}

}  // namespace pixfuse::cpu
