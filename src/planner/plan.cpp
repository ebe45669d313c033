#include "planner/plan.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "planner/schedule.hpp"
#include "planner/step_order.hpp"
#include "planner/tiers.hpp"

namespace pixfuse::detail {
namespace {

using ir::Family;
using ir::Op;

/// Builds the steps from the last wave to the first, so that only what is read gets computed.
class Planner {
public:
    explicit Planner(const ir::Structure& structure)
        : structure_(structure),
          vertices_(structure.vertices),
          schedule_(structure),
          image_of_(vertices_.size(), -1) {
        for (int output = 0; output < std::ssize(structure.roots); ++output) {
            const int root = structure.roots[output];
            const int image = add_image({.vertex = root, .output = output});
            if (image_of_[root] < 0 && vertices_[root].op != Op::load) image_of_[root] = image;
            want(image);
        }
    }

    Plan run(ir::Balance balance) && {
        while (!wanted_.empty()) {
            const auto last = wanted_.extract(std::prev(wanted_.end()));
            add_wave(last.key(), last.mapped());
        }
        std::reverse(plan_.steps.begin(), plan_.steps.end());
        note_writes();
        join_tiers(plan_, structure_, balance);
        for (Step& step : plan_.steps) {
            if (!step.is_primitive()) step.program.flatten();
        }
        note_writes();
        put_off_steps(plan_);
        note_writes();
        for (int step = 0; step < std::ssize(plan_.steps); ++step) note_reads(step);
        return std::move(plan_);
    }

private:
    int add_image(const PlannedImage& image) {
        plan_.images.push_back(image);
        return static_cast<int>(plan_.images.size()) - 1;
    }

    bool is_primitive_result(int image) const {
        const int vertex = plan_.images[image].vertex;
        return ir::family(vertices_[vertex].op) == Family::primitive && image_of_[vertex] == image;
    }

    void want(int image) {
        const int vertex = plan_.images[image].vertex;
        // A second output of one primitive is a copy of the first.
        const bool copies =
            ir::family(vertices_[vertex].op) == Family::primitive && !is_primitive_result(image);
        wanted_[schedule_[vertex].wave + (copies ? 1 : 0)].push_back(image);
    }

    int image_to_read(int vertex) {
        if (image_of_[vertex] < 0) {
            const bool is_input = vertices_[vertex].op == Op::load;
            image_of_[vertex] = add_image({.vertex = vertex, .is_input = is_input});
            if (!is_input) want(image_of_[vertex]);
        }
        return image_of_[vertex];
    }

    /// The image whose pixels the kernel for this vertex runs over.
    int domain_of(int vertex) const {
        return schedule_[vertex].reduced >= 0 ? schedule_[vertex].reduced : vertex;
    }

    void add_wave(int wave, const std::vector<int>& images) {
        std::map<std::array<int, 3>, std::vector<int>> groups;
        std::map<int, std::vector<int>> primitives;  // The results of each that are wanted.
        for (const int image : images) {
            const int vertex = plan_.images[image].vertex;
            if (is_primitive_result(image)) {
                const ir::Vertex& v = vertices_[vertex];
                const bool is_later = v.op == Op::later_result;
                std::vector<int>& results = primitives[is_later ? v.in[0] : vertex];
                const std::size_t index = is_later ? v.variant.result_index() : 0;
                results.resize(std::max(results.size(), index + 1), -1);
                results[index] = image;
                continue;
            }
            // A wide kernel has a thread per element, so all that it stores must have as many channels.
            const ir::Vertex& domain = vertices_[domain_of(vertex)];
            groups[{-domain.size_class, schedule_[vertex].wide ? domain.channels : 0,
                    vertices_[vertex].batch_class}]
                .push_back(image);
        }
        for (auto& [primitive, results] : primitives) add_primitive(wave, primitive, std::move(results));
        // Scalars come last here, and so run first: the host may be waiting for one.
        for (const auto& [key, group] : groups) {
            for (std::span rest(group); !rest.empty();) rest = rest.subspan(add_kernel(wave, rest));
        }
    }

    void add_primitive(int wave, int vertex, std::vector<int> results) {
        if (results[0] < 0) results[0] = add_image({.vertex = vertex});
        Step step;
        step.vertex = step.items_vertex = vertex;
        const bool takes_source = ir::takes_source(vertices_[vertex].op);
        for (const int operand : ir::all_operands(vertices_, vertex)) {
            const bool is_weights = vertices_[operand].op == Op::weights;
            const bool is_source = takes_source && step.images.empty();
            for (int link = operand; is_weights && link >= 0; link = vertices_[link].in[0])
                step.chain_vertices.push_back(link);
            step.images.push_back(is_weights || is_source ? -1 : image_to_read(operand));
        }
        if (takes_source) add_source(wave, step);
        step.operands = step.images.size();
        step.images.insert(step.images.end(), results.begin(), results.end());
        plan_.steps.push_back(std::move(step));
    }

