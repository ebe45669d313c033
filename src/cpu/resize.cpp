#include <numeric>

#include "cpu/resampled_rows.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "cpu/row_cache.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;

/// Makes the wanted columns of a row at once, as a map may read them in any order.
class ResizedRows : public Stencil {
protected:
    ResizedRows(Type type, int first_column) : pixel_bytes(size_of(type)), first_column_(first_column) {}

    std::size_t pixel_bytes;

private:
    virtual std::byte* compute(int y) = 0;

    void begin_row(int y) final { row_ = compute(y); }
    std::byte* finish(RowPart span, std::byte* /*room*/) final {
        return row_ + (span.x - first_column_) * pixel_bytes;
    }

    int first_column_;
    std::byte* row_ = nullptr;
};

class Nearest final : public ResizedRows {
public:
    Nearest(const Instruction& i, const Arguments& arguments, Columns wanted,
            std::unique_ptr<SourceRows> source)
        : ResizedRows(i.type, wanted.first),
          scaling_(arguments.payloads[i.payload].as<ir::Scaling>()),
          source_(std::move(source), 1, static_cast<std::size_t>(scaling_.width) * i.type.channels),
          result_(1, wanted.count * pixel_bytes + Shuffle::bytes),
          offsets_(wanted.count) {
        for (int x = 0; x < wanted.count; ++x)
            offsets_[x] = ir::nearest_index(wanted.first + x, scaling_.x, scaling_.width) * pixel_bytes;
        if (doubles()) double_ = channel_loop(ir::Op::repeat, depth_of_size(pixel_bytes));
    }

private:
    static Depth depth_of_size(std::size_t bytes) {
        return bytes == 1 ? Depth::u8 : bytes == 2 ? Depth::u16 : bytes == 4 ? Depth::s32 : Depth::f64;
    }

    /// Whether each pixel comes twice, and fits a lane.
    bool doubles() const {
        for (std::size_t x = 0; x < offsets_.size(); ++x) {
            if (offsets_[x] != offsets_[0] + x / 2 * pixel_bytes) return false;
        }
        return size_of(depth_of_size(pixel_bytes)) == pixel_bytes;
    }

    /// Each takes as many pixels as fit a vector, both where they come from and where they go.
    void list_shuffles() {
        const std::size_t last_vector = scaling_.width * pixel_bytes - Shuffle::bytes;
        for (std::size_t x = 0; x < offsets_.size();) {
            Shuffle shuffle{{}, std::min(offsets_[x], last_vector), x * pixel_bytes};
            for (std::size_t used = 0; x < offsets_.size(); ++x, used += pixel_bytes) {
                const std::size_t pick = offsets_[x] - shuffle.from;
                if (std::max(used, pick) + pixel_bytes > Shuffle::bytes) break;
                std::iota(shuffle.picks.begin() + used, shuffle.picks.begin() + used + pixel_bytes, pick);
            }
            shuffles_.push_back(shuffle);
        }
    }

    std::byte* compute(int y) override {
        const int source_y = ir::nearest_index(y, scaling_.y, scaling_.height);
        return result_.get(source_y, [&](std::byte* out) {
            const auto* in = source_.row<std::byte>(source_y);
            if (double_ != nullptr && (reinterpret_cast<std::uintptr_t>(in) & (pixel_bytes - 1)) == 0) {
                doubled_.out = out;
                doubled_.in[0] = in + offsets_[0];
                return double_(doubled_);
            }
            if (shuffles_.empty() && pixel_bytes <= Shuffle::bytes &&
                scaling_.width * pixel_bytes >= Shuffle::bytes)
                list_shuffles();
            if (!shuffles_.empty()) return shuffle_row(shuffles_, in, out);
            for (const std::size_t offset : offsets_) out = std::copy_n(in + offset, pixel_bytes, out);
        });
    }

