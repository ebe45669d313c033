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
          source_(std::move(source), frame_.height + 1, size_.width * size_of(i.type)),
          weights_(frame_.width + frame_.height + 2),
          blend_(form_.guarded),
          margin_(detail::round_up<std::ptrdiff_t>(frame_.left * channels_, cache_line_bytes)),
          columns_(margin_ + (size_.width + frame_.width - 1) * channels_),
          pieces_(form_.counts ? columns_.size() : 0),
          result_(size_.width * channels_) {
        std::memcpy(weights_.data(), &arguments.payloads[i.weights], form_.weights(frame_) * sizeof(T));
        for (int tap = 0; form_.weighs_bytes && tap < frame_.width + frame_.height; ++tap)
            weights_[tap] /= static_cast<T>(tap < frame_.width ? ir::byte_gain_across : ir::byte_gain_down);
    }

private:
    std::byte* compute(int y) override {
        const T* gains = &weights_[frame_.width + frame_.height];
        T* inside = columns_.data() + margin_;
        const detail::View* bytes = form_.guarded ? nullptr : source_.bytes();
        const auto add_row = [&](T weight, int j) {
            const int shown = ir::tap_index(frame_.border_y, y - frame_.top + j, size_.height);
            if (bytes == nullptr) return blend_.add(weight, source_.row<T>(shown));
            if (shown >= 0) blend_.add(weight, bytes->row<const std::uint8_t>(shown));
        };
        if (form_.counts && frame_.height > 3 && follows_latest(y)) {
            blend_.resume();
            add_row(-1, -1);
            add_row(1, frame_.height - 1);
        } else {
            for (int j = 0; j < frame_.height; ++j) add_row(weights_[frame_.width + j], j);
        }
        blend_.finish({inside, result_.size()}, gains[1]);

        for (int i = 0; i + 1 < frame_.width; ++i) {
            const int x = i < frame_.left ? i - frame_.left : size_.width + i - frame_.left;
            if (const int shown = ir::tap_index(frame_.border_x, x, size_.width); shown >= 0)
                std::copy_n(inside + shown * channels_, channels_, inside + x * channels_);
        }
        const T* first = inside - frame_.left * channels_;
        const int done = form_.counts && frame_.width >= long_run ? add_pieces(first) : 0;
        for (int i = done; i < frame_.width; ++i) blend_.add(weights_[i], first + i * channels_);
        blend_.finish(result_, gains[0]);
        return reinterpret_cast<std::byte*>(result_.data());
    }

    /// Returns how many taps they cover.
    int add_pieces(const T* row) {
        const auto [step, count, rest] = ir::Pieces(frame_.width);
        for (int i = 0; i < step; ++i) blend_.add(1, row + i * channels_);
        blend_.finish({pieces_.data(), result_.size() + channels_ * step * (count - 1)});
        for (int i = 0; i < count; ++i) blend_.add(1, pieces_.data() + channels_ * step * i);
        return frame_.width - rest;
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
    /// From `margin_` on, the sums down the columns. Their borders lie on either side.
    RowBuffer<T> columns_;
    RowBuffer<T> pieces_;
    RowBuffer<T> result_;
};

}  // namespace

std::unique_ptr<Stencil> make_filter(const Instruction& filter, const Arguments& arguments,
                                     std::unique_ptr<SourceRows> source) {
    return make_in<FilterRows>(filter.type.depth, filter, arguments, std::move(source));
}

}  // namespace pixfuse::cpu
