#include "runtime/shortcuts.hpp"

#include <algorithm>

namespace pixfuse::detail {
namespace {

constexpr int slot_bits = 7;
/// Bounds a stream's memory. A longer call keeps its device busy for longer than the host anyway.
constexpr std::size_t most_kept_vertices = 1024;

std::size_t slot_of(const CallName& call, std::uint64_t sharing) noexcept {
    std::uint64_t hash = sharing << 32;
    for (const std::uint64_t word : call.words) hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
    return hash >> (64 - slot_bits);
}

bool is_same_image(const Mat& a, const Mat& b) noexcept {
    return address_of(a) == address_of(b) && View::of(a) == View::of(b) && a.memory() == b.memory() &&
           Access::storage(a) == Access::storage(b);
}

/// A bit for each pair of images that are the same, and so have one load in a plan.
std::uint32_t sharing_of(const CallName& call) noexcept {
    std::uint32_t sharing = 0;
    for (std::size_t i = 0; i < call.images.size(); ++i) {
        for (std::size_t j = 0; j < i; ++j)
            sharing = 2 * sharing + (is_same_image(*call.images[i], *call.images[j]) ? 1 : 0);
    }
    return sharing;
}

}  // namespace

bool has_outputs_apart(const CallName& call) noexcept {
    for (std::size_t i = 0; i < call.outputs; ++i) {
        for (std::size_t j = 0; j < i; ++j) {
            if (overlap(View::of(*call.images[i]), View::of(*call.images[j]))) return false;
        }
    }
    return true;
}

std::optional<Shortcuts::Source> Shortcuts::source_of(const ir::Node& load, const CallName& call) {
    if (load.scalar) return Source{.constant = load.mat};
    const View view = View::of(load.mat);
    std::optional<Source> found;
    for (int index = 0; index < static_cast<int>(call.images.size()); ++index) {
        const Mat& image = *call.images[index];
        if (!overlap(View::of(image), view)) continue;
        if (found) {
            if (is_same_image(image, *call.images[found->image])) continue;
            return {};  // The load may have come from either.
        }
        found = Source{index};
        if (View::of(image) == view) continue;
        if (view.items != image.items() || view.item_step != image.item_step()) return {};
        found->part = offset_in(View::of(image).item(0), view.item(0));
        if (!found->part) return {};
    }
    return found;
}

void Shortcuts::copy_nodes(const Job& job, Shortcut& shortcut) {
    shortcut.copies.clear();
    shortcut.nodes.assign(job.nodes.size(), nullptr);
    const auto copy = [&](int vertex) {
        if (vertex < 0 || shortcut.nodes[vertex] != nullptr) return;
        const ir::Node& node = job.node(vertex);
        shortcut.nodes[vertex] = Access::node(
            shortcut.copies.emplace_back(ir::reshaped(node, {}, node.size, node.type, node.items)));
    };
    for (const PlannedImage& image : job.plan.images) copy(image.vertex);
    for (const Step& step : job.plan.steps) {
        for (const int vertex : {step.vertex, step.items_vertex, step.source_vertex}) copy(vertex);
        std::ranges::for_each(step.payload_vertices, copy);
        std::ranges::for_each(step.chain_vertices, copy);
    }
}

bool Shortcuts::keep(const CallName& call, const Job& job) {
    if (job.nodes.size() > most_kept_vertices) return false;
    const std::uint32_t sharing = sharing_of(call);
    slots_.resize(std::size_t{1} << slot_bits);
    Shortcut& shortcut = slots_[slot_of(call, sharing)];
    shortcut.word_count = 0;
    shortcut.sources.clear();
    for (const PlannedImage& image : job.plan.images) {
        auto source = image.is_input ? source_of(job.node(image.vertex), call) : Source{};
        if (!source) return false;
        shortcut.sources.push_back(std::move(*source));
    }
    copy_nodes(job, shortcut);
    shortcut.planned = job.recent;
    shortcut.sharing = sharing;
    std::ranges::copy(call.words, shortcut.words.begin());
    shortcut.word_count = call.words.size();
    return true;
}

Shortcuts::Shortcut* Shortcuts::find(const CallName& call) noexcept {
    if (slots_.empty()) return nullptr;
    const std::uint32_t sharing = sharing_of(call);
    Shortcut& slot = slots_[slot_of(call, sharing)];
    const bool found = slot.sharing == sharing && slot.word_count == call.words.size() &&
                       std::equal(call.words.begin(), call.words.end(), slot.words.begin());
    return found && has_outputs_apart(call) ? &slot : nullptr;
}

Job Shortcuts::job_of(Shortcut& shortcut, const CallName& call) {
    const std::vector<PlannedImage>& images = shortcut.planned.planned->plan.images;
    inputs_.resize(images.size());
    for (std::size_t index = call.outputs; index < images.size(); ++index) {
        const Source& source = shortcut.sources[index];
        inputs_[index] = source.image < 0 ? &source.constant : call.images[source.image];
        if (!source.part) continue;
        const Mat& whole = *inputs_[index];
        View part = View::of(whole);
        part.data = part.row(static_cast<std::int64_t>(source.part->row)) + source.part->byte;
        part.size = shortcut.nodes[images[index].vertex]->size;
        part.type = shortcut.nodes[images[index].vertex]->type;
        parts_.reserve(images.size());  // `inputs_` points into it.
        inputs_[index] = &parts_.emplace_back(Access::alias(whole, part, whole.memory()));
    }
    return {shortcut.nodes, shortcut.planned, {call.images.data(), call.outputs}, inputs_};
}

}  // namespace pixfuse::detail
