#include "cpu/stencil.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/loops/loops.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;

/// The rows that were used last.
class RowCache {
public:
    RowCache(int rows, std::size_t row_bytes) : slots_(rows), row_bytes_(row_bytes) {}

    /// Calls `fill(row)` unless row y is there.
    template <class Fill>
    std::byte* get(int y, Fill fill) {
        auto slot = std::find_if(slots_.begin(), slots_.end(), [y](const Slot& s) { return s.y == y; });
        if (slot == slots_.end()) {
            slot = std::min_element(slots_.begin(), slots_.end(),
                                    [](const Slot& a, const Slot& b) { return a.used < b.used; });
            if (!slot->memory) slot->memory = detail::allocate_host(row_bytes_);
            slot->y = y;
            fill(slot->memory->data);
        }
        slot->used = ++uses_;
        return slot->memory->data;
    }

private:
    struct Slot {
        int y = -2;  ///< -1 is a constant border's row.
        std::uint64_t used = 0;
        std::shared_ptr<detail::Block> memory;
    };

    std::vector<Slot> slots_;
    std::size_t row_bytes_;
    std::uint64_t uses_ = 0;
};

class CachedSource {
public:
    CachedSource(std::unique_ptr<SourceRows> source, int rows, std::size_t row_bytes)
        : source_(std::move(source)), cache_(rows, row_bytes), row_bytes_(row_bytes) {}

    /// Row -1 is zeros.
    template <class T>
    const T* row(int y) {
        const std::byte* pixels = y < 0 ? nullptr : source_->find(y);
        if (pixels == nullptr) {
            pixels = cache_.get(y, [&](std::byte* out) {
                y < 0 ? static_cast<void>(std::memset(out, 0, row_bytes_)) : source_->compute(y, out);
            });
        }
        return reinterpret_cast<const T*>(pixels);
    }

private:
    std::unique_ptr<SourceRows> source_;
    RowCache cache_;
    std::size_t row_bytes_;
};

class Nearest final : public Stencil {
public:
    Nearest(const Instruction& i, const Arguments& arguments, Columns wanted,
            std::unique_ptr<SourceRows> source)
        : Stencil(wanted.first),
          scaling_(arguments.payloads[i.payload].as<ir::Scaling>()),
          pixel_bytes_(size_of(i.type)),
          source_(std::move(source), 1, scaling_.width * pixel_bytes_),
          result_(1, wanted.count * pixel_bytes_),
          columns_(wanted.count) {
        for (int x = wanted.first; x < wanted.first + wanted.count; ++x)
            columns_[x - wanted.first] = ir::nearest_index(x, scaling_.x, scaling_.width);
    }

private:
    std::byte* compute(int y) override {
        const int source_y = ir::nearest_index(y, scaling_.y, scaling_.height);
        return result_.get(source_y, [&](std::byte* out) {
            const auto* in = source_.row<std::byte>(source_y);
            const auto gather = [&](auto bytes) {
                for (const int x : columns_)
                    out = static_cast<std::byte*>(std::memcpy(out, in + x * bytes, bytes)) + bytes;
            };
            switch (pixel_bytes_) {  // A copy of a known size is an instruction or two.
                case 1: return gather(std::integral_constant<std::size_t, 1>());
                case 2: return gather(std::integral_constant<std::size_t, 2>());
                case 3: return gather(std::integral_constant<std::size_t, 3>());
                case 4: return gather(std::integral_constant<std::size_t, 4>());
                default: return gather(pixel_bytes_);
            }
        });
    }

    ir::Scaling scaling_;
    std::size_t pixel_bytes_;
    CachedSource source_;
    RowCache result_;
    std::vector<int> columns_;
};

template <class T>
class Interpolating final : public Stencil {
public:
    Interpolating(const Instruction& i, const Arguments& arguments, Columns wanted,
                  std::unique_ptr<SourceRows> source)
        : Stencil(wanted.first),
          form_(i.variant.resize_form()),
          scaling_(arguments.payloads[i.payload].as<ir::Scaling>()),
          channels_(i.type.channels),
          first_element_(static_cast<std::size_t>(wanted.first) * channels_),
          rows_kept_(rows_shared()),
          columns_first_(form_.down == ir::Sampling::pyramid_down && !form_.guarded),
          source_(std::move(source),
                  form_.across == ir::Sampling::unchanged || columns_first_ ? rows_kept_ : 1,
                  scaling_.width * size_of(i.type)),
          resampled_(rows_kept_, wanted.count * size_of(i.type)),
          blend_(form_.guarded),
          columns_(columns_first_ ? static_cast<std::size_t>(scaling_.width) * channels_ : 0),
          result_(static_cast<std::size_t>(wanted.count) * channels_) {
        if (ir::has_kernel_taps(form_.across)) {
            if (form_.across != ir::Sampling::unchanged) list_taps(wanted);
            return;
        }
        across_.reserve(wanted.count);
        for (int x = wanted.first; x < wanted.first + wanted.count; ++x)
            across_.push_back(
                ir::resampling_taps<T>(form_.across, form_.coarse, x, scaling_.x, scaling_.width));
    }

private:
    /// Enough that neighbouring rows of the result find those that they share.
    int rows_shared() const {
        constexpr double most = 256;
        const double stretch = ir::is_antialiased(form_.down) ? std::max(scaling_.y, 1.0) : 1;
        return static_cast<int>(std::min(std::ceil(ir::taps_of(form_.down) * stretch), most));
    }

