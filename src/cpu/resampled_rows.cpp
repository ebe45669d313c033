#include "cpu/resampled_rows.hpp"

#include <tuple>

namespace pixfuse::cpu {

template <class T>
ResampledRows<T>::ResampledRows(const ir::Instruction& resize, const ir::Scaling& scaling, Columns wanted,
                                int rows_kept, std::unique_ptr<SourceRows> source)
    : form_(resize.variant.resize_form()),
      scaling_(scaling),
      channels_(resize.type.channels),
      first_element_(wanted.first * channels_),
      pixels_(detail::round_up(wanted.count, std::max(rows_at_once, PickedTap::most_lanes))),
      skips_rows_(form_.has_fixed_taps() && scaling.y.value() > ir::taps_of(form_.down)),
      last_number_(skips_rows_
                       ? std::llround(scaling.height / scaling.y.value() + 0.25) * ir::taps_of(form_.down) - 1
                       : scaling.height - 1),
      source_(std::move(source), form_.across == ir::Sampling::unchanged ? rows_kept : rows_at_once,
              scaling.width * channels_),
      taps_per_pixel_(ir::taps_of(form_.across)) {
    if (form_.across == ir::Sampling::unchanged) return;
    list_taps(wanted);
    if (!list_picks()) list_stretches();
    ring_.resize(rows_kept + group_size() - 1);
}

template <class T>
void ResampledRows<T>::list_taps(Columns wanted) {
    const auto at_pixel = [&](std::size_t pixel, auto visit) {
        const int x = wanted.first + std::min(static_cast<int>(pixel), wanted.count - 1);
        return with_taps<T>(form_.across, x, scaling_.x, scaling_.width, visit);
    };
    for (std::size_t pixel = 0; pixel < pixels_ && widens(form_.across); ++pixel)
        taps_per_pixel_ =
            std::max(taps_per_pixel_, at_pixel(pixel, [](const auto& taps) { return taps.count; }));

    taps_.resize(pixels_ * taps_per_pixel_);
    for (std::size_t pixel = 0; pixel < pixels_; ++pixel) {
        at_pixel(pixel, [&](const auto& taps) {
            for (int tap = 0; tap < taps_per_pixel_; ++tap)
                taps_[pixel * taps_per_pixel_ + tap] = {taps.index(std::min(tap, taps.count - 1)) * channels_,
                                                        tap < taps.count ? taps.weight(tap) : 0};
        });
    }
}

template <class T>
bool ResampledRows<T>::list_picks() {
    const std::size_t lanes = picking_.lanes;
    const std::size_t row_bytes = scaling_.width * channels_;
    if (lanes == 0 || !source_.has_bytes() || row_bytes < lanes * sizeof(float)) return false;
    const std::size_t last_start = row_bytes - lanes * sizeof(float);
    const std::size_t count = taps_per_pixel_;
    std::vector<PickedTap> all;
    all.reserve(taps_.size() * channels_ / lanes);
    for (std::size_t element = 0; element < pixels_ * channels_; element += lanes) {
        const Tap* const first = &taps_[element / channels_ * count];
        const Tap* const last = &taps_[(element + lanes - 1) / channels_ * count];
        const std::size_t first_channel = element % channels_;
        for (std::size_t tap = 0; tap < count; ++tap) {
            std::size_t start = std::min(last_start, first[tap].offset + first_channel);
            for (const Tap* later = first; later != last;)
                start = std::min(start, (later += count)[tap].offset);
            if (!pick(first + tap, first_channel, all.emplace_back(PickedTap{.start = start}))) return false;
        }
    }
    picks_ = std::move(all);
    return true;
}

template <class T>
bool ResampledRows<T>::pick(const Tap* tap, std::size_t channel, PickedTap& picked) const {
    // Copies, as each store of a byte might change the members.
    const auto [lanes, channels, count, start] =
        std::tuple<std::size_t, std::size_t, std::size_t, std::size_t>(picking_.lanes, channels_,
                                                                       taps_per_pixel_, picked.start);
    std::size_t any = 0;
    for (std::size_t lane = 0; lane < lanes; ++lane, ++channel) {
        if (channel == channels) {
            channel = 0;
            tap += count;
        }
        const std::size_t place = tap->offset + channel - start;
        any |= place;
        picked.weights[lane] = static_cast<float>(tap->weight);
        picked.picks[lane] = static_cast<std::uint8_t>(place);
    }
    return any < lanes * sizeof(float);
}

template <class T>
void ResampledRows<T>::list_stretches() {
    constexpr double elements_in_l1 = 1536.0 / sizeof(T);
    const auto fitting =
        static_cast<std::size_t>(elements_in_l1 / std::max(scaling_.x.value(), 1.0)) / channels_;
    const std::size_t length = std::max<std::size_t>(fitting / rows_at_once, 1) * rows_at_once;
    std::size_t most_read = 0;
    for (std::size_t start = 0; start < pixels_; start += length) {
        const std::size_t pixels = std::min(length, pixels_ - start);
        const auto own = std::span(taps_).subspan(start * taps_per_pixel_, pixels * taps_per_pixel_);
        const auto [lowest, highest] = std::ranges::minmax(own, {}, &Tap::offset);
        // Whole vectors, as far as the row has them.
        const std::size_t elements =
            std::min(detail::round_up<std::size_t>(highest.offset + channels_ - lowest.offset, 32),
                     scaling_.width * channels_ - lowest.offset);
        for (auto& tap : own) tap.offset = (tap.offset - lowest.offset) * rows_at_once;
        stretches_.push_back({lowest.offset, elements, pixels, static_cast<int>(channels_), taps_per_pixel_,
                              own.data(), nullptr, nullptr});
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
    RowGroup<const T> rows{};
    RowGroup<const std::uint8_t> byte_rows{};
    RowGroup<T> out{};
    for (int lane = 0; lane < group_size(); ++lane) {
        const std::int64_t number = std::min(first + lane, last_number_);
        Place& place = ring_[number % ring_.size()];
        if (!place.memory) place.memory = detail::allocate_host(pixels_ * channels_ * sizeof(T));
        place.number = number;
        out[lane] = reinterpret_cast<T*>(place.memory->data);
        const int y = source_row_of(number);
        if (source_.has_bytes()) {
            byte_rows[lane] = source_.row<std::uint8_t>(y);
        } else {
            rows[lane] = source_.row<T>(y);
        }
    }
    if constexpr (std::is_same_v<T, float>) {
        if (!picks_.empty()) return picking_.blend(picks_, taps_per_pixel_, byte_rows, out);
    }
    std::size_t written = 0;
    for (const Stretch<T>& stretch : stretches_) {
        source_.has_bytes() ? loops_.take_bytes(stretch, byte_rows) : loops_.take(stretch, rows);
        loops_.blend(stretch, form_.guarded, out, written);
        written += stretch.pixels * channels_;
    }
}

template <class T>
const T* ResampledRows<T>::row(int y, int tap, int source_y) {
    if (form_.across == ir::Sampling::unchanged) return source_.row<T>(source_y) + first_element_;
    const std::int64_t number = skips_rows_ ? std::int64_t{y} * ir::taps_of(form_.down) + tap : source_y;
    const Place& place = ring_[number % ring_.size()];
    if (place.number != number) resample_group(number - number % group_size());
    return reinterpret_cast<const T*>(place.memory->data);
}

template class ResampledRows<float>;
template class ResampledRows<double>;

}  // namespace pixfuse::cpu
