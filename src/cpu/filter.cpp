#include "cpu/loops/loops.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "cpu/row_cache.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;

template <class T>
class FilterRows final : public Stencil {
public:
    FilterRows(const Instruction& i, const Arguments& arguments, std::unique_ptr<SourceRows> source)
        : form_(i.variant.filter_form()),
          source_rect_(arguments.payloads[i.payload].as<ir::SourceRect>()),
          channels_(i.type.channels),
          source_(std::move(source), form_.down + 1, source_rect_.width * size_of(i.type)),
          weights_(form_.across + form_.down + 2),
          blend_(form_.guarded),
          margin_(detail::round_up<std::ptrdiff_t>(source_rect_.left * channels_, cache_line_bytes)),
          columns_(margin_ + (source_rect_.width + form_.across - 1) * channels_),
          pieces_(form_.counts ? columns_.size() : 0),
          result_(source_rect_.width * channels_) {
        std::memcpy(weights_.data(), &arguments.payloads[i.weights], form_.weights() * sizeof(T));
    }

private:
    std::byte* compute(int y) override {
        const T* gains = &weights_[form_.across + form_.down];
        T* inside = columns_.data() + margin_;
        const auto add_row = [&](T weight, int j) {
            blend_.add(weight, source_.row<T>(ir::tap_index(form_.border_y, y - source_rect_.top + j,
                                                            source_rect_.height)));
        };
        if (form_.counts && form_.down > 3 && y == next_y_) {
            blend_.add(1, inside);
            add_row(-1, -1);
            add_row(1, form_.down - 1);
        } else {
            for (int j = 0; j < form_.down; ++j) add_row(weights_[form_.across + j], j);
        }
        blend_.finish({inside, result_.size()}, gains[1]);
        next_y_ = y + 1;

        for (int i = 0; i + 1 < form_.across; ++i) {
            const int x =
                i < source_rect_.left ? i - source_rect_.left : source_rect_.width + i - source_rect_.left;
            if (const int shown = ir::tap_index(form_.border_x, x, source_rect_.width); shown >= 0)
                std::copy_n(inside + shown * channels_, channels_, inside + x * channels_);
        }
        const T* first = inside - source_rect_.left * channels_;
        const int done = form_.counts && form_.across >= long_run ? add_pieces(first) : 0;
        for (int i = done; i < form_.across; ++i) blend_.add(weights_[i], first + i * channels_);
        blend_.finish(result_, gains[0]);
        return reinterpret_cast<std::byte*>(result_.data());
    }

    /// Returns how many taps they cover.
    int add_pieces(const T* row) {
        const auto [step, count, rest] = ir::Pieces(form_.across);
        for (int i = 0; i < step; ++i) blend_.add(1, row + i * channels_);
        blend_.finish({pieces_.data(), result_.size() + channels_ * step * (count - 1)});
        for (int i = 0; i < count; ++i) blend_.add(1, pieces_.data() + channels_ * step * i);
        return form_.across - rest;
    }

    static constexpr int long_run = 12;

    ir::FilterForm form_;
    ir::SourceRect source_rect_;
    std::ptrdiff_t channels_;
    CachedSource source_;
    std::vector<T> weights_;
    RowBlend<T> blend_;
    std::ptrdiff_t margin_;
    /// From `margin_` on, the sums down the columns. Their borders lie on either side.
    RowBuffer<T> columns_;
    RowBuffer<T> pieces_;
    int next_y_ = -1;  ///< The row for which the sums of a box can be updated.
    RowBuffer<T> result_;
};

}  // namespace

std::unique_ptr<Stencil> make_filter(const Instruction& filter, const Arguments& arguments,
                                     std::unique_ptr<SourceRows> source) {
    return make_in<FilterRows>(filter.type.depth, filter, arguments, std::move(source));
}

}  // namespace pixfuse::cpu
