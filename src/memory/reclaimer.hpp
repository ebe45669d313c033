#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "memory/marker.hpp"

namespace pixfuse::detail {

/// What decides when bundles get a marker, and when a timeline must wait.
struct HeldLoad {
    std::size_t bytes = 0;
    int items = 0;
    int urgent_items = 0;  ///< Not our own pixels, so someone may be waiting for their release.

    void add(const HeldLoad& other, int sign = 1) noexcept;
};

/// Holds what a device's queued work still uses after the program has let go of it, and bounds how much that
/// is. Every delayed free goes through here.
///
/// What is dropped gathers in a bundle, until a call finds that worth one marker, which tells when it is
/// free. There is no thread: the program's own calls make the markers and look at them. Safe on any thread.
class Reclaimer {
public:
    /// A stream may run ahead of its device until it holds this much, in more than `bundles_ahead` bundles.
    static constexpr std::size_t bytes_ahead = std::size_t{32} << 20;
    static constexpr int bundles_ahead = 2;

    void hold(MarkedTimeline& timeline, Held held) noexcept;
    /// Leaves calls that a callback may not make to the next collect().
    void postpone(std::function<void()> calls) noexcept;

    /// Stands for all that the timeline holds now.
    std::uint64_t ticket(const Timeline& timeline) noexcept;
    /// The work from before the ticket is known to be done.
    void release(const Timeline& timeline, std::uint64_t ticket) noexcept;
    /// Gives all that a timeline holds to one whose work comes after its own.
    void hand_over(const Timeline& timeline, Timeline& successor) noexcept;

    /// Comes before new work on the timeline. Blocks while the timeline is too far ahead of the device.
    void admit(MarkedTimeline& timeline) {
        if (!needs_attention_.load(std::memory_order_relaxed)) return;
        collect();
        throttle(timeline, bytes_ahead);
    }
    /// Blocks while the timeline holds more than this, in more than `bundles_ahead` bundles.
    void throttle(MarkedTimeline& timeline, std::size_t bytes);

    /// Releases what has become free.
    void collect() noexcept;
    /// Also looks at bundles that are not yet worth a marker. It does not wait for running work.
    void collect_all() noexcept;
    /// Blocks until all that is held now is released, except what a capture keeps from being marked.
    void drain();

private:
    struct Bundle {
        std::uint64_t number;
        std::vector<Held> held;
        HeldLoad load;
        bool is_open = true;  ///< No ticket covers it yet, so it may grow.
        std::shared_ptr<Marker> marker;
    };
    struct Backlog {
        std::shared_ptr<MarkedTimeline> timeline;
        std::deque<Bundle> bundles;  ///< The oldest first. Those without a marker are last.
        HeldLoad all;
        HeldLoad unmarked;
        int bundles_with_bytes = 0;
        std::set<const void*> foreign_data;

        bool wants_marker() const noexcept;
        bool exceeds(std::size_t bytes) const noexcept;
        bool needs_attention() const noexcept;
    };
    struct Oldest {
        std::uint64_t number = 0;  ///< 0 if nothing is held.
        std::shared_ptr<Marker> marker;
    };

    std::vector<std::shared_ptr<MarkedTimeline>> timelines() noexcept;
    template <class Question>
    bool ask(const Timeline& timeline, Question question) noexcept;
    Oldest oldest(const Timeline& timeline) noexcept;
    void mark(MarkedTimeline& timeline) noexcept;
    Oldest marked_oldest(MarkedTimeline& timeline) noexcept;
    void release_finished(const Timeline& timeline) noexcept;
    bool await_oldest(MarkedTimeline& timeline);
    void run_postponed() noexcept;
    std::vector<Bundle> take(const Timeline& timeline, std::uint64_t ticket) noexcept;
    // These need the mutex.
    Backlog& backlog_of(MarkedTimeline& timeline);
    void update_attention() noexcept;

    std::atomic<bool> needs_attention_ = false;
    std::atomic<bool> holds_any_ = false;
    /// Callbacks take it, so it is never held across a call to a device, nor while a resource dies.
    std::mutex mutex_;
    std::map<std::uint64_t, Backlog> backlogs_;  ///< By timeline. None is empty.
    decltype(backlogs_)::node_type emptied_;     ///< Spares a loop of blocking calls some allocations.
    std::uint64_t bundles_made_ = 0;
    std::vector<std::function<void()>> postponed_;
};

}  // namespace pixfuse::detail
