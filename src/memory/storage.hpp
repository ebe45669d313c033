#pragma once

#include <pixfuse/detail/role.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/pending_error.hpp"

namespace pixfuse::detail {

class Timeline;

/// An allocation, which its destructor frees at once.
class Block {
public:
    virtual ~Block() = default;

    /// Keeps the memory for later work of the timeline alone, which saves waiting for its work so far.
    virtual bool keep_for(Timeline& /*only_user*/) noexcept { return false; }

    /// Whether the timeline must hold the block. A block may instead wait here for the timeline's work, or
    /// know that its owner will.
    virtual bool needs_holding(Timeline& /*user*/) noexcept { return true; }

    /// All the work on the block's device, anyone's, if some of that may be hidden from us.
    virtual Timeline* whole_device() noexcept { return nullptr; }

    std::byte* data = nullptr;
    std::size_t bytes = 0;
    bool foreign = false;  ///< The memory is someone else's, and may live on without this block.
};

/// Something that must outlive queued work.
struct Held {
    static Held block(std::shared_ptr<Block> block) noexcept {
        const Block& held = *block;
        return {std::move(block), held.bytes, held.foreign ? held.data : nullptr};
    }

    std::shared_ptr<void> resource;
    std::size_t bytes = 0;               ///< Of pixels.
    const void* foreign_data = nullptr;  ///< Tells when the same foreign memory is held twice.
};

/// Ordered, asynchronous work that may be using memory. These calls are safe on any thread at any time.
class Timeline {
public:
    Timeline() noexcept;
    virtual ~Timeline() = default;

    /// Holds the resource until the work queued so far is done. Never blocks.
    virtual void keep_until_done(Held held) noexcept = 0;
    /// True once the timeline is closed and its work is done.
    virtual bool ended() noexcept = 0;

    /// Never reused, unlike the address.
    const std::uint64_t id;
};

/// Ordinary memory, aligned to a cache line. Throws OutOfMemoryError.
std::shared_ptr<Block> allocate_host(std::size_t bytes);

/// What the views of one image share: its block, and the timelines that have used it. The timelines must
/// finish before it is freed, and they are what an Ordering waits for.
class Storage {
public:
    struct Rival {
        std::shared_ptr<Timeline> timeline;
        bool is_guest;
    };

    explicit Storage(std::shared_ptr<Block> block) noexcept : block_(std::move(block)) {}
    Storage(const Storage&) = delete;
    Storage& operator=(const Storage&) = delete;
    ~Storage();

    const Block& block() const noexcept { return *block_; }

    /// Throws the error that kept the pixels from being written, if that has not been thrown yet.
    void used_by(const std::shared_ptr<Timeline>& timeline, Role role) {
        const auto& latest = role == Role::writer ? latest_writer_ : latest_user_;
        if (latest.load(std::memory_order_acquire) != timeline->id) add_user(timeline, role);
    }
    void add_guest(const std::shared_ptr<Timeline>& timeline);
    bool is_used_only_by(const Timeline& timeline) const noexcept {
        return only_user_.load(std::memory_order_acquire) == timeline.id;
    }
    void note_done(const Timeline& timeline);
    bool has_user(const Timeline& timeline);

    /// The guests, and the timelines whose work a newcomer in this role would race with.
    std::vector<Rival> rivals(Role role);
    /// As rivals(), less those that `timeline` has waited for. `timeline` becomes a user, and must wait for
    /// them.
    std::vector<Rival> claim(const std::shared_ptr<Timeline>& timeline, Role role);

    /// The program has the address, so work that we can't see may use the memory.
    void lend() noexcept { lent_.store(true, std::memory_order_relaxed); }

    void fail_next_use(std::shared_ptr<PendingError> error) noexcept;
    void throw_failure();

    /// Made for an output that a scope has put off. Nobody can be using pixels that do not exist yet.
    std::atomic<bool> awaits_first_write = false;

private:
    struct User {
        std::shared_ptr<Timeline> timeline;
        /// What a newcomer could race with. Nothing, once it is done or a writer has waited for it.
        std::optional<Role> role;
        bool is_after_writes = false;  ///< The user has waited for all the other users' writes.
        bool has_queued_work = false;  ///< Of ours, which a mere guest has not.
        bool is_guest = false;

        bool races_with(Role other) const noexcept {
            return is_guest || (role && (other == Role::writer || role == Role::writer));
        }
    };

    void add_user(const std::shared_ptr<Timeline>& timeline, Role role);
    // These need the mutex.
    User& user_of(const std::shared_ptr<Timeline>& timeline);
    void note_role(User& user, Role role) noexcept;

    std::shared_ptr<Block> block_;
    // Timelines' ids, which spare a repeated use the mutex.
    std::atomic<std::uint64_t> latest_user_ = 0;
    std::atomic<std::uint64_t> latest_writer_ = 0;
    std::atomic<std::uint64_t> only_user_ = 0;
    std::atomic<bool> lent_ = false;
    std::mutex mutex_;
    std::vector<User> users_;
    std::shared_ptr<PendingError> failure_;
};

}  // namespace pixfuse::detail
