#include "cpu/pool.hpp"

#include <algorithm>
#include <list>

#include "core/per_process.hpp"

namespace pixfuse::cpu {
namespace {

using detail::Block;

/// malloc keeps smaller blocks itself.
constexpr std::size_t least_pooled_bytes = std::size_t{1} << 20;
constexpr std::size_t most_idle_bytes = std::size_t{256} << 20;

/// Blocks move between lists, so that freeing one allocates nothing.
using BlockList = std::list<std::shared_ptr<Block>>;

class IdleBlocks {
public:
    /// The latest that wastes little, if there is one.
    BlockList take(std::size_t bytes) {
        BlockList taken;
        const std::lock_guard lock(mutex_);
        const auto found = std::ranges::find_if(blocks_, [bytes](const auto& block) {
            return block->bytes >= bytes && block->bytes - bytes <= bytes / 8;
        });
        if (found == blocks_.end()) return taken;
        bytes_ -= (*found)->bytes;
        taken.splice(taken.end(), blocks_, found);
        return taken;
    }

    void give(BlockList& one) noexcept {
        const std::lock_guard lock(mutex_);
        bytes_ += one.front()->bytes;
        blocks_.splice(blocks_.begin(), one);
    }

    /// Frees the oldest.
    void shrink_to(std::size_t bytes) noexcept {
        BlockList freed;  // After the lock has gone.
        const std::lock_guard lock(mutex_);
        while (bytes_ > bytes) {
            bytes_ -= blocks_.back()->bytes;
            freed.splice(freed.end(), blocks_, std::prev(blocks_.end()));
        }
    }

private:
    std::mutex mutex_;
    BlockList blocks_;
    std::size_t bytes_ = 0;
};

class PooledBlock final : public Block {
public:
    explicit PooledBlock(std::size_t wanted) : own_(detail::per_process<IdleBlocks>().take(wanted)) {
        if (own_.empty()) own_.push_back(detail::allocate_host(wanted));
        data = own_.front()->data;
        bytes = wanted;
    }
    ~PooledBlock() override {
        auto& idle = detail::per_process<IdleBlocks>();
        idle.give(own_);
        idle.shrink_to(most_idle_bytes);
    }

private:
    BlockList own_;
};

}  // namespace

std::shared_ptr<Block> allocate_pooled(std::size_t bytes) {
    if (bytes < least_pooled_bytes || bytes > most_idle_bytes / 2) return detail::allocate_host(bytes);
    return std::make_shared<PooledBlock>(bytes);
}

void empty_pool() noexcept {
    detail::per_process<IdleBlocks>().shrink_to(0);
}

}  // namespace pixfuse::cpu
