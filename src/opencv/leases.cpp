#include <pixfuse/error.hpp>
#include <pixfuse/opencv/detail/platform.hpp>

#include <algorithm>
#include <unordered_map>

#include "core/per_process.hpp"
#include "runtime/stream_state.hpp"

// A lease tracks one GpuMat's memory from a program's own allocator, so that the allocator gets it back only
// when the work on it is done.
namespace pixfuse::opencv::rules {
namespace {

namespace core = pixfuse::detail;
using core::Storage;

class Lease final : public core::Block {
public:
    ~Lease() override {
        if (give_back) give_back();
    }

    // The allocator may die with its last image, so that image waits for the work on it.
    bool needs_holding(core::Timeline& user) noexcept override {
        auto* queue = dynamic_cast<core::Queue*>(&user);
        if (queue == nullptr || core::CallbackScope::active() ||
            queue->fork_generation != os::fork_generation())
            return true;
        try {
            const auto end = queue->mark();
            if (end) end->synchronize();
            return end == nullptr;
        } catch (const Error&) {
            return true;
        }
    }

    std::function<void()> give_back;
};

struct Leases {
    struct Entry {
        std::shared_ptr<Lease> lease;
        Mat tracker;
    };

    std::mutex mutex;
    std::unordered_map<const int*, Entry> running;
    std::vector<std::weak_ptr<Storage>> ending;  ///< Without a GpuMat, but maybe read by a scope's calls.
};

/// Also for leases that ended earlier: an image that a call replaces is still that call's input.
void flush_readers(Leases& leases) {
    std::unique_lock lock(leases.mutex);
    std::erase_if(leases.ending, [](const auto& storage) { return storage.expired(); });
    const auto ending = leases.ending;
    lock.unlock();
    std::vector<Storage::Rival> users;
    for (const auto& weak : ending) {
        if (const auto storage = weak.lock())
            std::ranges::copy(storage->rivals(core::Role::writer), std::back_inserter(users));
    }
    for (const Storage::Rival& user : users) {
        const auto* queue = dynamic_cast<core::Queue*>(user.timeline.get());
        if (const auto state = queue != nullptr ? queue->owner.lock() : nullptr) state->flush_quietly();
    }
}

}  // namespace

void begin_lease(const int* refcount) {
    auto lease = std::make_shared<Lease>();
    Mat tracker =
        core::Access::make_mat(std::make_shared<Storage>(lease), {}, {}, Memory::device, current_device());
    auto& leases = core::per_process<Leases>();
    const std::lock_guard lock(leases.mutex);
    leases.running.emplace(refcount, Leases::Entry{std::move(lease), std::move(tracker)});
}

std::optional<Mat> leased(const int* refcount) {
    auto& leases = core::per_process<Leases>();
    const std::lock_guard lock(leases.mutex);
    const auto found = leases.running.find(refcount);
    return found == leases.running.end() ? std::nullopt : std::optional(found->second.tracker);
}

void end_lease(const int* refcount, std::function<void()> free) noexcept {
    auto& leases = core::per_process<Leases>();
    std::unique_lock lock(leases.mutex);
    auto entry = leases.running.extract(refcount);
    if (entry) leases.ending.push_back(core::Access::shared_storage(entry.mapped().tracker));
    lock.unlock();
    if (!entry) return free();
    entry.mapped().lease->give_back = std::move(free);
    entry = {};
    if (!core::CallbackScope::active()) flush_readers(leases);
}

}  // namespace pixfuse::opencv::rules
