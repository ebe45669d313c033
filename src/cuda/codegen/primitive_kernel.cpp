#include "cuda/codegen/primitive_kernel.hpp"

#include "core/fail.hpp"
#include "cuda/device/primitives/window_arguments.hpp"

namespace pixfuse::cuda {
namespace {

using detail::text;

constexpr struct {
    const char* file;
    const char* function;
    const char* arguments;
    int types;
    int values;
    int threads;
    int least_blocks = 0;  ///< Where the compiler, left alone, spills registers to fit one more block.
} templates[] = {
    {"transpose", "transpose", "TransposeArguments", 0, 3, primitive_threads},
    {"histogram", "histogram", "HistogramArguments", 0, 3, histogram_threads},
    {"reduce_axis", "reduce_to_row", "AxisArguments", 2, 2, primitive_threads},
    {"reduce_axis", "reduce_to_column", "AxisArguments", 2, 4, primitive_threads},
    {"integral", "integral_bands", "IntegralArguments", 2, 1, primitive_threads},
    {"integral", "integral_scan", "IntegralArguments", 1, 0, integral_threads},
    {"integral", "integral", "IntegralArguments", 3, 3, integral_threads},
    {"correlate", "correlate", "CorrelateArguments", 1, 4, correlate_threads},
    {"histogram_median", "wide_median", "MedianArguments", 0, 1, median_threads, 1},
    {"network_median", "median_by_network", "MedianArguments", 0, 2, network_threads, 1},
    {"ranked_median", "rank_tiles", "RankedArguments", 0, 1, ranking_threads, 2},
    {"ranked_median", "median_of_levels", "RankedArguments", 0, 1, median_threads, 1},
    {"ranked_median", "walk_bins", "RankedArguments", 0, 1, primitive_threads},
    {"box", "wide_box", "BoxArguments", 2, 1, primitive_threads, 3},
    {"wide_filter", "wide_filter", "WideFilterArguments", 3, 1, ir::SumRing::threads, 4},
    {"wide_filter", "guarded_wide_filter", "WideFilterArguments", 3, 1, ir::SumRing::threads, 3},
    {"polynomials", "shrink_frames", "ShrinkArguments", 1, 0, primitive_threads},
    {"polynomials", "match_polynomials", "PolynomialArguments", 0, 1, primitive_threads, 4},
    {"dense_tracking", "track_pixels", "TrackArguments", 1, 0, primitive_threads, 2},
    {"block", "clear", "ClearArguments", 0, 1, primitive_threads},
    {"counting", "count_indices", "CountArguments", 0, 2, primitive_threads},
    {"counting", "tile_tables", "TileTableArguments", 0, 1, primitive_threads},
    {"counting", "scan_rows", "ScanArguments", 0, 1, primitive_threads},
    {"counting", "select_ranks", "RankArguments", 0, 1, primitive_threads},
    {"lists", "list_pixels", "ListArguments", 0, 1, primitive_threads},
    {"lists", "list_strongest", "RankingArguments", 0, 1, primitive_threads, 4},
    {"components", "label", "ForestArguments", 0, 2, primitive_threads, 6},
    {"hysteresis", "hysteresis", "ForestArguments", 0, 1, primitive_threads, 6},
    {"components", "measure_labels", "RegionArguments", 0, 1, primitive_threads},
    {"line_votes", "vote_lines", "LineVoteArguments", 0, 2, primitive_threads},
    {"circle_votes", "vote_radii", "CircleVoteArguments", 0, 1, primitive_threads},
    {"circle_votes", "vote_centres", "CircleVoteArguments", 0, 1, primitive_threads},
    {"segments", "trace_segments", "SegmentArguments", 0, 1, primitive_threads},
    {"mixtures", "learn_mixture", "MixtureArguments", 0, 2, primitive_threads, 6},
    {"tracking", "track_windows", "TrackArguments", 1, 3, primitive_threads, 2},
    {"relaxation", "relax_flow", "RelaxArguments", 0, 1, primitive_threads, 2},
    {"block_matching", "pack_columns", "BlockArguments", 0, 1, primitive_threads},
    {"block_matching", "match_blocks", "BlockArguments", 0, 1, primitive_threads, 4},
    {"block_matching", "match_blocks", "BlockArguments", 0, 1, primitive_threads, 2},
    {"paths", "match_paths", "PathArguments", 1, 2, primitive_threads, 2},
    {"paths", "choose_disparities", "PathArguments", 1, 2, primitive_threads, 1},
    {"corners", "list_corners", "CornerArguments", 0, 1, primitive_threads},
    {"keypoints", "choose_keypoints", "KeypointArguments", 0, 1, primitive_threads},
    {"keypoints", "describe_keypoints", "DescribeArguments", 0, 1, primitive_threads},
    {"row_matching", "match_rows", "RowMatchArguments", 0, 1, primitive_threads, 2},
};

}  // namespace

int PrimitiveKernel::threads() const noexcept {
    return templates[which].threads;
}

KernelSource PrimitiveKernel::source() const {
    const auto& form = templates[which];
    std::string list;
    for (int i = 0; i < form.types + form.values; ++i) {
        const int parameter = parameters[i];
        list += i == 0 ? "" : ", ";
        list += i >= form.types         ? text(parameter)
                : parameter == wrapping ? "u32"
                                        : type_name(static_cast<Depth>(parameter));
    }
    const std::string name = text("pixfuse_", form.function);
    std::string code = text(source_code.view(), "#include \"cuda/device/primitives/", form.file, ".cuh\"\n",
                            "namespace pixfuse::cuda {\n");
    std::string type = form.arguments;
    std::string passed = takes_items ? "items[blockIdx.z]" : "arguments";
    if (source_code.text) {
        code += text("struct WithSource { ", type, " own; Arguments source; };\n");
        type = "WithSource";
        passed = text(passed, ".own, Source{", passed, ".source}");
    }
    const std::string parameter = takes_items ? text("const ", type, "* __restrict__ items")
                                              : text("const __grid_constant__ ", type, " arguments");
    return {name, text(code, "extern \"C\" __global__ void __launch_bounds__(", form.threads,
                       form.least_blocks > 0 ? text(", ", form.least_blocks) : "", ") ", name, "(", parameter,
                       ") {\n", form.function, "<", list, ">(", passed, ");\n}\n}\n")};
}

}  // namespace pixfuse::cuda
