#include "memory/storage.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/fail.hpp"
#include "core/os.hpp"

namespace pixfuse::detail {
namespace {

// Aligned by hand: before 2.38, glibc's aligned allocations leave gaps that it can't use again.
class HostBlock final : public Block {
public:
    explicit HostBlock(std::size_t wanted) {
        constexpr std::size_t cache_line = 64;
        bytes = wanted;
        // No machine has 2^56 bytes, and sanitizers abort where an allocator would refuse.
        if (bytes >> 56 == 0) start_ = static_cast<std::byte*>(std::malloc(bytes + cache_line - 1));
        if (start_ == nullptr)
            fail<OutOfMemoryError>("allocate", "no room for ", bytes, " bytes of host memory");
        data = start_ + -reinterpret_cast<std::uintptr_t>(start_) % cache_line;
        os::prefer_huge_pages(data, bytes);
    }
    ~HostBlock() override { std::free(start_); }

private:
    std::byte* start_ = nullptr;
};

std::atomic<std::uint64_t> timelines_made = 0;

}  // namespace

Timeline::Timeline() noexcept : id(++timelines_made) {}

std::shared_ptr<Block> allocate_host(std::size_t bytes) {
    return std::make_shared<HostBlock>(bytes);
}

Storage::~Storage() {
    if (Timeline* everyone = lent_ ? block_->whole_device() : nullptr) {
        everyone->keep_until_done(Held::block(block_));
    } else if (only_user_ != 0 && block_->keep_for(*users_.front().timeline)) {
        return;
    }
    for (const User& user : users_) {
        if (user.has_queued_work && block_->needs_holding(*user.timeline))
            user.timeline->keep_until_done(Held::block(block_));
    }
}

Storage::User& Storage::user_of(const std::shared_ptr<Timeline>& timeline) {
    const auto known = std::find_if(users_.begin(), users_.end(),
                                    [&](const User& user) { return user.timeline == timeline; });
    if (known != users_.end()) return *known;
    std::erase_if(users_, [](const User& user) { return user.timeline->ended(); });
    only_user_.store(users_.empty() ? timeline->id : 0, std::memory_order_release);
    return users_.emplace_back(User{timeline});
}

void Storage::note_role(User& user, Role role) noexcept {
    user.role = std::max(user.role.value_or(role), role);
    user.has_queued_work = true;
    const std::uint64_t id = user.timeline->id;
    if (role == Role::writer) {
        for (User& other : users_) other.is_after_writes &= &other == &user;
    }
    latest_user_.store(id, std::memory_order_release);
    if (role == Role::writer || latest_writer_ != id)
        latest_writer_.store(role == Role::writer ? id : 0, std::memory_order_release);
}

void Storage::add_user(const std::shared_ptr<Timeline>& timeline, Role role) {
    const std::lock_guard lock(mutex_);
    if (failure_) std::exchange(failure_, nullptr)->throw_once();
    note_role(user_of(timeline), role);
}

void Storage::add_guest(const std::shared_ptr<Timeline>& timeline) {
    lend();
    const std::lock_guard lock(mutex_);
    user_of(timeline).is_guest = true;
    only_user_ = 0;
}

void Storage::note_done(const Timeline& timeline) {
    const std::lock_guard lock(mutex_);
    for (User& user : users_) {
        if (user.timeline.get() == &timeline) user.role.reset();
    }
    latest_user_ = latest_writer_ = 0;
}

bool Storage::has_user(const Timeline& timeline) {
    const std::lock_guard lock(mutex_);
    return std::any_of(users_.begin(), users_.end(),
                       [&](const User& user) { return user.timeline.get() == &timeline; });
}

std::vector<Storage::Rival> Storage::rivals(Role role) {
    std::vector<Rival> found;
    const std::lock_guard lock(mutex_);
    for (const User& user : users_) {
        if (user.races_with(role)) found.push_back({user.timeline, user.is_guest});
    }
    return found;
}

std::vector<Storage::Rival> Storage::claim(const std::shared_ptr<Timeline>& timeline, Role role) {
    std::vector<Rival> found;
    if (is_used_only_by(*timeline)) return found;
    const std::lock_guard lock(mutex_);
    if (failure_) std::exchange(failure_, nullptr)->throw_once();
    User& own = user_of(timeline);
    const bool has_waited = role == Role::reader && own.is_after_writes;
    for (User& user : users_) {
        if (&user == &own || !user.races_with(role) || (has_waited && !user.is_guest)) continue;
        found.push_back({user.timeline, user.is_guest});
        if (role == Role::writer) user.role.reset();
    }
    own.is_after_writes = true;
    note_role(own, role);
    return found;
}

void Storage::fail_next_use(std::shared_ptr<PendingError> error) noexcept {
    const std::lock_guard lock(mutex_);
    failure_ = std::move(error);
    latest_user_ = latest_writer_ = 0;
}

void Storage::throw_failure() {
    const std::lock_guard lock(mutex_);
    if (failure_) std::exchange(failure_, nullptr)->throw_once();
}

}  // namespace pixfuse::detail
