#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace pixfuse::python {

/// What an array's axes are. NC is a scalar for each item, whose second axis may be left out.
enum class Layout : std::uint8_t { hwc, chw, nhw, nhwc, nchw, nc };

inline constexpr std::array layout_names{"HWC", "CHW", "NHW", "NHWC", "NCHW", "NC"};
inline constexpr int max_rank = 4;

enum Axis : std::uint8_t { item_axis, row_axis, column_axis, channel_axis };

using AxisNumbers = std::array<std::int64_t, max_rank>;

/// Which axes a value shows, and in which order. It is the order in memory only by default.
struct Axes {
    static Axes of(Layout layout) {
        const bool is_first = layout == Layout::chw || layout == Layout::nchw;
        return {layout >= Layout::nhw, is_first, is_first || layout == Layout::nhwc, is_first};
    }

    /// Whether anyone has named it: HWC needs no name.
    bool is_named() const { return has_items || keeps_channels; }
    Layout layout_of(bool is_scalar, int channels) const {
        if (is_scalar) return has_items ? Layout::nc : Layout::hwc;
        if (!has_items) return channels_first ? Layout::chw : Layout::hwc;
        return channels_first ? Layout::nchw : keeps_channels || channels > 1 ? Layout::nhwc : Layout::nhw;
    }

    bool has_items = false;
    bool channels_first = false;
    bool keeps_channels = false;  ///< Even one channel has an axis.
    bool is_planar = false;       ///< Results are, in memory. Those of a `channels_last` tensor are not.
};

/// What a bare array of that rank is, beside an image of this layout: as in broadcasting, the last axes meet.
inline std::optional<Layout> layout_beside(Layout named, int rank) {
    if (rank == 4 && (named == Layout::nhwc || named == Layout::nchw)) return named;
    if (rank == 3 && named != Layout::nc)
        return named == Layout::nchw ? Layout::chw : named == Layout::nhwc ? Layout::hwc : named;
    return named == Layout::nc && (rank == 1 || rank == 2) ? std::optional(named) : std::nullopt;
}

/// The axes of an array in a layout.
struct AxisList {
    AxisList(Axes axes, bool is_scalar, bool has_channels) {
        if (axes.has_items) roles[rank++] = item_axis;
        has_channels |= axes.keeps_channels && !is_scalar;
        if (has_channels && axes.channels_first) roles[rank++] = channel_axis;
        if (!is_scalar) {
            roles[rank++] = row_axis;
            roles[rank++] = column_axis;
        }
        if (has_channels && !axes.channels_first) roles[rank++] = channel_axis;
    }

    int rank = 0;
    std::array<Axis, max_rank> roles{};
};

}  // namespace pixfuse::python
