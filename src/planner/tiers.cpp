#include "planner/tiers.hpp"

#include <pixfuse/layout.hpp>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "ir/rings.hpp"
#include "ir/tiling.hpp"
#include "planner/schedule.hpp"

namespace pixfuse::detail {
namespace {

using ir::Instruction;
using ir::Op;
using ir::Program;

/// In instructions for each pixel of a large image.
constexpr double cost_of_launch = 8;

/// More would mostly lengthen the compilation.
constexpr std::size_t most_tiers = 6;

/// Whether a reader can do with the pixels around its tile. The far side, which a wrap shows, is not there.
bool stays_near(const Instruction& reader) {
    if (!reader.has_frame())
        return reader.op == Op::load && reader.stage == ir::Stage::pixel && reader.map < 0;
    constexpr auto wrap = static_cast<int>(Border::wrap);
    return reader.variant.frame().border_x != wrap && reader.variant.frame().border_y != wrap;
}

/// Whether the program could take its pixels tile by tile from the source of its resize. One that enlarges
/// might have too few tiles to keep a GPU busy.
bool may_resize_tiles(const Program& program) {
    const auto resize = std::ranges::find(program.code, Op::resize, &Instruction::op);
    return std::ranges::count(program.code, Op::resize, &Instruction::op) == 1 && !program.reduces() &&
           resize->map < 0 && resize->variant.resize_form().shrinks &&
           resize->variant.resize_form().has_fixed_taps() && program.sources[resize->source].sources.empty();
}

/// Calls `visit(read, reader, tier)` for each instruction that reads a view. Where a stencil's source loads
/// its own pixel, the reader is the stencil.
template <class Visit>
void for_each_read(const Program& program, Visit visit) {
    for (const Program* tier : program.all_tiers()) {
        for (const Instruction& i : tier->code) {
            if (i.view >= 0) visit(i, i, *tier);
            if (i.source < 0) continue;
            tier->sources[i.source].for_each_instruction([&](const Instruction& read) {
                if (read.view >= 0) visit(read, stays_near(read) ? i : read, *tier);
            });
        }
    }
}

/// Gives a program other slots. `place(view)` is the new view and the image on the chip; one may be -1.
template <class Place>
void move_slots(Program& program, int first_payload, Place place) {
    const auto shift = [first_payload](int& payload) { payload += payload >= 0 ? first_payload : 0; };
    for (Instruction& i : program.code) {
        shift(i.payload);
        shift(i.weights);
        if (i.view >= 0) std::tie(i.view, i.on_chip) = place(i.view);
    }
    for (ir::Map& map : program.maps) shift(map.payload);
    for (Program& source : program.sources) move_slots(source, first_payload, place);
}

class Joiner {
public:
    Joiner(Plan& plan, const ir::Structure& structure, ir::Balance balance)
        : plan_(plan),
          vertices_(structure.vertices),
          for_gpu_(structure.for_gpu),
          balance_(balance),
          readers_(plan.images.size()),
          places_(plan.steps.size()) {
        std::iota(places_.begin(), places_.end(), 0);
        for (const int step : places_) {
            for (const int image : plan.steps[step].images) {
                if (image >= 0 && plan.images[image].written_at != step) readers_[image].push_back(step);
            }
        }
    }

    void run() && {
        for (auto step = static_cast<int>(places_.size()); step-- > 0;) {
            while (places_[step] == step && join_a_writer(step)) {
            }
        }
        std::vector<Step> steps;
        for (int step = 0; step < std::ssize(places_); ++step) {
            if (places_[step] == step) steps.push_back(std::move(plan_.steps[step]));
        }
        plan_.steps = std::move(steps);
        drop_unused_images();
    }

private:
    bool join_a_writer(int reader) {
        const Step& step = plan_.steps[reader];
        if (step.is_primitive() || step.program.is_wide() || step.program.tiers.size() + 1 >= most_tiers)
            return false;
        std::set<int, std::greater<>> writers;
        for_each_read(step.program,
                      [&](const Instruction& read, const Instruction& by, const Program& /*tier*/) {
                          const int writer = plan_.images[step.images[read.view]].written_at;
                          if ((by.has_frame() || by.op == Op::resize) && writer >= 0) writers.insert(writer);
                      });
        for (const int writer : writers) {
            if (!may_join(writer, reader)) continue;
            Step both = joined(writer, reader);
            if (!gains(both, plan_.steps[writer], step)) continue;
            plan_.steps[reader] = std::move(both);
            places_[writer] = reader;
            return true;
        }
        return false;
    }

    bool may_join(int writer, int reader) const {
        const Step& first = plan_.steps[writer];
        const Step& second = plan_.steps[reader];
        if (first.is_primitive() || first.program.is_wide() || first.program.reduces() ||
            !first.program.tiers.empty() || first.weight + second.weight > 2 * max_value_cost)
            return false;
        if (vertices_[first.items_vertex].batch_class != vertices_[second.items_vertex].batch_class)
            return false;
        const bool resizes = !second.program.has_frames();
        if (resizes && !may_resize_tiles(second.program)) return false;
        // The writer's work moves to the reader's place.
        for (const ir::Store& store : first.program.stores) {
            const auto comes_sooner = [&](int other) { return places_[other] < reader; };
            if (std::ranges::any_of(readers_[first.images[store.view]], comes_sooner)) return false;
        }
        // Such readers have the writer's size, so all tiers have one.
        bool all_near = true;
        for_each_read(
            second.program, [&](const Instruction& read, const Instruction& by, const Program& tier) {
                if (plan_.images[second.images[read.view]].written_at != writer) return;
                all_near &= resizes && &tier == &second.program ? by.op == Op::resize : stays_near(by);
            });
        return all_near && (!for_gpu_ || agrees_on_borders(second, writer));
    }

