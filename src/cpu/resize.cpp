#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "cpu/row_cache.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;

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
    /// It halves the work along the rows. A pyramid's sums of integers are exact in any order.
    bool columns_first_;
    CachedSource source_;
    RowCache resampled_;
    RowBlend<T> blend_;
    RowBuffer<T> columns_;
    RowBuffer<T> result_;
    std::vector<ir::Taps<T>> across_;
    std::vector<typename ListedTaps<T>::Tap> all_taps_;
    std::vector<ListedTaps<T>> listed_;  ///< In place of across_, for kernel taps.
};

}  // namespace

std::unique_ptr<Stencil> make_resize(const Instruction& resize, const Arguments& arguments, Columns wanted,
                                     std::unique_ptr<SourceRows> source) {
    if (resize.variant.resize_form().across == ir::Sampling::nearest)
        return std::make_unique<Nearest>(resize, arguments, wanted, std::move(source));
    return make_in<Interpolating>(resize.type.depth, resize, arguments, wanted, std::move(source));
}

}  // namespace pixfuse::cpu
