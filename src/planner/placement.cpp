#include <pixfuse/detail/placement.hpp>

#include <cmath>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "ir/dag.hpp"
#include "ir/shared/stencils.hpp"

namespace pixfuse::detail {
namespace {

// Round figures for a desktop, in nanoseconds. The choice matters only where the two sides are far apart.
constexpr double round_trip_time = 25'000;
constexpr double transfer_time_per_byte = 1 / 15.0;
constexpr double thread_time_per_byte = 1 / 15.0;
constexpr int threads_that_fill_memory = 4;
constexpr double time_per_float_step = 0.05;

double elements_of(const Node& node) {
    return static_cast<double>(node.size.area()) * node.type.channels;
}

double bytes_of(const Node& node) {
    return static_cast<double>(image_bytes(node.size, node.type)) * node.items;
}

/// The work of one of the node's items on a CPU, as a count of simple steps on one float.
double float_steps(const Node& node) {
    using ir::Op;
    const double floats = elements_of(node) * static_cast<double>(size_of(node.type.depth)) / sizeof(float);
    const int effort = ir::facts(node.op).effort;
    switch (node.op) {
        case Op::resize: return effort * elements_of(node) + elements_of(*node.in[0]);
        case Op::filter: {
            const ir::Frame frame = node.variant.frame();
            return elements_of(node) * (4 + frame.width + frame.height);
        }
        case Op::sample: return effort * elements_of(node);
        case Op::gemm: {
            const double depth = static_cast<double>(node.in[0]->size.area()) / std::max(node.size.height, 1);
            return floats * node.type.channels * depth / 2;
        }
        case Op::dft: return 20 * elements_of(node) * std::log2(elements_of(node) + 1);
        case Op::correlate:
            if (node.payload.as<ir::Correlation>().by_blocks) return 150 * floats;
            return node.in[2] != nullptr ? floats : floats * static_cast<double>(node.in[1]->size.area());
        case Op::wide_median: {
            const double side = std::min(node.payload.as<ir::WindowGrid>().width, 21);
            return ir::facts(Op::window_median).effort * floats * side * side;
        }
        case Op::wide_filter: {
            const auto grid = node.payload.as<ir::WindowGrid>();
            return elements_of(node) * (4 + grid.width + grid.height);
        }
        default: break;
    }
    const ir::Family family = ir::family(node.op);
    if (family == ir::Family::window) {
        const auto grid = node.payload.as<ir::WindowGrid>();
        return effort * floats * grid.width * grid.height;
    }
    const bool visits_operand = family == ir::Family::reduction || family == ir::Family::primitive;
    return effort * (visits_operand ? elements_of(*node.in[0]) : floats);
}

}  // namespace

bool is_worth_transfers(std::span<const Expr> values) {
    double bytes = 0;
    double steps = 0;
    std::vector<const Node*> roots;
    for (const Expr& value : values) {
        roots.push_back(Access::node(value));
        bytes += bytes_of(*roots.back());
    }
    ir::Dag dag;
    dag.read(roots, false);
    for (const Node* node : dag.nodes()) {
        if (node->op == ir::Op::load) bytes += bytes_of(*node);
        steps += float_steps(*node) * (node->op == ir::Op::fold_items ? node->in[0] : node)->items;
    }
    const int threads = thread_count();
    const double on_cpu = std::max(bytes * thread_time_per_byte / std::min(threads, threads_that_fill_memory),
                                   steps * time_per_float_step / threads);
    return round_trip_time + bytes * transfer_time_per_byte < on_cpu;
}

}  // namespace pixfuse::detail
