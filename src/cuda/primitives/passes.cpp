#include "cuda/primitives/passes.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "cuda/primitives/source.hpp"

namespace pixfuse::cuda {
namespace {

// A batch that is past either of these takes several rounds of launches.
constexpr int most_gathered_items = 1024;
constexpr std::size_t most_gathered_bytes = 128 << 20;

constexpr std::size_t memory_alignment = 16;

}  // namespace

void Passes::run(Steps steps, const detail::PrimitiveCall& call, Launcher& launcher) {
    if (call.items == 1) {
        Passes passes(&launcher, 0);
        return steps(passes, call);
    }
    Passes trial(nullptr, 0);
    trial.take_items(steps, call, 0, 1);
    const auto at_once = static_cast<int>(
        std::clamp<std::size_t>(most_gathered_bytes / (trial.taken_bytes_ + 1), 1, most_gathered_items));
    for (int first = 0; first < call.items; first += at_once) {
        Passes passes(&launcher, std::min(call.items - first, at_once));
        passes.expected_bytes_ = trial.taken_bytes_ * passes.items_;
        passes.take_items(steps, call, first, passes.items_);
        passes.launch_gathered();
    }
}

std::set<PrimitiveKernel> Passes::kernels_of(Steps steps, const detail::PrimitiveCall& call) {
    Passes passes(nullptr, call.items == 1 ? 0 : call.items);
    // A primitive chooses its kernels by alignment too, which repeats within so many items.
    passes.take_items(steps, call, 0, std::min(call.items, 16));
    return std::move(passes.kernels_);
}

void Passes::take_items(Steps steps, const detail::PrimitiveCall& call, int first, int count) {
    call.for_each_item(first, first + count, [&](const detail::PrimitiveCall& one) {
        turn_ = 0;
        steps(*this, one);
        ++item_;
    });
}

PrimitiveKernel Passes::variant_of(PrimitiveKernel kernel) const {
    kernel.takes_items = items_ > 0;
    return kernel;
}

void Passes::may_launch(const PrimitiveKernel& kernel) {
    if (launcher_ == nullptr) kernels_.insert(variant_of(kernel));
}

void Passes::launch_bytes(const PrimitiveKernel& kernel, std::int64_t blocks, int layers,
                          std::span<const std::byte> arguments) {
    if (launcher_ == nullptr) return may_launch(kernel);
    if (blocks > INT32_MAX)
        detail::fail("launch", "the image needs ", blocks, " blocks, which is more than a grid has");
    const std::array grid{static_cast<unsigned>(blocks), static_cast<unsigned>(layers)};
    if (items_ == 0) return launcher_->launch(launcher_->gpu.kernels.get(kernel), grid, arguments.data());
    gathered_.push_back({turn_++, variant_of(kernel), grid, gathered_arguments_.size(), arguments.size()});
    gathered_arguments_.insert(gathered_arguments_.end(), arguments.begin(), arguments.end());
}

void Passes::launch_with_source(const detail::PrimitiveCall::Source& source, PrimitiveKernel kernel,
                                std::int64_t blocks, std::span<const std::byte> arguments) {
    const auto& prepared = static_cast<const PreparedSource&>(*source.kernel);
    kernel.source_code = prepared.code();
    if (launcher_ == nullptr) return may_launch(kernel);
    std::vector<std::uint64_t>& words = launcher_->arguments;
    words.resize(arguments.size() / sizeof(std::uint64_t));
    std::memcpy(words.data(), arguments.data(), arguments.size());
    prepared.pack(source, words);
    launch_bytes(kernel, blocks, 1, std::as_bytes(std::span(words)));
}

// Items that differ in their alignment may take other kernels, and then form groups.
void Passes::launch_gathered() {
    if (gathered_.empty()) return;
    std::ranges::stable_sort(gathered_, {}, &Gathered::group);
    std::vector<std::byte> in_order;
    for (std::size_t i = 0; i < gathered_.size(); ++i) {
        Gathered& each = gathered_[i];
        if (i > 0 && each.group() != gathered_[i - 1].group())
            in_order.resize(detail::round_up(in_order.size(), memory_alignment));
        const std::byte* arguments = &gathered_arguments_[std::exchange(each.first_byte, in_order.size())];
        in_order.insert(in_order.end(), arguments, arguments + each.bytes);
    }
    const std::shared_ptr<std::byte> on_device = launcher_->upload(in_order);
    for (auto first = gathered_.begin(); first != gathered_.end();) {
        const auto end =
            std::ranges::upper_bound(first, gathered_.end(), first->group(), {}, &Gathered::group);
        const std::byte* arguments = on_device.get() + first->first_byte;
        launcher_->launch(launcher_->gpu.kernels.get(first->kernel), first->blocks, &arguments,
                          static_cast<unsigned>(end - first));
        first = end;
    }
}

std::byte* Passes::take_memory(std::size_t bytes) {
    bytes = detail::round_up(bytes, memory_alignment);
    const std::size_t expected = std::max(expected_bytes_, taken_bytes_ + bytes) - taken_bytes_;
    taken_bytes_ += bytes;
    if (launcher_ == nullptr) return nullptr;
    if (!workspace_ && bytes <= Launcher::kept_workspace_bytes) {
        workspace_ = launcher_->workspace(Launcher::kept_workspace_bytes);
        free_ = {workspace_.get(), Launcher::kept_workspace_bytes};
    }
    if (bytes > free_.size()) {
        std::byte* more = held_.emplace_back(launcher_->temporary(expected)).get();
        if (expected == bytes) return more;
        free_ = {more, expected};
    }
    return std::exchange(free_, free_.subspan(bytes)).data();
}

unsigned* Passes::zeroed(std::size_t count) {
    if (launcher_ == nullptr) return nullptr;
    const std::size_t bytes = detail::round_up(count * sizeof(unsigned), memory_alignment);
    const std::shared_ptr<std::byte>& scratch = launcher_->zeroed_scratch(bytes * std::max(items_, 1));
    // A larger one may take its place before the gathered launches are made.
    if (items_ > 0 && item_ == 0) held_.push_back(scratch);
    return reinterpret_cast<unsigned*>(scratch.get() + bytes * item_);
}

int Passes::share_of(int blocks) const {
    return detail::divide_up(blocks, std::max(items_, 1));
}

int Passes::full_grid() const {
    return launcher_ == nullptr ? 1 : share_of(8 * launcher_->gpu.properties.multiprocessors);
}

int Passes::resident_blocks(const PrimitiveKernel& kernel) const {
    if (launcher_ == nullptr) return 1;
    return share_of(
        static_cast<int>(launcher_->resident_blocks(launcher_->gpu.kernels.get(variant_of(kernel)))));
}

}  // namespace pixfuse::cuda