    void list_taps(Columns wanted) {
        std::vector<std::size_t> ends;
        for (int x = wanted.first; x < wanted.first + wanted.count; ++x) {
            const auto taps = ir::kernel_taps<T>(form_.across, x, scaling_.x, scaling_.width);
            for (int tap = 0; tap < taps.count; ++tap)
                all_taps_.push_back({taps.index(tap), taps.weight(tap)});
            ends.push_back(all_taps_.size());
        }
        std::size_t begin = 0;
        for (const std::size_t end : ends) {
            const auto taps = std::span(all_taps_).subspan(begin, end - begin);
            listed_.push_back({taps, std::ranges::max(taps, {}, &ListedTaps<T>::Tap::index).index});
            begin = end;
        }
    }

    const T* resampled_row(int y) {
        if (form_.across == ir::Sampling::unchanged) return source_.row<T>(y) + first_element_;
        return reinterpret_cast<const T*>(resampled_.get(y, [&](std::byte* bytes) {
            T* out = reinterpret_cast<T*>(bytes);
            listed_.empty()
                ? loops_.resample(source_.row<T>(y), across_, channels_, form_.guarded, out)
                : loops_.resample_listed(source_.row<T>(y), listed_, channels_, form_.guarded, out);
        }));
    }

    template <class Taps>
    void blend_rows(const Taps& down) {
        for (int tap = 0; tap < down.count; ++tap) {
            if (tap % rows_kept_ == 0) blend_.flush(result_);
            blend_.add(down.weight(tap), resampled_row(down.index(tap)));
        }
        blend_.finish(result_);
    }

    std::byte* compute(int y) override {
        if (columns_first_) {
            const auto down = ir::kernel_taps<T>(form_.down, y, scaling_.y, scaling_.height);
            for (int tap = 0; tap < down.count; ++tap)
                blend_.add(down.weight(tap), source_.row<T>(down.index(tap)));
            blend_.finish(columns_);
            loops_.resample_listed(columns_.data(), listed_, channels_, false, result_.data());
        } else if (ir::has_kernel_taps(form_.down)) {
            blend_rows(ir::kernel_taps<T>(form_.down, y, scaling_.y, scaling_.height));
        } else {
            blend_rows(ir::resampling_taps<T>(form_.down, form_.coarse, y, scaling_.y, scaling_.height));
        }
        return reinterpret_cast<std::byte*>(result_.data());
    }

    TapLoops<T> loops_ = tap_loops(T{});
    ir::ResizeForm form_;
    ir::Scaling scaling_;
    int channels_;
    std::size_t first_element_;
    int rows_kept_;
    bool columns_first_;  ///< It halves the work along the rows. A pyramid's sums of integers are exact in
                          ///< any order.
    CachedSource source_;
    RowCache resampled_;
    RowBlend<T> blend_;
    RowBuffer<T> columns_;
    RowBuffer<T> result_;
    std::vector<ir::Taps<T>> across_;
    std::vector<typename ListedTaps<T>::Tap> all_taps_;
    std::vector<ListedTaps<T>> listed_;  ///< In place of across_, for kernel taps.
};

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
    RowBuffer<T>
        columns_;  ///< From `margin_` on, the sums down the columns. Their borders lie on either side.
    RowBuffer<T> pieces_;
    int next_y_ = -1;  ///< The row for which the sums of a box can be updated.
    RowBuffer<T> result_;
};

template <template <class> class Kind, class... Parts>
std::unique_ptr<Stencil> make_in(Depth depth, Parts&&... parts) {
    if (depth == Depth::f32) return std::make_unique<Kind<float>>(std::forward<Parts>(parts)...);
    return std::make_unique<Kind<double>>(std::forward<Parts>(parts)...);
}

}  // namespace

Size source_size(const Instruction& stencil, const Arguments& arguments) noexcept {
    const ir::Payload& payload = arguments.payloads[stencil.payload];
    if (stencil.op == ir::Op::filter)
        return {payload.as<ir::SourceRect>().width, payload.as<ir::SourceRect>().height};
    return {payload.as<ir::Scaling>().width, payload.as<ir::Scaling>().height};
}

std::unique_ptr<Stencil> make_stencil(const Instruction& stencil, const Arguments& arguments, Columns wanted,
                                      std::unique_ptr<SourceRows> source) {
    if (stencil.op == ir::Op::filter)
        return make_in<FilterRows>(stencil.type.depth, stencil, arguments, std::move(source));
    if (stencil.variant.resize_form().across == ir::Sampling::nearest)
        return std::make_unique<Nearest>(stencil, arguments, wanted, std::move(source));
    return make_in<Interpolating>(stencil.type.depth, stencil, arguments, wanted, std::move(source));
}

}  // namespace pixfuse::cpu
