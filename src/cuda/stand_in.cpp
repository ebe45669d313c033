#include "cuda/stand_in.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "core/os.hpp"
#include "cuda/jit/compiler.hpp"

namespace pixfuse::cuda {
namespace {

/// An element reads its whole frame, with no pass along each axis.
constexpr int most_quick_cells = 1024;
constexpr std::size_t most_argument_bytes = 4096 - 512;  // A batch adds its steps.

bool sums_floats(const ir::Program& program) {
    return std::ranges::any_of(program.code, [&](const ir::Instruction& i) {
        if (ir::family(i.op) != ir::Family::reduction || ir::is_extremum(i.op) || i.op == ir::Op::count)
            return false;
        return i.op == ir::Op::spread || is_float(program.code[i.in[0]].type.depth);
    });
}

/// An older NVRTC takes long over any kernel, and its compiles wait for each other. And PTX would be
/// compiled once more, when it is loaded.
bool gains_by_stand_ins(const Compiler& nvrtc, int architecture) {
    return nvrtc.version >= 12040 && choose_target(nvrtc.architectures, architecture).is_native;
}

void read_from_memory(ir::Program& program, const std::map<int, int>& views) {
    for (ir::Instruction& i : program.code) {
        if (i.on_chip >= 0) i.view = views.at(std::exchange(i.on_chip, -1));
    }
    for (ir::Program& source : program.sources) read_from_memory(source, views);
}

}  // namespace

bool suits_a_stand_in(const ir::Program& program, const KernelShape& tuned) {
    // The order of a sum of floats shows. And a thread per element can't finish what a reduction leads to.
    if (tuned.by_elements || sums_floats(program) || (tuned.reduces && tuned.by_tiles())) return false;
    bool has_small_frames = true;
    program.for_each_instruction([&](const ir::Instruction& i) {
        has_small_frames &=
            !i.has_frame() || i.variant.frame().width * i.variant.frame().height <= most_quick_cells;
    });
    return has_small_frames;
}

std::vector<ir::Program> without_tiers(const ir::Program& program, std::vector<Type>& temporaries) {
    std::vector<ir::Program> programs;
    std::map<int, int> views;  // Of the images on the chip.
    for (const ir::Program* tier : program.all_tiers()) {
        ir::Program& apart = programs.emplace_back(*tier);
        apart.tiers.clear();
        read_from_memory(apart, views);
        for (ir::Store& store : apart.stores) {
            if (store.view < 0) {
                store.view = program.views + static_cast<int>(temporaries.size());
                temporaries.push_back(apart.code[store.value].type);
            }
            if (store.on_chip >= 0) views[std::exchange(store.on_chip, -1)] = store.view;
        }
    }
    for (ir::Program& apart : programs) {
        apart.views = program.views + static_cast<int>(temporaries.size());
        apart.payloads = program.payloads;
    }
    return programs;
}

std::optional<Build> only_build() {
    const std::optional<std::string> name = os::environment("PIXFUSE_KERNELS");
    if (!name) return {};
    if (*name != "tuned" && *name != "quick")
        detail::fail("PIXFUSE_KERNELS", "must be tuned or quick, not ", *name);
    return *name == "tuned" ? Build::tuned : Build::quick;
}

std::shared_ptr<const StandIn> StandIn::load(Gpu& gpu, const ir::Program& program, const KernelShape& tuned,
                                             Batching batching) {
    if (!suits_a_stand_in(program, tuned) || !gains_by_stand_ins(compiler(), gpu.properties.architecture))
        return nullptr;
    auto stand_in = std::make_shared<const StandIn>(program, tuned);
    Gpu::Loads loads;
    for (const auto& tier : stand_in->tiers_) {
        if (tier->argument_bytes() > most_argument_bytes) return nullptr;
        loads.push_back(tier->load_of(gpu, false, batching));
    }
    gpu.load(loads);
    return stand_in;
}

StandIn::StandIn(const ir::Program& program, const KernelShape& tuned) : tiled_scaling_(tuned.tiled_scaling) {
    for (ir::Program& tier : without_tiers(program, temporaries_))
        tiers_.push_back(std::make_shared<FusedKernel>(std::move(tier), Build::quick));
}

void StandIn::launch(Launcher& launcher, const detail::Arguments& arguments) const {
    detail::Arguments of_tier = arguments;
    if (tiled_scaling_ >= 0) {
        const auto scaling = arguments.payloads[tiled_scaling_].as<ir::Scaling>();
        of_tier.domain = {scaling.width, scaling.height};
    }
    std::vector<detail::View> views(arguments.views.begin(), arguments.views.end());
    std::vector<std::shared_ptr<std::byte>> memory;
    for (const Type type : temporaries_) {
        views.push_back(detail::View::continuous_at(nullptr, of_tier.domain, type, arguments.items));
        views.back().data = memory.emplace_back(launcher.temporary(views.back().bytes())).get();
    }
    of_tier.views = views;
    for (const auto& tier : tiers_) {
        if (tier == tiers_.back()) of_tier.domain = arguments.domain;
        tier->launch(launcher, of_tier);
    }
}

}  // namespace pixfuse::cuda
