#include "cpu/resampled_rows.hpp"

namespace pixfuse::cpu {

template <class T>
ResampledRows<T>::ResampledRows(const ir::Instruction& resize, const ir::Scaling& scaling, Columns wanted,
                                int rows_kept, std::unique_ptr<SourceRows> source)
    : form_(resize.variant.resize_form()),
      scaling_(scaling),
      channels_(resize.type.channels),
      first_element_(wanted.first * channels_),
      pixels_(detail::round_up(wanted.count, rows_at_once)),
      skips_rows_(form_.has_fixed_taps() && scaling.y.value() > ir::taps_of(form_.down)),
      last_number_(skips_rows_
                       ? std::llround(scaling.height / scaling.y.value() + 0.25) * ir::taps_of(form_.down) - 1
                       : scaling.height - 1),
      source_(std::move(source), form_.across == ir::Sampling::unchanged ? rows_kept : rows_at_once,
              scaling.width * size_of(resize.type)),
      ring_(rows_kept + rows_at_once - 1) {
    if (form_.across != ir::Sampling::unchanged) list_taps(wanted);
}

template <class T>
void ResampledRows<T>::list_taps(Columns wanted) {
    constexpr double elements_in_l1 = 1536.0 / sizeof(T);
    const auto fitting =
        static_cast<std::size_t>(elements_in_l1 / std::max(scaling_.x.value(), 1.0)) / channels_;
    const std::size_t length = std::max<std::size_t>(fitting / rows_at_once, 1) * rows_at_once;
    const auto at_pixel = [&](std::size_t pixel, auto visit) {
        const int x = wanted.first + std::min(static_cast<int>(pixel), wanted.count - 1);
        return with_taps<T>(form_.across, x, scaling_.x, scaling_.width, visit);
    };
    int count = ir::taps_of(form_.across);
    for (std::size_t pixel = 0; pixel < pixels_ && widens(form_.across); ++pixel)
        count = std::max(count, at_pixel(pixel, [](const auto& taps) { return taps.count; }));

    taps_.reserve(pixels_ * count);
    std::size_t most_read = 0;
    for (std::size_t start = 0; start < pixels_; start += length) {
        const std::size_t pixels = std::min(length, pixels_ - start);
        for (std::size_t pixel = start; pixel < start + pixels; ++pixel) {
            at_pixel(pixel, [&](const auto& taps) {
                for (int tap = 0; tap < count; ++tap)
                    taps_.push_back({taps.index(std::min(tap, taps.count - 1)) * channels_,
                                     tap < taps.count ? taps.weight(tap) : 0});
            });
        }
        const auto own = std::span(taps_).last(pixels * count);
        const auto [lowest, highest] = std::ranges::minmax(own, {}, &Stretch<T>::Tap::offset);
        // Whole vectors, as far as the row has them.
        const std::size_t elements =
            std::min(detail::round_up<std::size_t>(highest.offset + channels_ - lowest.offset, 32),
                     scaling_.width * channels_ - lowest.offset);
        for (auto& tap : own) tap.offset = (tap.offset - lowest.offset) * rows_at_once;
        stretches_.push_back({lowest.offset, elements, pixels, static_cast<int>(channels_), count, own.data(),
                              nullptr, nullptr});
        most_read = std::max(most_read, elements);
    }
    room_ = RowBuffer<T>((most_read + stretches_[0].pixels * channels_) * rows_at_once);
    for (Stretch<T>& stretch : stretches_) {
        stretch.columns = room_.data();
        stretch.sums = room_.data() + most_read * rows_at_once;
    }
}

template <class T>
int ResampledRows<T>::source_row_of(std::int64_t number) const {
    if (!skips_rows_) return static_cast<int>(number);
    const int count = ir::taps_of(form_.down);
    return with_taps<T>(form_.down, static_cast<int>(number / count), scaling_.y, scaling_.height,
                        [&](const auto& taps) { return taps.index(static_cast<int>(number % count)); });
}

template <class T>
void ResampledRows<T>::resample_group(std::int64_t first) {
    const ImageRows* bytes = source_.bytes();
    RowGroup<const T> rows{};
    RowGroup<const std::uint8_t> byte_rows{};
    RowGroup<T> out{};
    for (int lane = 0; lane < rows_at_once; ++lane) {
        const std::int64_t number = std::min(first + lane, last_number_);
        Place& place = ring_[number % ring_.size()];
        if (!place.memory) place.memory = detail::allocate_host(pixels_ * channels_ * sizeof(T));
        place.number = number;
        out[lane] = reinterpret_cast<T*>(place.memory->data);
        const int y = source_row_of(number);
        if (bytes != nullptr) {
            byte_rows[lane] = bytes->row<std::uint8_t>(y);
        } else {
            rows[lane] = source_.row<T>(y);
        }
    }
    std::size_t written = 0;
    for (const Stretch<T>& stretch : stretches_) {
        bytes != nullptr ? loops_.take_bytes(stretch, byte_rows) : loops_.take(stretch, rows);
        loops_.blend(stretch, form_.guarded, out, written);
        written += stretch.pixels * channels_;
    }
}

template <class T>
const T* ResampledRows<T>::row(int y, int tap, int source_y) {
    if (form_.across == ir::Sampling::unchanged) return source_.row<T>(source_y) + first_element_;
    const std::int64_t number = skips_rows_ ? std::int64_t{y} * ir::taps_of(form_.down) + tap : source_y;
    const Place& place = ring_[number % ring_.size()];
    if (place.number != number) resample_group(number - number % rows_at_once);
    return reinterpret_cast<const T*>(place.memory->data);
}

template class ResampledRows<float>;
template class ResampledRows<double>;

}  // namespace pixfuse::cpu
