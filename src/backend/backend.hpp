#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/view.hpp"
#include "ir/balance.hpp"
#include "ir/payload.hpp"
#include "ir/program.hpp"
#include "memory/reclaimer.hpp"

// What the runtime asks of a back end. Back ends know nothing of the planner or the runtime.
namespace pixfuse::detail {

/// A Program as a device has prepared it. It never changes, so all streams and threads share it.
class Kernel {
public:
    virtual ~Kernel() = default;
};
using KernelRef = std::shared_ptr<const Kernel>;

/// Thrown, with nothing done, by a queue that would have to compile or load something. The runtime lets go of
/// the stream, calls `load`, and starts again: so nobody waits for a kernel that they do not need.
struct Unloaded {
    std::function<void()> load;
};

/// What fills a Program's slots for one launch. The domain is not empty.
struct Arguments {
    Size domain;
    std::span<const View> views;
    std::span<const ir::Payload> payloads;
    /// A stored view may coincide with a loaded one. No other overlap occurs.
    bool in_place = false;
    /// The kernel runs on each. A view has so many, or if it is only loaded, one.
    int items = 1;
};

/// One run of a primitive, on each of its items. No result overlaps an operand, but see
/// ir::updated_operand(). A view without data stands for an optional operand that is absent, or for a later
/// result that nothing uses.
struct PrimitiveCall {
    const View& operand(std::size_t index) const noexcept {
        return index < operands.size() ? operands[index] : absent;
    }
    const View& result(std::size_t index = 0) const noexcept {
        return index < results.size() ? results[index] : absent;
    }

    /// Visits the call on each item from `first` on, and before `last`.
    template <class Visit>
    void for_each_item(std::int64_t first, std::int64_t last, Visit visit) const {
        PrimitiveCall one{};
        for (std::int64_t index = first; index < last; ++index) {
            one = *this;
            one.items = 1;
            for (auto* group : {&one.operands, &one.results, &one.source.views}) {
                for (View& view : *group) view = view.item(index);
            }
            visit(std::as_const(one));
        }
    }

    /// What computes the first operand, of a primitive that ir::takes_source(). That operand's view has a
    /// size and a type, and no data.
    struct Source {
        KernelRef kernel;
        std::vector<View> views;
        std::vector<ir::Payload> payloads;
    };

    static constexpr View absent{};

    ir::Op op;
    ir::Variant variant;
    ir::Payload payload;
    std::vector<View> operands;
    std::vector<View> results;
    /// One operand may be a chain of weights, for numbers that the payload has no room for. Its view is
    /// absent.
    std::vector<ir::Payload> weights{};
    int items = 1;
    Source source{};
};

/// What an eval is about to run. Temporaries don't exist yet, so their views only show a layout.
struct Forecast {
    struct Launch {
        KernelRef kernel;
        Size domain;
        std::vector<View> views;
        std::vector<ir::Payload> payloads;
        int items = 1;
    };

    std::vector<Launch> launches;
    std::vector<PrimitiveCall> primitives;
};

/// Copies in a queue's order, under the rules of the Mat's Memory.
class Transfers {
public:
    virtual void copy_in(const Mat& source, const View& target) = 0;
    virtual void copy_out(const View& source, const Mat& target) = 0;

    /// One view of a kernel that works pixel by pixel.
    struct Operand {
        enum Role : std::uint8_t { resident, host_input, host_output };

        View view;
        Role role;
    };
    /// Calls `launch`, on one thread at a time, with each band of rows where kernels can reach it: so upload,
    /// compute and download overlap. Blocks. False, with nothing done, if the images are too small to gain.
    /// Otherwise `prepare` comes first, and may throw.
    virtual bool run_in_bands(std::span<const Operand> operands, const std::function<void()>& prepare,
                              const std::function<void(std::span<const View>)>& launch) = 0;

    /// False for managed memory that was given as the host's: only the driver may copy such memory.
    virtual bool host_may_touch(const View& host) = 0;