    void add_source(int wave, Step& step) {
        ir::ProgramBuilder builder = schedule_.builder(wave);
        step.source_vertex = vertices_[step.vertex].in[0];
        const int stored = builder.store(step.source_vertex);
        ir::BoundProgram bound = std::move(builder).finish();
        step.source = std::move(bound.program);
        step.payload_vertices = std::move(bound.payload_vertices);
        for (int view = 0; view < stored; ++view)
            step.images.push_back(image_to_read(bound.view_vertices[view]));
    }

    /// Adds a kernel for the first few of `images`, and returns how many.
    std::size_t add_kernel(int wave, std::span<const int> images) {
        ir::ProgramBuilder builder = schedule_.builder(wave);
        std::map<int, int> stored;
        for (const int image : images) {
            const int vertex = plan_.images[image].vertex;
            if (!stored.empty() && builder.cost() + schedule_[vertex].cost > 2 * max_value_cost) break;
            stored[builder.store(vertex)] = image;
        }
        Step step;
        step.weight = builder.cost();
        ir::BoundProgram bound = std::move(builder).finish();
        step.program = std::move(bound.program);
        step.items_vertex = plan_.images[images.front()].vertex;
        step.vertex = domain_of(step.items_vertex);
        step.payload_vertices = std::move(bound.payload_vertices);
        for (int view = 0; view < step.program.views; ++view) {
            step.images.push_back(stored.contains(view) ? stored[view]
                                                        : image_to_read(bound.view_vertices[view]));
        }
        plan_.steps.push_back(std::move(step));
        return stored.size();
    }

    void note_writes() {
        for (int index = 0; index < std::ssize(plan_.steps); ++index) {
            const Step& step = plan_.steps[index];
            for (const ir::Program* tier : step.program.all_tiers()) {
                for (const ir::Store& store : tier->stores) {
                    if (store.view >= 0) plan_.images[step.images[store.view]].written_at = index;
                }
            }
            if (!step.is_primitive()) continue;
            for (const int result : std::span(step.images).subspan(step.operands)) {
                if (result >= 0) plan_.images[result].written_at = index;
            }
        }
    }

    void note_reads(int index) {
        const Step& step = plan_.steps[index];
        const auto note_read = [&](int slot, bool in_place) {
            PlannedImage& image = plan_.images[step.images[slot]];
            image.read_in_place = in_place && (image.last_read_at != index || image.read_in_place);
            image.last_read_at = index;
        };
        const auto require = [&](int image, Packing packing) {
            plan_.images[image].packing = std::max(plan_.images[image].packing, packing);
        };
        if (step.is_primitive()) {
            for (int slot = 0; slot < std::ssize(step.images); ++slot) {
                if (step.images[slot] < 0) continue;
                require(step.images[slot], ir::packing(vertices_[step.vertex].op));
                if (static_cast<std::size_t>(slot) < step.operands)
                    note_read(slot, slot == ir::updated_operand(vertices_[step.vertex].op));
            }
            step.source.for_each_instruction([&](const ir::Instruction& i) {
                if (i.op == Op::lookup)
                    require(step.images[step.first_of_source() + i.view], Packing::continuous);
            });
            return;
        }
        const auto note_instruction = [&](const ir::Instruction& i, bool own_pixels) {
            if (i.view < 0) return;
            if (i.op == Op::lookup) require(step.images[i.view], Packing::continuous);
            note_read(i.view, own_pixels && i.op == Op::load && i.stage == ir::Stage::pixel && i.map < 0);
        };
        // An earlier tier may write a pixel before a later one reads it.
        const bool in_one_go = !step.program.is_wide() && step.program.tiers.empty();
        for (const ir::Instruction& i : step.program.code) note_instruction(i, in_one_go);
        for (const auto* inner : {&step.program.sources, &step.program.tiers}) {
            for (const ir::Program& program : *inner)
                program.for_each_instruction([&](const ir::Instruction& i) { note_instruction(i, false); });
        }
    }

    const ir::Structure& structure_;
    const std::vector<ir::Vertex>& vertices_;
    Schedule schedule_;
    std::vector<int> image_of_;               ///< Where each vertex is read from, once something does.
    std::map<int, std::vector<int>> wanted_;  ///< The images that each wave must write.
    Plan plan_;
};

}  // namespace

bool suits(const View& view, Packing packing) {
    if (packing == Packing::continuous)
        return view.end() - view.begin() == view.bytes() && view.continuous() && view.begin() % 16 == 0;
    const std::uintptr_t address = view.begin() | view.item_step;
    const std::size_t pixel = size_of(view.type);
    // No access takes a whole pixel of any other size.
    if (packing == Packing::gapless)
        return view.continuous() && (!std::has_single_bit(pixel) || address % pixel == 0);
    return packing == Packing::any || ((address | view.step) % pixel == 0 && view.step / pixel <= INT32_MAX);
}

Plan make_plan(const ir::Structure& structure, ir::Balance balance) {
    return Planner(structure).run(balance);
}

}  // namespace pixfuse::detail