    ir::Scaling scaling_;
    CachedSource source_;
    RowCache result_;
    std::vector<std::size_t> offsets_;  ///< Of each pixel, in its source's row.
    std::vector<Shuffle> shuffles_;
    Loop double_ = nullptr;
    Tile doubled_{.pixels = (offsets_.size() + 1) / 2, .channels = 2, .in_ahead = {usual_prefetch_bytes}};
};

template <class T>
class Interpolating final : public ResizedRows {
public:
    Interpolating(const Instruction& i, const Arguments& arguments, Columns wanted,
                  std::unique_ptr<SourceRows> source)
        : ResizedRows(i.type, wanted.first),
          form_(i.variant.resize_form()),
          scaling_(arguments.payloads[i.payload].as<ir::Scaling>()),
          rows_kept_(rows_shared()),
          resampled_(i, scaling_, wanted, rows_kept_, std::move(source)),
          blend_(form_.guarded),
          result_(static_cast<std::size_t>(wanted.count) * i.type.channels) {}

private:
    /// Enough that neighbouring rows of the result find those that they share.
    int rows_shared() const {
        constexpr double most = 256;
        const double stretch = widens(form_.down) ? std::max(scaling_.y.value(), 1.0) : 1;
        return static_cast<int>(std::min(std::ceil(ir::taps_of(form_.down) * stretch), most));
    }

    std::byte* compute(int y) override {
        with_taps<T>(form_.down, y, scaling_.y, scaling_.height, [&](const auto& down) {
            for (int tap = 0; tap < down.count; ++tap) {
                if (tap % rows_kept_ == 0) blend_.flush(result_);
                blend_.add(down.weight(tap), resampled_.row(y, tap, down.index(tap)));
            }
        });
        blend_.finish(result_);
        return reinterpret_cast<std::byte*>(result_.data());
    }

    ir::ResizeForm form_;
    ir::Scaling scaling_;
    int rows_kept_;
    ResampledRows<T> resampled_;
    RowBlend<T> blend_;
    RowBuffer<T> result_;
};

/// A pyramid's sums of bytes are exact in any order, so they can be of integers.
class HalvedBytes final : public ResizedRows {
public:
    HalvedBytes(const Instruction& i, const Arguments& arguments, std::unique_ptr<SourceRows> source)
        : ResizedRows(i.type, 0),
          scaling_(arguments.payloads[i.payload].as<ir::Scaling>()),
          channels_(i.type.channels),
          source_(std::move(source), ir::taps_of(ir::Sampling::pyramid_down),
                  static_cast<std::size_t>(scaling_.width) * channels_),
          sums_((scaling_.width + loop_granule) * channels_),
          result_((scaling_.width / 2 + loop_granule) * channels_) {}

private:
    std::byte* compute(int y) override {
        const auto down = ir::kernel_taps<float>(ir::Sampling::pyramid_down, y, {}, scaling_.height);
        HalvedRow row{{}, scaling_.width, channels_, sums_.data(), result_.data()};
        for (int tap = 0; tap < down.count; ++tap) row.rows[tap] = source_.row<std::uint8_t>(down.index(tap));
        halve_bytes(row);
        return reinterpret_cast<std::byte*>(result_.data());
    }

    ir::Scaling scaling_;
    int channels_;
    CachedSource source_;
    RowBuffer<std::uint16_t> sums_;
    RowBuffer<float> result_;
};

}  // namespace

std::unique_ptr<Stencil> make_resize(const Instruction& resize, const Arguments& arguments, Columns wanted,
                                     std::unique_ptr<SourceRows> source) {
    const ir::Sampling sampling = resize.variant.resize_form().across;
    if (sampling == ir::Sampling::pyramid_down && source->depth() == Depth::u8)
        return std::make_unique<HalvedBytes>(resize, arguments, std::move(source));
    if (sampling == ir::Sampling::nearest)
        return std::make_unique<Nearest>(resize, arguments, wanted, std::move(source));
    return make_in<Interpolating>(resize.type.depth, resize, arguments, wanted, std::move(source));
}

}  // namespace pixfuse::cpu
