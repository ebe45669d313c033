#pragma once

#include <pixfuse/device.hpp>

#include "core/os.hpp"
#include "memory/storage.hpp"

namespace pixfuse::detail {

/// A recorded event.
class Marker {
public:
    explicit Marker(Device where) noexcept : device(where) {}
    virtual ~Marker() = default;

    virtual bool done() = 0;
    virtual void synchronize() = 0;
    /// Both are done, and on one device.
    virtual double milliseconds_since(Marker& start) = 0;

    const Device device;
    const unsigned fork_generation = os::fork_generation();
};

/// A timeline that can tell when its work is done. These calls are safe on any thread, outside callbacks.
class MarkedTimeline : public Timeline, public std::enable_shared_from_this<MarkedTimeline> {
public:
    /// A marker behind the work queued so far. Null while none can be made, as during a capture.
    virtual std::shared_ptr<Marker> mark() noexcept = 0;
    /// Whether that work is known to be done.
    virtual bool idle() noexcept = 0;
};

/// Lives on a thread while it runs a Stream::call callback, where streams and CUDA are off limits.
class CallbackScope {
public:
    CallbackScope() noexcept { flag() = true; }
    CallbackScope(const CallbackScope&) = delete;
    CallbackScope& operator=(const CallbackScope&) = delete;
    ~CallbackScope() { flag() = false; }

    static bool active() noexcept { return flag(); }

private:
    static bool& flag() noexcept {
        static thread_local bool inside = false;
        return inside;
    }
};

}  // namespace pixfuse::detail
