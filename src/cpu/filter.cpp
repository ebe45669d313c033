#include "cpu/loops/loops.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "cpu/row_cache.hpp"
#include "ir/byte_weights.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;

template <class T>
class FilterRows final : public Stencil {
public:
    FilterRows(const Instruction& i, const Arguments& arguments, std::unique_ptr<SourceRows> source)
        : form_(i.variant.filter_form()),
          frame_(i.variant.frame()),
          size_(arguments.domain),
          channels_(i.type.channels),
          source_(std::move(source), frame_.height + 1, size_.width * channels_),
          weights_(frame_.width + frame_.height + 2),
          blend_(form_.guarded),
          margin_(detail::round_up<std::ptrdiff_t>(frame_.left * channels_, cache_line_bytes)),
          elements_(size_.width * channels_),
          columns_(margin_ + (size_.width + frame_.width - 1 + 2 * loop_granule) * channels_),
          pieces_(form_.counts && frame_.width >= long_run ? RowBuffer<T>(columns_.size()) : RowBuffer<T>()) {
        std::memcpy(weights_.data(), &arguments.payloads[i.weights], form_.weights(frame_) * sizeof(T));
        for (int tap = 0; form_.weighs_bytes && tap < frame_.width + frame_.height; ++tap)
            weights_[tap] /= static_cast<T>(tap < frame_.width ? ir::byte_gain_across : ir::byte_gain_down);
    }

private:
    /// Adding a product of 0 changes no sum, unless a pixel is infinite.
    bool counts_tap(T weight) const { return weight != 0 || !form_.weighs_bytes; }
    T gain(int axis) const { return weights_[frame_.width + frame_.height + axis]; }

    /// Whether row y is worth summing with the next one.
    bool sums_two_rows(int y) const {
        constexpr int fewest_taps = 5;
        return frame_.height >= fewest_taps && !form_.counts && source_.has_bytes() &&
               source_.may_read_ahead() && follows_latest(y) && y >= frame_.top &&
               y - frame_.top + frame_.height < size_.height;
    }

    void sum_two_rows(int y) {
        if (next_columns_.empty()) next_columns_ = RowBuffer<T>(columns_.size());
        byte_rows_.resize(frame_.height + 1);
        for (int j = 0; j <= frame_.height; ++j)
            byte_rows_[j] = source_.row<std::uint8_t>(y - frame_.top + j);
        weigh_two_rows_(byte_rows_, &weights_[frame_.width], {&columns_[margin_], elements_},
                        &next_columns_[margin_]);
        next_row_ = y + 1;
    }

    void sum_columns(int y) {
        if (std::exchange(next_row_, -1) == y) return std::swap(columns_, next_columns_);
        if (sums_two_rows(y)) return sum_two_rows(y);
        const auto add_row = [&](T weight, int j) {
            if (!counts_tap(weight)) return;
            const int shown = ir::tap_index(frame_.border_y, y - frame_.top + j, size_.height);
            if (!source_.has_bytes()) return blend_.add(weight, source_.row<T>(shown));
            if (shown >= 0) blend_.add(weight, source_.row<std::uint8_t>(shown));
        };
        if (form_.counts && frame_.height > 3 && follows_latest(y)) {
            blend_.resume();
            add_row(-1, -1);
            add_row(1, frame_.height - 1);
        } else {
            for (int j = 0; j < frame_.height; ++j) add_row(weights_[frame_.width + j], j);
        }
        blend_.finish({&columns_[margin_], elements_}, gain(1));
    }

    void begin_row(int y) override {
        sum_columns(y);
        T* inside = &columns_[margin_];
        for (int i = 0; i + 1 < frame_.width; ++i) {
            const int x = i < frame_.left ? i - frame_.left : size_.width + i - frame_.left;
            if (const int shown = ir::tap_index(frame_.border_x, x, size_.width); shown >= 0)
                std::copy_n(inside + shown * channels_, channels_, inside + x * channels_);
        }
        if (pieces_.empty()) return;
        const auto [step, count, rest] = ir::Pieces(frame_.width);
        for (int i = 0; i < step; ++i) blend_.add(1, inside + (i - frame_.left) * channels_);
        blend_.finish(
            {pieces_.data(), detail::round_up(elements_ + channels_ * step * (count - 1), loop_granule)}, 1,
            true);
    }

    std::byte* finish(RowPart span, std::byte* room) override {
        int tap = 0;
        if (!pieces_.empty()) {
            const auto [step, count, rest] = ir::Pieces(frame_.width);
            for (; tap < step * count; tap += step)
                blend_.add(1, pieces_.data() + (span.x + tap) * channels_);
        }
        const T* first = columns_.data() + margin_ + (span.x - frame_.left) * channels_;
        for (; tap < frame_.width; ++tap) {
            if (counts_tap(weights_[tap])) blend_.add(weights_[tap], first + tap * channels_);
        }
        blend_.finish(
            {reinterpret_cast<T*>(room), detail::round_up<std::size_t>(span.count * channels_, loop_granule)},
            gain(0), true);
        return room;
    }

    static constexpr int long_run = 12;

    ir::FilterForm form_;
    ir::Frame frame_;
    Size size_;
    std::ptrdiff_t channels_;
    CachedSource source_;
    std::vector<T> weights_;
    RowBlend<T> blend_;
    std::ptrdiff_t margin_;
    std::size_t elements_;
    /// From `margin_` on, the sums down the columns. Their borders lie on either side.
    RowBuffer<T> columns_;
    RowBuffer<T> pieces_;
    RowBuffer<T> next_columns_;
    int next_row_ = -1;  ///< Whose sums those are.
    std::vector<const std::uint8_t*> byte_rows_;
    decltype(TapLoops<T>::weigh_two_rows) weigh_two_rows_ = tap_loops(T{}).weigh_two_rows;
};

}  // namespace

std::unique_ptr<Stencil> make_filter(const Instruction& filter, const Arguments& arguments,
                                     std::unique_ptr<SourceRows> source) {
    return make_in<FilterRows>(filter.type.depth, filter, arguments, std::move(source));
}

}  // namespace pixfuse::cpu
