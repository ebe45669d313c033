#include "runtime/plan.hpp"

#include <algorithm>
#include <map>

#include "runtime/schedule.hpp"

namespace pixfuse::detail {
namespace {

using ir::Family;
using ir::Op;

/// Builds the steps from the last wave to the first, so that only what is read gets computed.
class Planner {
public:
    explicit Planner(const ir::Structure& structure)
        : vertices_(structure.vertices), schedule_(vertices_), buffer_of_(vertices_.size(), -1) {
        for (int output = 0; output < std::ssize(structure.roots); ++output) {
            const int root = structure.roots[output];
            const int buffer = add_buffer({.vertex = root, .output = output});
            if (buffer_of_[root] < 0 && vertices_[root].op != Op::load) buffer_of_[root] = buffer;
            want(buffer);
        }
    }

    Plan run() && {
        while (!wanted_.empty()) {
            const auto last = wanted_.extract(std::prev(wanted_.end()));
            add_wave(last.key(), last.mapped());
        }
        std::reverse(plan_.steps.begin(), plan_.steps.end());
        for (int step = 0; step < std::ssize(plan_.steps); ++step) note_accesses(step);
        return std::move(plan_);
    }

private:
    int add_buffer(const Buffer& buffer) {
        plan_.buffers.push_back(buffer);
        return static_cast<int>(plan_.buffers.size()) - 1;
    }

    bool is_primitive_result(int buffer) const {
        const int vertex = plan_.buffers[buffer].vertex;
        return ir::family(vertices_[vertex].op) == Family::primitive && buffer_of_[vertex] == buffer;
    }

    void want(int buffer) {
        const int vertex = plan_.buffers[buffer].vertex;
        // A second output of one primitive is a copy of the first.
        const bool copies =
            ir::family(vertices_[vertex].op) == Family::primitive && !is_primitive_result(buffer);
        wanted_[schedule_[vertex].wave + (copies ? 1 : 0)].push_back(buffer);
    }

    int buffer_to_read(int vertex) {
        if (buffer_of_[vertex] < 0) {
            const bool is_input = vertices_[vertex].op == Op::load;
            buffer_of_[vertex] = add_buffer({.vertex = vertex, .is_input = is_input});
            if (!is_input) want(buffer_of_[vertex]);
        }
        return buffer_of_[vertex];
    }

    /// The image whose pixels the kernel for this vertex runs over.
    int domain_of(int vertex) const {
        return schedule_[vertex].reduced >= 0 ? schedule_[vertex].reduced : vertex;
    }

    void add_wave(int wave, const std::vector<int>& buffers) {
        std::map<std::pair<int, int>, std::vector<int>> groups;
        for (const int buffer : buffers) {
            const int vertex = plan_.buffers[buffer].vertex;
            if (is_primitive_result(buffer)) {
                add_primitive(buffer);
                continue;
            }
            // A wide kernel has a thread per element, so all that it stores must have as many channels.
            const ir::Vertex& domain = vertices_[domain_of(vertex)];
            groups[{-domain.size_class, schedule_[vertex].wide ? domain.channels : 0}].push_back(buffer);
        }
        // Scalars come last here, and so run first: the host may be waiting for one.
        for (const auto& [key, group] : groups) {
            for (std::span rest(group); !rest.empty();) rest = rest.subspan(add_kernel(wave, rest));
        }
    }

    void add_primitive(int buffer) {
        Step step;
        step.vertex = plan_.buffers[buffer].vertex;
        for (const int operand : vertices_[step.vertex].in) {
            if (operand >= 0) step.buffers.push_back(buffer_to_read(operand));
        }
        step.buffers.push_back(buffer);
        plan_.steps.push_back(std::move(step));
    }

    /// Adds a kernel for the first few of `buffers`, and returns how many.
    std::size_t add_kernel(int wave, std::span<const int> buffers) {
        ir::ProgramBuilder builder = schedule_.builder(wave);
        std::map<int, int> stored;
        for (const int buffer : buffers) {
            const int vertex = plan_.buffers[buffer].vertex;
            if (!stored.empty() && builder.cost() + schedule_[vertex].cost > 2 * max_value_cost) break;
            stored[builder.store(vertex)] = buffer;
        }
        ir::BoundProgram bound = std::move(builder).finish();
        Step step;
        step.program = std::move(bound.program);
        step.vertex = domain_of(plan_.buffers[buffers.front()].vertex);
        step.payload_vertices = std::move(bound.payload_vertices);
        for (int view = 0; view < step.program.views; ++view) {
            step.buffers.push_back(stored.contains(view) ? stored[view]
                                                         : buffer_to_read(bound.view_vertices[view]));
        }
        plan_.steps.push_back(std::move(step));
        return stored.size();
    }

    void note_accesses(int index) {
        const Step& step = plan_.steps[index];
        const auto note_read = [&](int slot, bool in_place) {
            Buffer& buffer = plan_.buffers[step.buffers[slot]];
            buffer.read_in_place = in_place && (buffer.last_read_at != index || buffer.read_in_place);
            buffer.last_read_at = index;
        };
        const auto require = [&](int buffer, Packing packing) {
            plan_.buffers[buffer].packing = std::max(plan_.buffers[buffer].packing, packing);
        };
        if (step.is_primitive()) {
            const Op op = vertices_[step.vertex].op;
            for (const int buffer : step.buffers) {
                require(buffer, op == Op::dft    ? Packing::continuous
                                : op == Op::gemm ? Packing::whole_pixels
                                                 : Packing::any);
            }
            for (int slot = 0; slot + 1 < std::ssize(step.buffers); ++slot) note_read(slot, false);
            plan_.buffers[step.buffers.back()].written_at = index;
            return;
        }
        const auto note_instruction = [&](const ir::Instruction& i, bool own_pixels) {
            if (i.view < 0) return;
            if (i.op == Op::lookup) require(step.buffers[i.view], Packing::continuous);
            note_read(i.view, own_pixels && i.op == Op::load && i.stage == ir::Stage::pixel && i.map < 0);
        };
        const bool whole_pixels = !step.program.is_wide();
        for (const ir::Instruction& i : step.program.code) note_instruction(i, whole_pixels);
        for (const ir::Program& source : step.program.sources)
            source.for_each_instruction([&](const ir::Instruction& i) { note_instruction(i, false); });
        for (const ir::Store& store : step.program.stores)
            plan_.buffers[step.buffers[store.view]].written_at = index;
    }

    const std::vector<ir::Vertex>& vertices_;
    Schedule schedule_;
    std::vector<int> buffer_of_;              ///< Where each vertex is read from, once something does.
    std::map<int, std::vector<int>> wanted_;  ///< The buffers that each wave must write.
    Plan plan_;
};

}  // namespace

bool suits(const View& view, Packing packing) {
    const auto address = reinterpret_cast<std::uintptr_t>(view.data);
    if (packing == Packing::continuous) return view.continuous() && address % 16 == 0;
    const std::size_t pixel = size_of(view.type);
    return packing == Packing::any || ((address | view.step) % pixel == 0 && view.step / pixel <= INT32_MAX);
}

Plan make_plan(const ir::Structure& structure) {
    return Planner(structure).run();
}

}  // namespace pixfuse::detail
