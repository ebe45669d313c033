#pragma once

#include <unordered_map>

#include "planner/plan.hpp"

namespace pixfuse::detail {

/// The plans of one device, with their kernels. All its streams share them. Safe on any thread.
class PlanCache {
public:
    // Past either, the least recently used go.
    static constexpr std::size_t max_plans = 1024;
    static constexpr std::size_t max_vertices = 1 << 20;

    struct Entry {
        ir::Structure structure;
        Plan plan;
        mutable std::atomic<std::uint64_t> last_use = 0;
    };
    using EntryRef = std::shared_ptr<const Entry>;

    static PlanCache& of(Backend& backend);

    explicit PlanCache(Backend& backend);

    /// Plans it if need be, without keeping other threads waiting.
    EntryRef get(const ir::Structure& structure, std::uint64_t fingerprint);

    /// For those who hold an entry, and so need not get() it again.
    void note_use(const Entry& entry) const noexcept {
        const std::uint64_t now = plans_made_.load(std::memory_order_relaxed);
        if (entry.last_use.load(std::memory_order_relaxed) != now)
            entry.last_use.store(now, std::memory_order_relaxed);
    }

    /// Copies an image of one channel.
    const KernelRef& copy_kernel(Depth depth) const noexcept {
        return copy_kernels_[static_cast<int>(depth)];
    }

private:
    void drop_least_used();

    Backend& backend_;
    std::array<KernelRef, static_cast<int>(Depth::bf16) + 1> copy_kernels_;
    std::atomic<std::uint64_t> plans_made_ = 0;  ///< The clock of last_use, which only eviction reads.
    std::mutex mutex_;
    std::unordered_map<std::uint64_t, EntryRef> entries_;
    std::size_t vertices_ = 0;
};

}  // namespace pixfuse::detail
