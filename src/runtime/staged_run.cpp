#include "runtime/staged_run.hpp"

#include "core/counters.hpp"

namespace pixfuse::detail {
namespace {

constexpr int arena_bytes = 32 << 10;

/// Where a temporary's items would lie, if it began at `data`.
View temporary_at(std::byte* data, const ir::Node& value) {
    return View::continuous_at(data, value.size, value.type, value.items);
}

void describe(const Job& job, const Step& step, std::span<const View> views, PrimitiveCall& call) {
    const ir::Node& node = job.node(step.vertex);
    const bool folds = node.op == ir::Op::fold_items;
    call.op = folds ? ir::Op::reduce_to_row : node.op;
    call.variant = node.variant;
    call.payload = node.payload;
    call.weights.clear();
    for (const int link : step.chain_vertices) call.weights.push_back(job.node(link).payload);
    call.operands.assign(views.begin(), views.begin() + step.first_of_source());
    call.source.kernel = step.kernel;
    call.source.views.assign(views.begin() + step.first_of_source(), views.begin() + step.operands);
    call.source.payloads.clear();
    job.append_payloads(step, call.source.payloads);
    if (step.has_source())
        call.operands[0] = {.size = job.node(step.source_vertex).size,
                            .type = job.node(step.source_vertex).type};
    call.results.assign(views.begin() + step.operands, views.end());
    call.items = node.items;
    if (!folds) return;
    for (auto* group : {&call.operands, &call.results}) {
        for (View& view : *group) view = view.items_as_rows();
    }
}

}  // namespace

void StagedRun::run(const Job& job) {
    struct Cleanup {
        std::vector<Place>& places;
        ~Cleanup() { places.clear(); }
    } const frees_temporaries{places_};
    places_.resize(job.plan.images.size());
    arena_used_ = inbox_used_ = 0;
    in_place_ = touches_host_ = false;

    place_inputs(job);
    place_outputs(job);
    load_kernels(job);
    stage_inputs(job);
    for (int index = 0; index < std::ssize(job.plan.steps); ++index) run_step(job, index);
    deliver_outputs(job);
}

void StagedRun::place_temporary(const Job& job, int image) {
    const ir::Node& value = job.node(job.plan.images[image].vertex);
    if (value.items > 1) check_items("eval", value.items, value.size, value.type);
    Place& place = places_[image];
    View view = temporary_at(nullptr, value);
    const std::size_t bytes = round_up(view.end(), temporary_alignment);
    if (bytes > arena_bytes - arena_used_) {
        queue_.reclaimer.admit(queue_);  // A long plan drops temporaries as it goes.
        place.temporary = uses_.allocate_like(view);
        place.view = View::of(place.temporary);
        return;
    }
    if (arena_.empty()) arena_ = uses_.allocate({arena_bytes, 1}, Depth::u8);
    view.data = arena_.row<std::byte>(0) + arena_used_;
    place.view = view;
    arena_used_ += bytes;
}

void StagedRun::place_inputs(const Job& job) {
    for (std::size_t index = 0; index < places_.size(); ++index) {
        if (!job.plan.images[index].is_input) continue;
        const Mat& input = job.mat_of(job.plan.images[index]);
        uses_.note(input, Role::reader);
        touches_host_ |= input.memory() == Memory::host;
        // An input that gets no view here is later copied to a temporary.
        if (queue_.reaches(input) && suits(View::of(input), job.plan.images[index].packing))
            places_[index].view = View::of(input);
    }
}

void StagedRun::stage_inputs(const Job& job) {
    for (std::size_t index = 0; index < places_.size(); ++index) {
        if (!job.plan.images[index].is_input || places_[index].view.data != nullptr) continue;
        const Mat& input = job.mat_of(job.plan.images[index]);
        place_temporary(job, static_cast<int>(index));
        queue_.reaches(input) ? copy_by_kernel(View::of(input), places_[index].view)
                              : transporter_.copy_in(input, places_[index].view);
    }
}

// The plan's first images are the outputs, in order.
void StagedRun::place_outputs(const Job& job) {
    for (std::size_t output = 0; output < job.targets.size(); ++output) {
        const Mat& target = *job.targets[output];
        const int written_at = job.plan.images[output].written_at;
        Place& place = places_[output];
        place.view = View::of(target);
        place.detoured = !queue_.reaches(target) || !suits(place.view, job.plan.images[output].packing);
        touches_host_ |= target.memory() == Memory::host;
        for (std::size_t index = job.targets.size(); index < places_.size() && !place.detoured; ++index) {
            const PlannedImage& input = job.plan.images[index];
            if (!input.is_input || input.last_read_at < written_at || places_[index].view.data == nullptr ||
                !overlap(places_[index].view, place.view))
                continue;
            in_place_ = true;
            place.detoured =
                input.last_read_at > written_at || !may_overwrite(input, places_[index].view, place.view);
        }
        if (!place.detoured) continue;
        place.view = {};  // The step that writes it finds it a temporary.
        if (target.memory() == Memory::host) place_in_inbox(place, job.plan.images[output], target);
    }
}

void StagedRun::place_in_inbox(Place& place, const PlannedImage& image, const Mat& target) {
    Transfers* transfers = queue_.transfers();
    const std::size_t bytes = round_up<std::size_t>(image_bytes(target.size(), target.type()), 16);
    if (transfers == nullptr || target.items() > 1 || bytes > Transfers::inbox_bytes - inbox_used_ ||
        !transfers->host_may_touch(View::of(target)))
        return;
    place.in_inbox = View::continuous_at(transfers->inbox() + inbox_used_, target.size(), target.type());
    inbox_used_ += bytes;
    // Reading the inbox would be slow, for a later kernel or for a library.
    if (image.last_read_at < 0 && image.packing == Packing::any) place.view = place.in_inbox;
}

void StagedRun::deliver_outputs(const Job& job) {
    for (std::size_t output = 0; output < job.targets.size(); ++output) {
        const Place& place = places_[output];
        if (!place.detoured || place.in_inbox.data != nullptr) continue;
        const Mat& target = *job.targets[output];
        queue_.reaches(target) ? copy_by_kernel(place.view, View::of(target))
                               : transporter_.copy_out(place.view, target);
    }
    if (inbox_used_ > 0) queue_.transfers()->await_inbox();
    for (std::size_t output = 0; output < job.targets.size(); ++output) {
        const View& arrived = places_[output].in_inbox;
        if (arrived.data == nullptr) continue;
        copy_bytes(arrived, View::of(*job.targets[output]), 0, arrived.bytes());
        tally().bytes_downloaded += arrived.bytes();
    }
}

// Which kernels a plan takes depends on its images' sizes and alignments, and on whether a graph will keep
// them. Each such layout is checked once.
void StagedRun::load_kernels(const Job& job) {
    RecentPlan& recent = job.recent;
    std::uint64_t layout = uses_.capturing() ? 2 : 1;
    const auto mix = [&layout](std::uint64_t word) {
        layout = (layout ^ layout >> 32 ^ word) * 0x9E3779B97F4A7C15;
    };
    for (std::size_t index = 0; index < places_.size(); ++index) {
        const PlannedImage& image = job.plan.images[index];
        const Size size = job.node(image.vertex).size;
        mix(static_cast<std::uint64_t>(size.width) << 32 | static_cast<std::uint64_t>(size.height));
        // A plan of cuFFT's is for one count of items.
        if (image.packing == Packing::continuous) mix(job.node(image.vertex).items);
        if (!image.is_input && image.output < 0) continue;
        const Mat& mat = job.mat_of(image);
        mix(mat.step() << 12 | mat.item_step() % 16 << 8 | View::of(mat).begin() % 16 << 4 |
            (queue_.reaches(mat) ? 2 : 0) | (places_[index].view.data != nullptr ? 1 : 0));
    }
    auto& ready = recent.ready_layouts;
    if (std::find(ready.begin(), ready.end(), layout) != ready.end()) return;
    queue_.expect(forecast(job));
    ready[recent.layouts_seen++ % ready.size()] = layout;
}

Forecast StagedRun::forecast(const Job& job) const {
    Forecast forecast;
    const auto view_of = [&](int index) {
        if (index < 0) return View{};
        const ir::Node& value = job.node(job.plan.images[index].vertex);
        return places_[index].view.data != nullptr ? places_[index].view
                                                   : temporary_at(like_a_temporary({}, {}).data, value);
    };
    for (const Step& step : job.plan.steps) {
        std::vector<View> views(step.images.size());
        std::transform(step.images.begin(), step.images.end(), views.begin(), view_of);
        const ir::Node& node = job.node(step.vertex);
        if (!step.is_primitive()) {
            forecast.launches.push_back(
                {step.kernel, node.size, std::move(views), {}, job.node(step.items_vertex).items});
            job.append_payloads(step, forecast.launches.back().payloads);
        } else if (node.op == ir::Op::regroup) {
            forecast.launches.push_back(regrouping(views[0], views[1]));
        } else {
            describe(job, step, views, forecast.primitives.emplace_back());
        }
    }
    for (std::size_t index = 0; index < places_.size(); ++index) {
        const PlannedImage& image = job.plan.images[index];
        const Place& place = places_[index];
        if (place.view.data != nullptr || (!image.is_input && image.output < 0)) continue;
        if (const Mat& mat = job.mat_of(image); queue_.reaches(mat)) {
            forecast.launches.push_back(image.is_input ? copying(View::of(mat), view_of(index))
                                                       : copying(view_of(index), View::of(mat)));
        } else if (place.in_inbox.data != nullptr) {
            forecast.launches.push_back(copying(view_of(index), place.in_inbox));
        }
    }
    return forecast;
}

void StagedRun::run_step(const Job& job, int index) {
    const Step& step = job.plan.steps[index];
    const bool is_done = regroups_in_place(job, step);
    views_.clear();
    for (const int image : step.images) {
        if (image < 0) {
            views_.emplace_back();
            continue;
        }
        if (places_[image].view.data == nullptr) place_temporary(job, image);
        views_.push_back(places_[image].view);
    }

    if (!step.is_primitive()) {
        payloads_.clear();
        job.append_payloads(step, payloads_);
        launch_midway(queue_, step.kernel, job.arguments_of(step, views_, payloads_, in_place_),
                      touches_host_);
    } else if (!is_done) {
        run_primitive(job, step);
    }

    bool fills_inbox = false;
    for (const int image : step.images) {
        if (image < 0) continue;
        const PlannedImage& used = job.plan.images[image];
        Place& place = places_[image];
        if (used.last_read_at <= index && used.output < 0) place.temporary = {};
        if (used.written_at != index || place.in_inbox.data == nullptr) continue;
        if (place.view.data != place.in_inbox.data) copy_by_kernel(place.view, place.in_inbox);
        fills_inbox = true;
    }
    if (fills_inbox) queue_.transfers()->mark_inbox();
}

// From one temporary to another, the elements can stay where they are.
bool StagedRun::regroups_in_place(const Job& job, const Step& step) {
    const ir::Node& node = job.node(step.vertex);
    const auto is_plain_temporary = [&](int index) {
        const PlannedImage& image = job.plan.images[index];
        return !image.is_input && image.output < 0 && image.packing == Packing::gapless;
    };
    if (!step.is_primitive() || node.op != ir::Op::regroup ||
        !std::ranges::all_of(step.images, is_plain_temporary))
        return false;
    const Place& source = places_[step.images[0]];
    places_[step.images[1]] = {temporary_at(source.view.data, node), source.temporary};
    return true;
}

void StagedRun::run_primitive(const Job& job, const Step& step) {
    const ir::Node& node = job.node(step.vertex);
    if (node.op == ir::Op::regroup) return launch_copy(regrouping(views_[0], views_[1]));
    describe(job, step, views_, primitive_);
    if (node.items > 0) queue_.run(primitive_, touches_host_);
}

Forecast::Launch StagedRun::regrouping(const View& source, const View& target) const {
    return copying(View::continuous_at(source.data, target.size, target.type, target.items), target);
}

Forecast::Launch StagedRun::copying(View source, View target) const {
    source.size.width = target.size.width = source.row_elements();
    source.type = target.type = source.type.depth;
    return {plans_.copy_kernel(source.type.depth), source.size, {source, target}, {}, target.items};
}

void StagedRun::copy_by_kernel(const View& source, const View& target) {
    launch_copy(copying(source, target));
}

void StagedRun::launch_copy(const Forecast::Launch& copy) {
    launch_midway(queue_, copy.kernel, {copy.domain, copy.views, {}, false, copy.items}, touches_host_);
}

}  // namespace pixfuse::detail
