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

}  // namespace

void shrink_rows(const detail::PrimitiveCall& call) {
    const auto bell = call.payload.as<ir::Bell>();
    const detail::View& frame = call.operand(0);
    const Size size = call.result().size;
    detail::parallel_for(
        size.height, frame.step * frame.size.height, [&](std::int64_t first, std::int64_t last) {
            RowBlend<float> blend(false);
            for (auto y = static_cast<int>(first); y < last; ++y) {
                const ir::ShrunkRow row(bell, y, size.height, frame.size.height);
                for (int offset = -bell.radius; offset <= bell.radius + 1; ++offset) {
                    const int shown =
                        ir::border_index(ir::Mapping::reflect_101, row.above + offset, frame.size.height);
                    frame.type.depth == Depth::u8
                        ? blend.add(row.weight(offset), frame.row<std::uint8_t>(shown))
                        : blend.add(row.weight(offset), frame.row<float>(shown));
                }
                blend.finish({call.result().row<float>(y), static_cast<std::size_t>(size.width)});
            }
        });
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
        detail::parallel_for(detail::divide_up(size.height, band), bytes_per_pixel * size.area(),
                             [&](std::int64_t first, std::int64_t last) {
                                 PolynomialRows(call, *guess, matching.window)
                                     .write(
                                         flows[left % 2], static_cast<int>(first * band),
                                         static_cast<int>(std::min<std::int64_t>(last * band, size.height)));
                             });
    }
}

}  // namespace pixfuse::cpu
