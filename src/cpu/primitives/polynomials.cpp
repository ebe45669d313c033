#include "ir/shared/polynomials.hpp"

#include <algorithm>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "ir/shared/coordinates.hpp"

namespace pixfuse::cpu {
namespace {

/// One thread's share of an iteration of match_polynomials. A row of equations has a plane for each of them,
/// with the edge repeated on both sides.
class PolynomialRows {
public:
    PolynomialRows(const detail::PrimitiveCall& call, const detail::View& guess, ir::Bell window)
        : call_(call),
          guess_(guess),
          size_(guess.size),
          radius_(window.radius),
          pitch_(detail::round_up(size_.width + 2 * radius_, 16)),
          length_(ir::FlowEquations::count * pitch_),
          kept_rows_(std::min(2 * radius_ + 1, size_.height)),
          equations_(kept_rows_ * length_),
          columns_(length_ + 2 * radius_),
          means_(length_) {
        for (int offset = -radius_; offset <= radius_; ++offset) weights_.push_back(window.weight(offset));
        for (int x = 0; x < size_.width; ++x) trust_.push_back(ir::trust_at(x, size_.width));
    }

    void write(const detail::View& flow, int top, int bottom) {
        RowBlend<float> blend(false);
        for (int y = top, next = std::max(top - radius_, 0); y < bottom; ++y) {
            for (; next < std::min(y + radius_ + 1, size_.height); ++next) write_equations(next);
            for (int tap = 0; tap <= 2 * radius_; ++tap)
                blend.add(weights_[tap], equations_of(std::clamp(y - radius_ + tap, 0, size_.height - 1)));
            blend.finish({columns_.data(), means_.size()});
            for (int tap = 0; tap <= 2 * radius_; ++tap) blend.add(weights_[tap], columns_.data() + tap);
            blend.finish(means_);
            const float* means = means_.data();
            auto* solutions = flow.row<ir::Displacement>(y);
            for (int x = 0; x < size_.width; ++x, ++means)
                solutions[x] = ir::solved(
                    {{means[0], means[pitch_], means[2 * pitch_], means[3 * pitch_], means[4 * pitch_]}});
        }
    }

private:
    float* equations_of(int y) const { return equations_.data() + y % kept_rows_ * length_; }

    void write_equations(int y) const {
        const auto reader_of = [](const detail::View& first_four, const detail::View& a_xy) {
            return [fours = first_four.row<float>(0), fifths = a_xy.row<float>(0)](std::ptrdiff_t index) {
                const float* four = fours + 4 * index;
                return ir::Polynomial{{four[0], four[1], four[2], four[3], fifths[index]}};
            };
        };
        const auto earlier = reader_of(call_.operand(0), call_.operand(1));
        const auto later = reader_of(call_.operand(2), call_.operand(3));
        const float trust = ir::trust_at(y, size_.height);
        const auto* guesses = guess_.row<ir::Displacement>(y);
        float* row = equations_of(y) + radius_;
        for (int x = 0; x < size_.width; ++x) {
            const ir::FlowEquations each =
                ir::flow_equations(earlier(y * size_.width + x), guesses[x], x, y, size_.width, size_.height,
                                   trust_[x] * trust, later);
            for (int i = 0; i < ir::FlowEquations::count; ++i) row[i * pitch_ + x] = each.at[i];
        }
        for (int i = 0; i < ir::FlowEquations::count; ++i, row += pitch_) {
            std::fill_n(row - radius_, radius_, row[0]);
            std::fill_n(row + size_.width, radius_, row[size_.width - 1]);
        }
    }