    /// The inbox is host memory that kernels can write. A few numbers reach the host sooner through it than
    /// by a copy.
    static constexpr std::size_t inbox_bytes = 4096;
    virtual std::byte* inbox() = 0;
    /// Marks the work queued so far as what await_inbox() waits for. Later work may still be running then.
    virtual void mark_inbox() = 0;
    virtual void await_inbox() = 0;

protected:
    ~Transfers() = default;
};

class Queue;
class StreamState;

/// Work that a queue has captured.
class Replayer {
public:
    virtual ~Replayer() = default;
    /// The queue is on the same device.
    virtual void replay(Queue& queue) = 0;
};

/// The back end's half of a Stream. Storage may keep it alive after the Stream has closed it, so closing lets
/// go of all that is large.
class Queue : public MarkedTimeline {
public:
    Queue(Device where, Reclaimer& devices_reclaimer) noexcept
        : device(where), reclaimer(devices_reclaimer) {}

    // Safe on any thread.
    virtual void* native_handle() noexcept = 0;
    virtual bool done() = 0;
    virtual void synchronize() = 0;
    virtual std::shared_ptr<Marker> record() = 0;
    virtual void wait(const std::shared_ptr<Marker>& marker) = 0;
    /// The callback gets 0, or CUDA's code for what has failed before it.
    virtual void call(std::function<void(int status)> callback) = 0;
    /// Whether work is being captured into a graph, by us or by anyone, and not run.
    virtual bool capturing() noexcept { return false; }
    /// Whether the device runs this queue's work so far before the other's later work, without being told.
    virtual bool precedes(const Queue& later) const noexcept { return this == &later; }
    /// In a child process: whether the work had been done when the parent forked.
    virtual bool was_idle_at_fork() const noexcept { return false; }

    // The runtime calls the rest from one thread at a time.

    /// These enclose each use of the calls below, if `encloses_calls`.
    virtual void begin_call() {}
    virtual void end_call() noexcept {}

    /// No more work will come. It does not block.
    virtual void close() noexcept = 0;
    /// Device memory that is valid for work queued from now on.
    virtual std::shared_ptr<Block> allocate(std::size_t bytes) = 0;
    /// Whether kernels can use the image where it is.
    virtual bool reaches(const Mat& mat) const noexcept = 0;
    /// What copies from and to the images that kernels can't reach. Null if that takes another device.
    virtual Transfers* transfers() noexcept { return nullptr; }

    /// Throws Unloaded unless all of this can run at once.
    virtual void expect(const Forecast& /*forecast*/) {}
    /// With `on_host`, views of images that the queue reaches may be host memory: then the work is done
    /// when these return. A launch may throw Unloaded.
    virtual void launch(const KernelRef& kernel, const Arguments& arguments, bool on_host) = 0;
    virtual void run(const PrimitiveCall& call, bool on_host) = 0;
    /// Whether launch_batch() gains anything.
    virtual bool launches_batches() const noexcept { return false; }
    /// Runs a kernel without reductions on single images of any sizes. No item reads what one writes.
    virtual void launch_batch(const KernelRef& kernel, std::span<const Arguments> items) {
        for (const Arguments& item : items) launch(kernel, item, false);
    }

    /// Called ahead of other work. During a capture it gives what holds memory for the graph; else null.
    virtual std::shared_ptr<Timeline> follow_capture() { return nullptr; }
    /// A back end without graphs keeps these two, and the runtime records the calls.
    virtual void begin_capture() {}
    virtual std::shared_ptr<Replayer> end_capture() { return nullptr; }

    const Device device;
    Reclaimer& reclaimer;
    const unsigned fork_generation = os::fork_generation();
    bool encloses_calls = false;
    std::weak_ptr<StreamState> owner;  ///< Set by the runtime, before any use.
};

/// One device. Back ends are never destroyed, so that they outlive static Mats and work in flight at exit.
class Backend {
public:
    virtual std::string description() const = 0;
    virtual std::shared_ptr<Queue> make_queue() = 0;
    virtual std::shared_ptr<Queue> wrap_queue(void* native_handle) = 0;
    virtual ir::Balance balance() const noexcept { return {}; }
    /// `elsewhere` has what GPUs of another Balance run in its place.
    virtual KernelRef prepare(const ir::Program& program, std::vector<ir::Program> elsewhere) = 0;
    /// For a PrimitiveCall::Source. The program stores one value, in its last view.
    virtual KernelRef prepare_source(const ir::Program& program) { return prepare(program, {}); }
    virtual Reclaimer& reclaimer() noexcept = 0;
    /// Pinned or device memory that is valid at once on every queue.
    virtual std::shared_ptr<Block> allocate(Memory memory, std::size_t bytes) = 0;
    virtual void trim() = 0;

protected:
    ~Backend() = default;
};

}  // namespace pixfuse::detail
