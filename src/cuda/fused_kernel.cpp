#include "cuda/fused_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cuda/driver/profiler.hpp"

namespace pixfuse::cuda {
namespace {

using detail::Arguments;
using detail::divide_up;
using detail::View;

/// Many short blocks balance better than a few that loop, so only very large images loop.
constexpr unsigned max_waves = 64;

/// A grid-stride loop's step of `threads` places, in rows of `row_length`.
void set_stride(Geometry& geometry, std::uint64_t threads, unsigned row_length) {
    geometry.stride_rows = static_cast<unsigned>(threads / row_length);
    geometry.stride_groups = static_cast<unsigned>(threads % row_length);
}

}  // namespace

FusedKernel::FusedKernel(ir::Program program)
    : program_(std::move(program)),
      shape_(program_),
      needs_coordinates_(program_.needs_coordinates()),
      arguments_((sizeof(Geometry) + program_.views * sizeof(Plane)) / 8 + shape_.payload_words.back() / 2 +
                 1) {}

// Continuous images are one long row: then only its end has an edge, whatever the width.
Geometry FusedKernel::shape_rows(const Arguments& arguments) const {
    Geometry geometry{};
    geometry.width = arguments.domain.width * program_.flattened;
    geometry.height = arguments.domain.height;
    const auto is_one_row = [&](const KernelShape::Streamed& streamed) {
        const View& view = arguments.views[streamed.view];
        return view.continuous() && view.size.area() * view.type.channels <= max_extent;
    };
    if (!needs_coordinates_ && !shape_.streamed.empty() &&
        std::all_of(shape_.streamed.begin(), shape_.streamed.end(), is_one_row)) {
        geometry.width *= std::exchange(geometry.height, 1);
    }
    return geometry;
}

bool FusedKernel::is_aligned(const Arguments& arguments, const Geometry& geometry) const {
    return std::all_of(shape_.streamed.begin(), shape_.streamed.end(),
                       [&](const KernelShape::Streamed& streamed) {
                           const View& view = arguments.views[streamed.view];
                           return ((api::pointer(view.data) | (geometry.height > 1 ? view.step : 0)) &
                                   (streamed.alignment - 1)) == 0;
                       });
}

unsigned FusedKernel::spread_groups(Geometry& geometry, bool shifted, unsigned resident_blocks) const {
    const int group = shape_.pixels;
    const int margins = shifted ? 2 * shifted_margin : 0;
    const auto groups_per_row = static_cast<unsigned>(std::max(geometry.width - margins, 0) / group);
    geometry.groups_per_row = std::max(groups_per_row, 1U);
    geometry.edges_per_row =
        shifted ? std::min(2 * (group - 1) + margins, geometry.width) : geometry.width % group;

    const auto threads = static_cast<std::uint64_t>(shape_.threads);
    const std::uint64_t groups = std::uint64_t{groups_per_row} * geometry.height;
    const std::uint64_t edges = std::uint64_t{geometry.edges_per_row} * geometry.height;
    const std::uint64_t most = shape_.reduces ? std::clamp<unsigned>(resident_blocks, 2, reduction_threads)
                                              : resident_blocks * max_waves;
    // Unrolling must not leave multiprocessors idle on a small image.
    const std::uint64_t wanted =
        std::max(divide_up(groups, threads * shape_.unroll),
                 std::min<std::uint64_t>(divide_up(groups, threads), resident_blocks / 4));
    std::uint64_t edge_blocks = divide_up(edges, threads);
    if (wanted + edge_blocks > most && edge_blocks > 0) {
        edge_blocks = std::clamp<std::uint64_t>(most * edge_blocks / (wanted + edge_blocks), 1,
                                                wanted > 0 ? most - 1 : most);
    }
    const std::uint64_t group_blocks = std::min(wanted, most - edge_blocks);
    geometry.edge_blocks = static_cast<unsigned>(edge_blocks);
    set_stride(geometry, group_blocks * threads, geometry.groups_per_row);
    return static_cast<unsigned>(edge_blocks + group_blocks);
}

unsigned FusedKernel::spread_elements(Geometry& geometry, unsigned resident_blocks) const {
    const auto threads = static_cast<std::uint64_t>(shape_.threads);
    const auto channels = static_cast<std::uint64_t>(shape_.channels);
    const std::uint64_t pixels = static_cast<std::uint64_t>(geometry.width) * geometry.height;
    // So many blocks take a whole number of pixels.
    const std::uint64_t unit = shape_.reduces ? channels : channels / std::gcd(channels, threads);
    const std::uint64_t most =
        shape_.reduces ? reduction_threads : std::max<std::uint64_t>(resident_blocks, unit);
    const std::uint64_t blocks = std::min(divide_up(pixels * channels, threads * unit), most / unit) * unit;
    set_stride(geometry, blocks * threads / channels, geometry.width);
    return static_cast<unsigned>(blocks);
}

void FusedKernel::launch(Launcher& launcher, const Arguments& arguments) {
    const ProfilerRange range(title_.c_str());
    Geometry geometry = shape_rows(arguments);
    const bool shifted = !shape_.by_elements && !is_aligned(arguments, geometry);
    Function& function = functions_[shifted ? 1 : 0];
    if (function.handle == nullptr)
        function = launcher.gpu.kernels.get(generate(program_, shape_, shifted), shape_.threads);

    const unsigned resident = launcher.resident_blocks(function);
    const unsigned blocks =
        shape_.by_elements ? spread_elements(geometry, resident) : spread_groups(geometry, shifted, resident);
    if (shape_.reduces) {
        const std::size_t bytes = sizeof(std::uint64_t) * reduction_threads * shape_.accumulator_words;
        geometry.mailboxes = static_cast<unsigned long long*>(launcher.zeroed_scratch(bytes));
    }

    auto* next = reinterpret_cast<std::byte*>(arguments_.data());
    const auto append = [&next](const auto& value, std::size_t bytes) {
        next = std::copy_n(reinterpret_cast<const std::byte*>(&value), bytes, next);
    };
    append(geometry, sizeof(Geometry));
    for (const View& view : arguments.views) append(plane_of(view), sizeof(Plane));
    for (std::size_t slot = 0; slot < arguments.payloads.size(); ++slot) {
        append(arguments.payloads[slot],
               sizeof(std::uint32_t) * (shape_.payload_words[slot + 1] - shape_.payload_words[slot]));
    }
    launcher.launch(function, {blocks, 1}, arguments_.data());
}

}  // namespace pixfuse::cuda
