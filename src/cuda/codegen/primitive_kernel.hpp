#pragma once

#include <array>
#include <compare>
#include <memory>

#include "cuda/codegen/generator.hpp"

namespace pixfuse::cuda {

/// What generate_source() gave, if anything. It compares by its text.
struct SourceCode {
    std::shared_ptr<const std::string> text;

    std::string_view view() const noexcept { return text ? std::string_view(*text) : std::string_view(); }
    friend auto operator<=>(const SourceCode& a, const SourceCode& b) noexcept {
        return a.view() <=> b.view();
    }
    friend bool operator==(const SourceCode& a, const SourceCode& b) noexcept { return a.view() == b.view(); }
};

/// One instance of a kernel template of device/primitives. A warm call looks its kernel up without building a
/// string.
struct PrimitiveKernel {
    enum Template : std::uint8_t {
        transpose,
        histogram,
        reduce_to_row,
        reduce_to_column,
        integral_bands,
        integral_scan,
        integral,
        correlate,
        wide_median,
        median_by_network,
        rank_tiles,
        median_of_levels,
        walk_bins,
        wide_box,
        wide_filter,
        guarded_wide_filter,
        shrink_frames,
        match_polynomials,
        track_pixels,
        clear,
        count_indices,
        tile_tables,
        scan_rows,
        select_ranks,
        list_pixels,
        list_strongest,
        label,
        hysteresis,
        measure_labels,
        vote_lines,
        vote_radii,
        vote_centres,
        trace_segments,
        learn_mixture,
        track_windows,
        relax_flow,
        pack_columns,
        match_blocks,
        match_unique_blocks,
        match_paths,
        choose_disparities,
        list_corners,
        choose_keypoints,
        describe_keypoints,
        match_rows,
    };

    /// A type parameter: a Depth, or this for u32.
    static constexpr int wrapping = -1;

    Template which;
    std::array<int, 6> parameters;  ///< The template's: its types, then its values.
    /// The grid's third axis then counts items, and the parameter points to the arguments of each.
    bool takes_items = false;
    /// With this, the template also gets a Source, whose arguments follow its own.
    SourceCode source_code{};

    friend auto operator<=>(const PrimitiveKernel&, const PrimitiveKernel&) = default;

    int threads() const noexcept;
    KernelSource source() const;
};

}  // namespace pixfuse::cuda
