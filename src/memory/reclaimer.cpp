#include "memory/reclaimer.hpp"

#include <pixfuse/error.hpp>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

namespace pixfuse::detail {
namespace {

// A marker costs about as much as a launch, so it waits for this much to cover.
constexpr std::size_t bytes_per_marker = std::size_t{32} << 20;
constexpr int items_per_marker = 32;
/// A block this large is worth a question to the device at once: the program may make no further call.
constexpr std::size_t huge_bytes = std::size_t{256} << 20;

bool is_over(Marker& marker) noexcept {
    try {
        return marker.done();
    } catch (const Error&) {
        return true;  // The work went with its context.
    }
}

/// Even on an idle device, a new marker takes a moment.
bool is_over_by(std::chrono::steady_clock::time_point deadline, Marker& marker) noexcept {
    for (; !is_over(marker); std::this_thread::yield()) {
        if (std::chrono::steady_clock::now() >= deadline) return false;
    }
    return true;
}

}  // namespace

void HeldLoad::add(const HeldLoad& other, int sign) noexcept {
    bytes += sign * other.bytes;
    items += sign * other.items;
    urgent_items += sign * other.urgent_items;
}

bool Reclaimer::Backlog::wants_marker() const noexcept {
    return unmarked.urgent_items > 0 || unmarked.bytes >= bytes_per_marker ||
           unmarked.items >= items_per_marker;
}

bool Reclaimer::Backlog::exceeds(std::size_t bytes) const noexcept {
    return all.bytes > bytes && bundles_with_bytes > bundles_ahead;
}

bool Reclaimer::Backlog::needs_attention() const noexcept {
    return all.urgent_items > 0 || wants_marker() || exceeds(bytes_ahead);
}

Reclaimer::Backlog& Reclaimer::backlog_of(MarkedTimeline& timeline) {
    auto found = backlogs_.find(timeline.id);
    if (found != backlogs_.end()) return found->second;
    if (emptied_) emptied_.key() = timeline.id;
    found =
        emptied_ ? backlogs_.insert(std::move(emptied_)).position : backlogs_.try_emplace(timeline.id).first;
    found->second.timeline = timeline.shared_from_this();
    return found->second;
}

void Reclaimer::update_attention() noexcept {
    const auto needs_it = [](const auto& entry) { return entry.second.needs_attention(); };
    needs_attention_.store(!postponed_.empty() || std::any_of(backlogs_.begin(), backlogs_.end(), needs_it),
                           std::memory_order_release);
    holds_any_.store(!postponed_.empty() || !backlogs_.empty(), std::memory_order_release);
}

void Reclaimer::hold(MarkedTimeline& timeline, Held held) noexcept {
    const bool is_urgent = held.bytes == 0 || held.foreign_data != nullptr;
    const bool is_huge = held.bytes >= huge_bytes;
    if ((is_urgent || is_huge) && !CallbackScope::active() && timeline.idle()) return;

    const std::lock_guard lock(mutex_);
    Backlog& backlog = backlog_of(timeline);
    // A loop may pass the same foreign image to every call, and that takes no more memory.
    if (held.foreign_data != nullptr && !backlog.foreign_data.insert(held.foreign_data).second)
        held = {std::move(held.resource)};
    if (backlog.bundles.empty() || !backlog.bundles.back().is_open)
        backlog.bundles.push_back({++bundles_made_});
    Bundle& bundle = backlog.bundles.back();
    if (bundle.load.bytes == 0 && held.bytes > 0) ++backlog.bundles_with_bytes;
    for (HeldLoad* load : {&bundle.load, &backlog.all, &backlog.unmarked})
        load->add({held.bytes, 1, is_urgent ? 1 : 0});
    bundle.held.push_back(std::move(held));
    holds_any_.store(true, std::memory_order_release);
    if (backlog.needs_attention()) needs_attention_.store(true, std::memory_order_release);
}

void Reclaimer::postpone(std::function<void()> calls) noexcept {
    const std::lock_guard lock(mutex_);
    postponed_.push_back(std::move(calls));
    update_attention();
}

void Reclaimer::run_postponed() noexcept {
    std::unique_lock lock(mutex_);
    if (postponed_.empty()) return;
    const auto postponed = std::exchange(postponed_, {});
    update_attention();
    lock.unlock();
    for (const auto& calls : postponed) calls();
}

template <class Question>
bool Reclaimer::ask(const Timeline& timeline, Question question) noexcept {
    if (!holds_any_.load(std::memory_order_acquire)) return false;
    const std::lock_guard lock(mutex_);
    const auto found = backlogs_.find(timeline.id);
    return found != backlogs_.end() && question(found->second);
}

std::uint64_t Reclaimer::ticket(const Timeline& timeline) noexcept {
    std::uint64_t number = 0;
    ask(timeline, [&](Backlog& backlog) {
        backlog.bundles.back().is_open = false;
        number = backlog.bundles.back().number;
        return true;
    });
    return number;
}

Reclaimer::Oldest Reclaimer::oldest(const Timeline& timeline) noexcept {
    Oldest found;
    ask(timeline, [&](const Backlog& backlog) {
        found = {backlog.bundles.front().number, backlog.bundles.front().marker};
        return true;
    });
    return found;
}

std::vector<Reclaimer::Bundle> Reclaimer::take(const Timeline& timeline, std::uint64_t ticket) noexcept {
    std::vector<Bundle> taken;
    std::shared_ptr<MarkedTimeline> dies_after_the_lock;
    const std::lock_guard lock(mutex_);
    const auto found = backlogs_.find(timeline.id);
    if (found == backlogs_.end()) return taken;
    Backlog& backlog = found->second;
    for (; !backlog.bundles.empty() && backlog.bundles.front().number <= ticket;
         backlog.bundles.pop_front()) {
        const Bundle& bundle = taken.emplace_back(std::move(backlog.bundles.front()));
        backlog.all.add(bundle.load, -1);
        if (!bundle.marker) backlog.unmarked.add(bundle.load, -1);
        if (bundle.load.bytes > 0) --backlog.bundles_with_bytes;
        if (bundle.load.urgent_items == 0) continue;
        for (const Held& held : bundle.held) backlog.foreign_data.erase(held.foreign_data);
    }
    if (backlog.bundles.empty()) {
        dies_after_the_lock = std::move(backlog.timeline);
        emptied_ = backlogs_.extract(found);
    }
    update_attention();
    return taken;
}

void Reclaimer::release(const Timeline& timeline, std::uint64_t ticket) noexcept {
    if (ticket != 0) take(timeline, ticket);
}

void Reclaimer::hand_over(const Timeline& timeline, Timeline& successor) noexcept {
    for (Bundle& bundle : take(timeline, ticket(timeline))) {
        for (Held& held : bundle.held) successor.keep_until_done(std::move(held));
    }
}

void Reclaimer::mark(MarkedTimeline& timeline) noexcept {
    const std::uint64_t last = ticket(timeline);
    const std::shared_ptr<Marker> marker = last != 0 ? timeline.mark() : nullptr;
    if (!marker) return;
    ask(timeline, [&](Backlog& backlog) {
        for (auto bundle = backlog.bundles.rbegin(); bundle != backlog.bundles.rend() && !bundle->marker;
             ++bundle) {
            if (bundle->number > last) continue;
            bundle->marker = marker;
            backlog.unmarked.add(bundle->load, -1);
        }
        update_attention();
        return true;
    });
}

std::vector<std::shared_ptr<MarkedTimeline>> Reclaimer::timelines() noexcept {
    std::vector<std::shared_ptr<MarkedTimeline>> all;
    const std::lock_guard lock(mutex_);
    all.reserve(backlogs_.size());
    for (const auto& [id, backlog] : backlogs_) all.push_back(backlog.timeline);
    return all;
}

void Reclaimer::release_finished(const Timeline& timeline) noexcept {
    for (Oldest bundle = oldest(timeline); bundle.marker && is_over(*bundle.marker);
         bundle = oldest(timeline))
        release(timeline, bundle.number);
}

void Reclaimer::collect() noexcept {
    if (!holds_any_.load(std::memory_order_acquire)) return;
    run_postponed();
    for (const auto& timeline : timelines()) {
        release_finished(*timeline);
        if (ask(*timeline, std::mem_fn(&Backlog::wants_marker))) mark(*timeline);
    }
}

Reclaimer::Oldest Reclaimer::marked_oldest(MarkedTimeline& timeline) noexcept {
    if (!oldest(timeline).marker) mark(timeline);
    return oldest(timeline);
}

void Reclaimer::collect_all() noexcept {
    run_postponed();
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(5);
    for (const auto& timeline : timelines()) {
        const std::uint64_t last = ticket(*timeline);
        if (timeline->idle()) release(*timeline, last);
        for (Oldest bundle = marked_oldest(*timeline);
             bundle.marker && bundle.number <= last && is_over_by(deadline, *bundle.marker);
             bundle = marked_oldest(*timeline)) {
            release(*timeline, bundle.number);
        }
    }
}

/// False if there is nothing that can be waited for.
bool Reclaimer::await_oldest(MarkedTimeline& timeline) {
    const Oldest bundle = marked_oldest(timeline);
    if (!bundle.marker) return false;
    try {
        bundle.marker->synchronize();
    } catch (const DeviceError&) {  // The work went with its context, which the next call will report.
    }
    release(timeline, bundle.number);
    return true;
}

void Reclaimer::throttle(MarkedTimeline& timeline, std::size_t bytes) {
    const auto is_too_far_ahead = [bytes](const Backlog& backlog) { return backlog.exceeds(bytes); };
    while (ask(timeline, is_too_far_ahead) && await_oldest(timeline)) {
    }
}

void Reclaimer::drain() {
    run_postponed();
    for (const auto& timeline : timelines()) {
        const std::uint64_t last = ticket(*timeline);
        while (oldest(*timeline).number <= last && await_oldest(*timeline)) {
        }
    }
}

}  // namespace pixfuse::detail
