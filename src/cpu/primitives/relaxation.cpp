#include "cpu/loops/relaxation.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {
namespace {

/// The operands as planes, which the iterations update where they are. Row -1 is all 0.
class FlowPlanes {
public:
    FlowPlanes(Size size, int components)
        : size_(size),
          components_(components),
          plane_step_(detail::round_up(size.width, FlowRow::margin) + FlowRow::margin),
          row_step_(plane_step_ * FlowRow::planes(components)),
          values_(row_step_ * (size.height + 1) + FlowRow::margin) {}

    FlowRow row(std::int64_t y) {
        return {values_.data() + FlowRow::margin + (y + 1) * row_step_, plane_step_, size_.width,
                components_};
    }
    std::size_t bytes() const { return values_.size() * sizeof(float); }

    /// Calls `visit(element, its place here)` for an image whose channels are the planes from `first` on.
    template <class Visit>
    void pair_with(const detail::View& image, int first, Visit visit) {
        const int channels = image.type.channels;
        detail::parallel_for(size_.height, image.bytes(), [&](std::int64_t top, std::int64_t bottom) {
            for (std::int64_t y = top; y < bottom; ++y) {
                for (int c = 0; c < channels; ++c) {
                    float* element = image.row<float>(y) + c;
                    float* place = row(y).plane(first + c);
                    for (int x = 0; x < size_.width; ++x, element += channels) visit(*element, place[x]);
                }
            }
        });
    }

private:
    Size size_;
    int components_;
    std::ptrdiff_t plane_step_;
    std::ptrdiff_t row_step_;
    std::vector<float> values_;
};

/// Returns the units of change. A row's duals move as soon as the flow below it has, while it is in the
/// cache; but those at the foot of a band wait until the next band has read them.
std::uint64_t iterate(const ir::Relaxation& how, const RelaxationLoops& loops, FlowPlanes& planes,
                      int height) {
    constexpr std::int64_t band_rows = 32;
    const auto bands = detail::divide_up<std::int64_t>(height, band_rows);
    const auto foot_of = [&](std::int64_t band) {
        return std::min<std::int64_t>((band + 1) * band_rows, height) - 1;
    };
    std::atomic<std::uint64_t> units = 0;
    detail::parallel_for(bands, planes.bytes(), [&](std::int64_t first, std::int64_t last) {
        std::uint64_t own = 0;
        for (std::int64_t y = first * band_rows; y <= foot_of(last - 1); ++y) {
            own += loops.move_flow(how, planes.row(y), planes.row(y - 1));
            if (y % band_rows != 0) loops.move_duals(how, planes.row(y - 1), planes.row(y));
        }
        units += own;
    });
    detail::parallel_for(bands, planes.bytes() / band_rows, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t band = first; band < last; ++band)
            loops.move_duals(how, planes.row(foot_of(band)),
                             planes.row(std::min<std::int64_t>(foot_of(band) + 1, height - 1)));
    });
    return units;
}

}  // namespace

void relax_flow(const detail::PrimitiveCall& call) {
    const auto how = call.payload.as<ir::Relaxation>();
    const Size size = call.result().size;
    const int components = call.result().type.channels;
    const int duals = FlowRow::terms + components;
    FlowPlanes planes(size, components);
    const auto read = [](float element, float& place) { place = element; };
    planes.pair_with(call.operand(0), FlowRow::g_x, read);
    planes.pair_with(call.operand(1), FlowRow::terms, read);
    planes.pair_with(call.operand(2), duals, read);
    detail::parallel_for(size.height, call.operand(0).bytes(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t y = first; y < last; ++y) {
            const FlowRow row = planes.row(y);
            for (int x = 0; x < size.width; ++x) {
                const float across = row.plane(FlowRow::g_x)[x];
                const float down = row.plane(FlowRow::g_y)[x];
                row.plane(FlowRow::per_texture)[x] =
                    1 / std::max(across * across + down * down, ir::Relaxation::least_texture);
            }
        }
    });

    const RelaxationLoops loops = relaxation_loops(components);
    for (int i = 0; i < how.iterations; ++i) {
        if (how.has_settled(iterate(how, loops, planes, size.height), size.width, size.height)) break;
    }
    const auto write = [](float& element, float place) { element = place; };
    planes.pair_with(call.result(), FlowRow::terms, write);
    if (call.result(1).data != nullptr) planes.pair_with(call.result(1), duals, write);
}

}  // namespace pixfuse::cpu
