#pragma once

#include <cstdint>

#include "ir/shared/frame.hpp"
#include "ir/shared/stencils.hpp"
#include "ir/shared/wide_filters.hpp"
#include "ir/shared/windows.hpp"

namespace pixfuse {
enum class Reduction : std::uint8_t;
}

namespace pixfuse::ir {

/// Which form of its Op a node has. Unlike the Payload it is part of the structure, so kernels are
/// specialised on it. Each Op reads the one accessor that op.hpp names for it.
class Variant {
public:
    constexpr Variant() noexcept = default;
    constexpr Variant(Mapping mapping) noexcept : Variant(static_cast<int>(mapping)) {}
    constexpr Variant(Reduction reduction) noexcept : Variant(static_cast<int>(reduction)) {}
    constexpr Variant(Frame frame) noexcept : frame_(frame.packed()) {}
    constexpr Variant(FilterForm form, Frame frame) noexcept : bits_(form.packed()), frame_(frame.packed()) {}
    constexpr Variant(ResizeForm form) noexcept : bits_(form.packed()) {}
    constexpr Variant(SampleForm form) noexcept : bits_(form.packed()) {}
    constexpr Variant(WindowForm form, Frame frame) noexcept : bits_(form.packed()), frame_(frame.packed()) {}
    constexpr Variant(WideFilterForm form) noexcept : bits_((form.guarded ? 1 : 0) | (form.in_f64 ? 2 : 0)) {}
    static constexpr Variant with_axis(int axis) noexcept { return Variant(axis); }
    static constexpr Variant with_first_channel(int channel) noexcept { return Variant(channel); }
    static constexpr Variant with_table_channels(int channels) noexcept { return Variant(channels); }
    static constexpr Variant with_squares(bool squares) noexcept { return Variant(squares ? 1 : 0); }
    static constexpr Variant with_result_index(int index) noexcept { return Variant(index); }

    constexpr Mapping mapping() const noexcept { return static_cast<Mapping>(bits_); }
    constexpr Reduction reduction() const noexcept { return static_cast<Reduction>(bits_); }
    constexpr FilterForm filter_form() const noexcept { return FilterForm::unpack(bits_); }
    constexpr ResizeForm resize_form() const noexcept { return ResizeForm::unpack(bits_); }
    constexpr SampleForm sample_form() const noexcept { return SampleForm::unpack(bits_); }
    constexpr WindowForm window_form() const noexcept { return WindowForm::unpack(bits_); }
    constexpr WideFilterForm wide_filter_form() const noexcept {
        return {(bits_ & 1) != 0, (bits_ & 2) != 0};
    }
    constexpr Frame frame() const noexcept { return Frame::unpack(frame_); }
    constexpr int axis() const noexcept { return number(); }
    constexpr int first_channel() const noexcept { return number(); }
    constexpr int table_channels() const noexcept { return number(); }
    constexpr bool squares() const noexcept { return bits_ != 0; }
    constexpr int result_index() const noexcept { return number(); }

    friend bool operator==(Variant, Variant) = default;

private:
    constexpr explicit Variant(int bits) noexcept : bits_(bits) {}
    constexpr int number() const noexcept { return static_cast<int>(bits_); }

    std::uint32_t bits_ = 0;
    std::uint32_t frame_ = 0;
};

}  // namespace pixfuse::ir
