#include "runtime/evaluator.hpp"

#include <algorithm>

#include "core/counters.hpp"
#include "core/fail.hpp"

namespace pixfuse::detail {
namespace {

constexpr std::size_t recent_plan_slots = 128;
constexpr int arena_bytes = 32 << 10;
constexpr std::size_t arena_alignment = 256;

Mat host_image(const View& view) {
    return Mat::wrap(view.data, view.size, view.type, view.step);
}

/// Whether the last step that reads an input may write an output that overlaps it.
bool may_overwrite(const Buffer& input, const View& read, const View& written) {
    return input.read_in_place && coincide(read, written);
}

/// Stands for a temporary that does not exist yet.
View like_a_temporary(Size size, Type type) {
    alignas(arena_alignment) static std::byte stand_in{};
    return View::continuous_at(&stand_in, size, type);
}

PrimitiveCall primitive_call(const ir::Node& node, std::span<const View> views) {
    PrimitiveCall call{node.op, node.detail, node.payload, {}, views.back()};
    std::copy(views.begin(), views.end() - 1, call.in.begin());
    return call;
}

}  // namespace

Mat Evaluator::allocate(Size size, Type type) {
    auto storage = std::make_shared<Storage>(queue_->allocate(image_bytes(size, type)));
    storage->used_by(timeline_, Role::reader);
    ++tally().allocations;
    return Access::make_mat(std::move(storage), size, type, Memory::device, queue_->device);
}

void Evaluator::run(std::span<const ir::Node* const> roots, std::span<const Mat* const> targets) {
    only_step_ = nullptr;
    if (capturing()) check_recordable(roots, targets);
    for (const Mat* target : targets) note_use(*target, Role::writer);
    if (const Mat& source = roots[0]->mat; roots.size() == 1 && roots[0]->op == ir::Op::load) {
        // A plain transfer needs no kernel and no temporary.
        if (queue_->reaches(source) != queue_->reaches(*targets[0])) {
            note_use(source, Role::reader);
            return queue_->reaches(source) ? deliver(View::of(source), *targets[0])
                                           : copy_in(source, View::of(*targets[0]));
        }
    }

    graph_.read(roots, queue_->device.is_cuda());
    RecentPlan& recent = plan_for(graph_.structure());
    const Plan& plan = recent.planned->plan;
    in_place_ = touches_host_ = false;
    if (run_as_one_kernel(plan, targets)) return;

    struct Cleanup {
        std::vector<Place>& places;
        ~Cleanup() { places.clear(); }
    } const frees_temporaries{places_};
    places_.resize(plan.buffers.size());
    arena_used_ = inbox_used_ = 0;
    in_place_ = false;
    place_inputs(plan);
    place_outputs(plan, targets);
    expect(recent, targets);
    stage_inputs(plan);
    for (int index = 0; index < std::ssize(plan.steps); ++index) run_step(plan, plan.steps[index], index);
    deliver_outputs(targets);
}

Evaluator::RecentPlan& Evaluator::plan_for(const ir::Structure& structure) {
    const std::uint64_t fingerprint = structure.fingerprint();
    if (recent_plans_.empty()) recent_plans_.resize(recent_plan_slots);
    RecentPlan& recent = recent_plans_[(fingerprint ^ fingerprint >> 32) % recent_plan_slots];
    if (!recent.planned || recent.planned->structure != structure)
        recent = {plans_.get(structure, fingerprint)};
    plans_.note_use(*recent.planned);
    return recent;
}

void Evaluator::log_use(Mat owner, Role role) {
    use_log_->push_back({Access::shared_storage(owner), role});
}

void Evaluator::note_use(const Use& use) {
    if (const auto storage = use.storage.lock()) storage->used_by(timeline_, use.role);
}

void Evaluator::follow_capture() {
    std::shared_ptr<Timeline> capture = queue_->follow_capture();
    if (capture ? capture == timeline_ : !capturing()) return;
    timeline_ = capture ? std::move(capture) : queue_;
    arena_ = {};  // A graph may run beside the stream's later work, so they share no memory.
}

void Evaluator::check_recordable(std::span<const ir::Node* const> roots,
                                 std::span<const Mat* const> targets) {
    const auto check = [this](const Mat& mat) {
        if (mat.memory() == Memory::host || (queue_->device.is_cuda() && !mat.device().is_cuda())) {
            fail("eval",
                 "the stream is being captured, and a graph can't use host memory or return a value; ",
                 "use pinned or device memory of ", queue_->device);
        }
    };
    for (const Mat* target : targets) check(*target);
    graph_.read(roots, queue_->device.is_cuda());
    for (const ir::Node* node : graph_.nodes()) {
        if (node->op == ir::Op::load && !node->scalar) check(node->mat);
    }
}

// The usual call, which needs no temporary. False, with nothing done, for any other.
bool Evaluator::run_as_one_kernel(const Plan& plan, std::span<const Mat* const> targets) {
    const Step& step = plan.steps.front();
    if (plan.steps.size() > 1 || step.is_primitive()) return false;
    bool resident = true;
    views_.clear();
    for (const int index : step.buffers) {
        const Buffer& buffer = plan.buffers[index];
        const Mat& mat = mat_of(buffer, targets);
        const View& view = views_.emplace_back(View::of(mat));
        if (buffer.packing != Packing::any) return false;
        resident &= queue_->reaches(mat);
        touches_host_ |= mat.memory() == Memory::host;
        if (!buffer.is_input) continue;
        note_use(mat, Role::reader);
        for (const Mat* target : targets) {
            if (!overlap(view, View::of(*target))) continue;
            if (!may_overwrite(buffer, view, View::of(*target))) return false;
            in_place_ = true;
        }
    }
    if (!resident) return run_in_bands(plan, targets);
    queue_->launch(step.kernel, arguments_of(step, graph_.node(step.vertex).size, views_), touches_host_);
    only_step_ = &step;
    return true;
}

void Evaluator::keep_last_run(const CallName& name) {
    if (only_step_ == nullptr) return;
    shortcuts_.keep(name, only_step_->kernel,
                    {graph_.node(only_step_->vertex).size, views_, payloads_, in_place_});
}

bool Evaluator::repeat(const CallName& name) {
    const Shortcuts::Shortcut* known = shortcuts_.find(name);
    if (known == nullptr || !queue_->reaches(*name.images[0])) return false;
    for (std::size_t i = 0; i < name.images.size(); ++i)
        note_use(*name.images[i], i < name.outputs ? Role::writer : Role::reader);
    views_.resize(known->views);
    for (std::size_t i = 0; i < views_.size(); ++i)
        views_[i] = View::of(*name.images[known->image_of_view[i]]);
    queue_->launch(known->kernel, {known->domain, views_, known->payloads, known->in_place}, false);
    return true;
}

// From host memory to host memory, if the one kernel works pixel by pixel.
bool Evaluator::run_in_bands(const Plan& plan, std::span<const Mat* const> targets) {
    using Operand = Transfers::Operand;
    const Step& step = plan.steps.front();
    const auto on_host = [](const Mat* mat) { return mat->memory() == Memory::host; };
    if (std::none_of(targets.begin(), targets.end(), on_host) || queue_->transfers() == nullptr ||
        step.program.reduces() || step.program.needs_coordinates()) {
        return false;
    }
    std::vector<Operand> operands;
    for (const int index : step.buffers) {
        const Buffer& buffer = plan.buffers[index];
        const Mat& mat = mat_of(buffer, targets);
        if (!buffer.read_in_place || !(on_host(&mat) || queue_->reaches(mat))) return false;
        operands.push_back({View::of(mat), !on_host(&mat)    ? Operand::resident
                                           : buffer.is_input ? Operand::host_input
                                                             : Operand::host_output});
    }
    const auto is_uploaded = [](const Operand& operand) { return operand.role == Operand::host_input; };
    if (std::none_of(operands.begin(), operands.end(), is_uploaded)) return false;
    Forecast::Launch band{step.kernel, operands[0].view.size};
    for (const auto& [view, role] : operands)
        band.views.push_back(role == Operand::resident ? view : like_a_temporary(view.size, view.type));
    return queue_->transfers()->run_in_bands(
        operands, [&] { queue_->expect({{band}}); },
        [&](std::span<const View> views) {
            launch_midway(step.kernel, arguments_of(step, views[0].size, views));
        });
}

Arguments Evaluator::arguments_of(const Step& step, Size domain, std::span<const View> views) {
    payloads_.clear();
    for (const int vertex : step.payload_vertices) payloads_.push_back(graph_.node(vertex).payload);
    return {domain, views, payloads_, in_place_};
}

// The call can't start over once it has done something. It has made sure of its kernels, but one that it did
// not foresee is loaded here.
void Evaluator::launch_midway(const KernelRef& kernel, const Arguments& arguments) {
    try {
        queue_->launch(kernel, arguments, touches_host_);
    } catch (const Unloaded& unloaded) {
        unloaded.load();
        queue_->launch(kernel, arguments, touches_host_);
    }
}

void Evaluator::place_temporary(Place& place, Size size, Type type) {
    const std::size_t bytes = round_up(image_bytes(size, type), arena_alignment);
    if (bytes > arena_bytes - arena_used_) {
        queue_->reclaimer.admit(*queue_);  // A long plan drops temporaries as it goes.
        place.temporary = allocate(size, type);
        place.view = View::of(place.temporary);
        return;
    }
    if (arena_.empty()) arena_ = allocate({arena_bytes, 1}, Depth::u8);
    place.view = View::continuous_at(arena_.row<std::byte>(0) + arena_used_, size, type);
    arena_used_ += bytes;
}

void Evaluator::place_inputs(const Plan& plan) {
    for (std::size_t index = 0; index < places_.size(); ++index) {
        if (!plan.buffers[index].is_input) continue;
        const Mat& input = graph_.node(plan.buffers[index].vertex).mat;
        note_use(input, Role::reader);
        touches_host_ |= input.memory() == Memory::host;
        // Any other is copied to a temporary.
        if (queue_->reaches(input) && suits(View::of(input), plan.buffers[index].packing))
            places_[index].view = View::of(input);
    }
}

void Evaluator::stage_inputs(const Plan& plan) {
    for (std::size_t index = 0; index < places_.size(); ++index) {
        if (!plan.buffers[index].is_input || places_[index].view.data != nullptr) continue;
        const Mat& input = graph_.node(plan.buffers[index].vertex).mat;
        place_temporary(places_[index], input.size(), input.type());
        copy_in(input, places_[index].view);
    }
}

// The plan's first buffers are the outputs, in order.
void Evaluator::place_outputs(const Plan& plan, std::span<const Mat* const> targets) {
    for (std::size_t output = 0; output < targets.size(); ++output) {
        const Mat& target = *targets[output];
        const int written_at = plan.buffers[output].written_at;
        Place& place = places_[output];
        place.view = View::of(target);
        place.detoured = !queue_->reaches(target) || !suits(place.view, plan.buffers[output].packing);
        touches_host_ |= target.memory() == Memory::host;
        for (std::size_t index = targets.size(); index < places_.size() && !place.detoured; ++index) {
            const Buffer& input = plan.buffers[index];
            if (!input.is_input || input.last_read_at < written_at || places_[index].view.data == nullptr ||
                !overlap(places_[index].view, place.view))
                continue;
            in_place_ = true;
            place.detoured =
                input.last_read_at > written_at || !may_overwrite(input, places_[index].view, place.view);
        }
        if (!place.detoured) continue;
        place.view = {};  // The step that writes it finds it a temporary.
        if (target.memory() == Memory::host) place_in_inbox(place, plan.buffers[output], target);
    }
}

void Evaluator::place_in_inbox(Place& place, const Buffer& buffer, const Mat& target) {
    Transfers* transfers = queue_->transfers();
    const std::size_t bytes = round_up<std::size_t>(image_bytes(target.size(), target.type()), 16);
    if (transfers == nullptr || bytes > Transfers::inbox_bytes - inbox_used_ ||
        !transfers->host_may_touch(View::of(target)))
        return;
    place.in_inbox = View::continuous_at(transfers->inbox() + inbox_used_, target.size(), target.type());
    inbox_used_ += bytes;
    // Reading it there would be slow, for a later kernel or for a library.
    if (buffer.last_read_at < 0 && buffer.packing == Packing::any) place.view = place.in_inbox;
}

void Evaluator::deliver_outputs(std::span<const Mat* const> targets) {
    for (std::size_t output = 0; output < targets.size(); ++output) {
        const Place& place = places_[output];
        if (place.detoured && place.in_inbox.data == nullptr) deliver(place.view, *targets[output]);
    }
    if (inbox_used_ > 0) queue_->transfers()->await_inbox();
    for (std::size_t output = 0; output < targets.size(); ++output) {
        const View& arrived = places_[output].in_inbox;
        if (arrived.data == nullptr) continue;
        copy_bytes(arrived, View::of(*targets[output]), 0, arrived.bytes());
        tally().bytes_downloaded += arrived.bytes();
    }
}

// Which kernels a plan takes depends on its images' sizes and alignments, so each such layout is checked
// once.
void Evaluator::expect(RecentPlan& recent, std::span<const Mat* const> targets) {
    const Plan& plan = recent.planned->plan;
    std::uint64_t layout = 1;
    const auto mix = [&layout](std::uint64_t word) {
        layout = (layout ^ layout >> 32 ^ word) * 0x9E3779B97F4A7C15;
    };
    for (std::size_t index = 0; index < places_.size(); ++index) {
        const Buffer& buffer = plan.buffers[index];
        const Size size = graph_.node(buffer.vertex).size;
        mix(static_cast<std::uint64_t>(size.width) << 32 | static_cast<std::uint64_t>(size.height));
        if (!buffer.is_input && buffer.output < 0) continue;
        const Mat& mat = mat_of(buffer, targets);
        mix(mat.step() << 8 | View::of(mat).begin() % 16 << 4 | (queue_->reaches(mat) ? 2 : 0) |
            (places_[index].view.data != nullptr ? 1 : 0));
    }
    auto& ready = recent.ready_layouts;
    if (std::find(ready.begin(), ready.end(), layout) != ready.end()) return;
    queue_->expect(forecast(plan, targets));
    ready[recent.layouts_seen++ % ready.size()] = layout;
}

Forecast Evaluator::forecast(const Plan& plan, std::span<const Mat* const> targets) const {
    Forecast forecast;
    const auto view_of = [&](std::size_t index) {
        const ir::Node& value = graph_.node(plan.buffers[index].vertex);
        return places_[index].view.data != nullptr ? places_[index].view
                                                   : like_a_temporary(value.size, value.type);
    };
    for (const Step& step : plan.steps) {
        std::vector<View> views(step.buffers.size());
        std::transform(step.buffers.begin(), step.buffers.end(), views.begin(), view_of);
        const ir::Node& node = graph_.node(step.vertex);
        if (step.is_primitive()) {
            forecast.primitives.push_back(primitive_call(node, views));
        } else {
            forecast.launches.push_back({step.kernel, node.size, std::move(views)});
        }
    }
    for (std::size_t index = 0; index < places_.size(); ++index) {
        const Buffer& buffer = plan.buffers[index];
        const Place& place = places_[index];
        if (place.view.data != nullptr || (!buffer.is_input && buffer.output < 0)) continue;
        if (const Mat& mat = mat_of(buffer, targets); queue_->reaches(mat)) {
            forecast.launches.push_back(buffer.is_input ? copying(View::of(mat), view_of(index))
                                                        : copying(view_of(index), View::of(mat)));
        } else if (place.in_inbox.data != nullptr) {
            forecast.launches.push_back(copying(view_of(index), place.in_inbox));
        }
    }
    return forecast;
}

void Evaluator::run_step(const Plan& plan, const Step& step, int index) {
    views_.clear();
    for (const int buffer : step.buffers) {
        Place& place = places_[buffer];
        if (place.view.data == nullptr) {
            const ir::Node& value = graph_.node(plan.buffers[buffer].vertex);
            place_temporary(place, value.size, value.type);
        }
        views_.push_back(place.view);
    }

    const ir::Node& node = graph_.node(step.vertex);
    if (step.is_primitive()) {
        queue_->run(primitive_call(node, views_), touches_host_);
    } else {
        launch_midway(step.kernel, arguments_of(step, node.size, views_));
    }

    bool fills_inbox = false;
    for (const int buffer : step.buffers) {
        const Buffer& used = plan.buffers[buffer];
        Place& place = places_[buffer];
        if (used.last_read_at == index && used.output < 0) place.temporary = {};
        if (used.written_at != index || place.in_inbox.data == nullptr) continue;
        if (place.view.data != place.in_inbox.data) copy_by_kernel(place.view, place.in_inbox);
        fills_inbox = true;
    }
    if (fills_inbox) queue_->transfers()->mark_inbox();
}

// The CPU can't address a GPU's memory, so a stream of that GPU does the copy while both wait.
const Stream& Evaluator::bridge_to(const Mat& mat) {
    if (!bridge_ || bridge_->device() != mat.device()) bridge_.emplace(mat.device());
    queue_->synchronize();
    return *bridge_;
}

void Evaluator::copy_in(const Mat& source, const View& target) {
    if (queue_->reaches(source)) return copy_by_kernel(View::of(source), target);
    if (Transfers* transfers = queue_->transfers()) return transfers->copy_in(source, target);
    copy(source, host_image(target), bridge_to(source));
}

void Evaluator::deliver(const View& source, const Mat& target) {
    if (queue_->reaches(target)) return copy_by_kernel(source, View::of(target));
    if (Transfers* transfers = queue_->transfers()) return transfers->copy_out(source, target);
    const Stream& bridge = bridge_to(target);
    copy(host_image(source), target, bridge);
    bridge.synchronize();
}

Forecast::Launch Evaluator::copying(View source, View target) const {
    source.size.width = target.size.width = source.row_elements();
    source.type = target.type = source.type.depth;
    return {plans_.copy_kernel(source.type.depth), source.size, {source, target}};
}

void Evaluator::copy_by_kernel(const View& source, const View& target) {
    const Forecast::Launch copy = copying(source, target);
    launch_midway(copy.kernel, {copy.domain, copy.views, {}});
}

}  // namespace pixfuse::detail