    const detail::PrimitiveCall& call_;
    const detail::View& guess_;
    Size size_;
    int radius_;
    std::ptrdiff_t pitch_;
    std::ptrdiff_t length_;
    int kept_rows_;
    RowBuffer<float> equations_;
    RowBuffer<float> columns_;
    RowBuffer<float> means_;
    std::vector<float> weights_;
    std::vector<float> trust_;
};

/// The taps along a row of shrink_frames, which are the same in every row.
class ShrunkColumns {
public:
    ShrunkColumns(ir::Bell bell, int width, int frame_width)
        : radius_(bell.radius), frame_width_(frame_width), taps_(2 * bell.radius + 2) {
        for (int x = 0; x < width; ++x) {
            const ir::ShrunkTaps taps(bell, x, width, frame_width);
            firsts_.push_back(taps.before);
            for (int offset = -radius_; offset <= radius_ + 1; ++offset)
                weights_.push_back(taps.weight(offset));
        }
    }

    /// `padded` has a row of the frame's width from the radius on, and room for the taps around that.
    void sum_along(float* padded, float* result) const {
        float* row = padded + radius_;
        for (int i = 0; i < taps_; ++i) {
            const int x = i < radius_ ? i - radius_ : frame_width_ + i - radius_;
            row[x] = row[ir::border_index(ir::Mapping::reflect_101, x, frame_width_)];
        }
        const float* weight = weights_.data();
        for (const int first : firsts_) {
            float sum = 0;
            for (int tap = 0; tap < taps_; ++tap) sum += *weight++ * padded[first + tap];
            *result++ = sum;
        }
    }

private:
    int radius_;
    int frame_width_;
    int taps_;
    std::vector<int> firsts_;
    std::vector<float> weights_;
};

void shrink_frame(const detail::View& frame, const detail::View& result, ir::Bell bell,
                  const ShrunkColumns& columns) {
    detail::parallel_for(
        result.size.height, frame.step * frame.size.height, [&](std::int64_t first, std::int64_t last) {
            RowBlend<float> blend(false);
            std::vector<float> padded(frame.size.width + 2 * bell.radius + 2);
            for (auto y = static_cast<int>(first); y < last; ++y) {
                const ir::ShrunkTaps rows(bell, y, result.size.height, frame.size.height);
                for (int offset = -bell.radius; offset <= bell.radius + 1; ++offset) {
                    const int shown =
                        ir::border_index(ir::Mapping::reflect_101, rows.before + offset, frame.size.height);
                    frame.type.depth == Depth::u8
                        ? blend.add(rows.weight(offset), frame.row<std::uint8_t>(shown))
                        : blend.add(rows.weight(offset), frame.row<float>(shown));
                }
                blend.finish(std::span(padded).subspan(bell.radius, frame.size.width));
                columns.sum_along(padded.data(), result.row<float>(y));
            }
        });
}

}  // namespace

void shrink_frames(const detail::PrimitiveCall& call) {
    const auto bell = call.payload.as<ir::Bell>();
    const ShrunkColumns columns(bell, call.result().size.width, call.operand(0).size.width);
    for (const std::size_t which : {0, 1})
        shrink_frame(call.operand(which), call.result(which), bell, columns);
}

void match_polynomials(const detail::PrimitiveCall& call) {
    const auto matching = call.payload.as<ir::PolynomialMatching>();
    const Size size = call.result().size;
    const auto spare = detail::allocate_host(sizeof(ir::Displacement) * size.area());
    const std::array flows{call.result(), detail::View{spare->data, sizeof(ir::Displacement) * size.width,
                                                       size, call.result().type}};
    // Each band works out the equations of a window's rows around it again.
    const int band = 4 * (matching.window.radius + 1);
    constexpr std::size_t bytes_per_pixel = 200;
    const detail::View* guess = &call.operand(4);
    for (int left = matching.iterations - 1; left >= 0; guess = &flows[left-- % 2]) {
        detail::parallel_bands(size.height, band, bytes_per_pixel * size.area(), [&](int top, int bottom) {
            PolynomialRows(call, *guess, matching.window).write(flows[left % 2], top, bottom);
        });
    }
}

}  // namespace pixfuse::cpu