    /// Whether each tier gives each of the writer's results one border, apart from constant ones. A GPU
    /// writes that border around the tile.
    bool agrees_on_borders(const Step& reader, int writer) const {
        std::map<std::tuple<const Program*, int, int>, int> borders;  // By tier, image and axis.
        bool agrees = true;
        const auto note = [&](const Instruction& read, const Instruction& by, const Program& tier) {
            const int image = reader.images[read.view];
            if (!by.has_frame() || plan_.images[image].written_at != writer) return;
            const std::array own{by.variant.frame().border_x, by.variant.frame().border_y};
            for (int axis = 0; axis < 2; ++axis) {
                if (own[axis] == 0) continue;
                agrees &= borders.try_emplace({&tier, image, axis}, own[axis]).first->second == own[axis];
            }
        };
        for_each_read(reader.program, note);
        return agrees;
    }

    Step joined(int writer, int reader) const {
        const Step& first = plan_.steps[writer];
        const Step& second = plan_.steps[reader];
        Step both = second;
        both.images.clear();
        both.weight += first.weight;
        both.payload_vertices.insert(both.payload_vertices.end(), first.payload_vertices.begin(),
                                     first.payload_vertices.end());
        const auto view_of = [&](int image) {
            if (std::ranges::count(both.images, image) == 0) both.images.push_back(image);
            return static_cast<int>(std::ranges::find(both.images, image) - both.images.begin());
        };
        int images_on_chip = 0;
        for (const Program& tier : second.program.tiers)
            images_on_chip += static_cast<int>(std::ranges::count_if(
                tier.stores, [](const ir::Store& store) { return store.on_chip >= 0; }));

        Program earliest = first.program;
        std::map<int, int> on_chip;
        for (ir::Store& store : earliest.stores) {
            const int image = first.images[store.view];
            const auto here =
                std::ranges::count_if(readers_[image], [&](int other) { return places_[other] == reader; });
            if (here > 0) store.on_chip = on_chip[image] = images_on_chip++;
            const bool leaves = plan_.images[image].output >= 0 || here < std::ssize(readers_[image]);
            store.view = leaves ? view_of(image) : -1;
        }
        move_slots(earliest, static_cast<int>(second.payload_vertices.size()),
                   [&](int view) { return std::pair(view_of(first.images[view]), -1); });
        const auto move_reader = [&](Program& tier) {
            move_slots(tier, 0, [&](int view) {
                const int image = second.images[view];
                return on_chip.contains(image) ? std::pair(-1, on_chip[image])
                                               : std::pair(view_of(image), -1);
            });
            for (ir::Store& store : tier.stores)
                store.view = store.view >= 0 ? view_of(second.images[store.view]) : -1;
        };
        move_reader(both.program);
        std::ranges::for_each(both.program.tiers, move_reader);
        both.program.tiers.insert(both.program.tiers.begin(), std::move(earliest));
        both.program.views = static_cast<int>(both.images.size());
        both.program.payloads = static_cast<int>(both.payload_vertices.size());
        return both;
    }

    bool gains(const Step& both, const Step& first, const Step& second) {
        if (!for_gpu_) return ir::suits_rings(both.program);
        // It takes the sizes for equal, as they may be.
        const ir::Tiling tiling = ir::Tiling::of(both.program);
        if (!tiling.is_possible()) return false;
        const double more_work =
            tiling.cost - ir::Tiling::of(first.program).cost - ir::Tiling::of(second.program).cost;
        const double fewer_bytes = bytes_of(first) + bytes_of(second) - bytes_of(both);
        bool has_64f = false;
        // A join repeats the writer's work in its halo.
        first.program.for_each_instruction([&](const Instruction& i) {
            has_64f |= i.stage == ir::Stage::pixel && i.type.depth == Depth::f64;
        });
        const auto gains_with = [&](ir::Balance balance) {
            return more_work * (has_64f ? balance.cost_of_64f : 1) <=
                   fewer_bytes * balance.cost_of_byte + cost_of_launch;
        };
        const bool verdict = gains_with(balance_);
        for (const ir::Balance other : ir::Balance::all())
            plan_.depends_on_balance |= gains_with(other) != verdict;
        return verdict;
    }

    /// For each pixel.
    double bytes_of(const Step& step) const {
        std::size_t bytes = 0;
        for (const int image : step.images) bytes += size_of(vertices_[plan_.images[image].vertex].type());
        return static_cast<double>(bytes);
    }

    void drop_unused_images() {
        std::vector<int> moved_to(plan_.images.size(), -1);
        for (const Step& step : plan_.steps) {
            for (const int image : step.images) {
                if (image >= 0) moved_to[image] = 0;
            }
        }
        std::vector<PlannedImage> images;
        for (std::size_t image = 0; image < moved_to.size(); ++image) {
            if (moved_to[image] < 0) continue;
            moved_to[image] = static_cast<int>(images.size());
            images.push_back(plan_.images[image]);
        }
        plan_.images = std::move(images);
        for (Step& step : plan_.steps) {
            for (int& image : step.images) image = image >= 0 ? moved_to[image] : -1;
        }
    }

    Plan& plan_;
    const std::vector<ir::Vertex>& vertices_;
    bool for_gpu_;
    ir::Balance balance_;
    std::vector<std::vector<int>> readers_;  ///< The steps that read each image.
    std::vector<int> places_;                ///< For each step, the one that does its work.
};

}  // namespace

void join_tiers(Plan& plan, const ir::Structure& structure, ir::Balance balance) {
    Joiner(plan, structure, balance).run();
}

}  // namespace pixfuse::detail
