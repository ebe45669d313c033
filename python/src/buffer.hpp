#pragma once

#include <pixfuse/mat.hpp>

#include <optional>

#include "lane.hpp"

namespace pixfuse::python {

struct Library;

/// The memory of one image and all its views: who owns it, and which streams have used it.
struct Buffer {
    explicit Buffer(Mat whole) : pixels(std::move(whole)) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    bool on_gpu() const { return pixels.memory() == Memory::device && pixels.device().is_cuda(); }

    /// Makes later work on `lane` wait for every use so far.
    void hand_to(const Lane& lane) const;
    /// Blocks until every use so far is done.
    void hand_to_host() const;
    /// Notes that another library may use the memory on `lane` from now on.
    void add_guest(const LaneRef& lane);

    Mat pixels;
    std::shared_ptr<void> owner;  ///< Of another library's memory.
    bool read_only = false;

    /// An array that is no Mat as it lies is copied to and from `staging`, which has the pixels.
    nb::object original;
    nb::object staging;

    const Library* library = nullptr;  ///< Its current stream counts as a guest.
    std::optional<StreamHandle> home;  ///< That stream, when the array was taken.
    bool visible_to_host = false;      ///< Others may touch the memory as soon as a call returns.

    LaneRef writer;
    std::vector<LaneRef> readers;  ///< Since the last write. They have waited for it.
    std::vector<LaneRef> guests;
};

using BufferRef = std::shared_ptr<Buffer>;
using Buffers = std::vector<BufferRef>;

void add_once(Buffers& buffers, const BufferRef& buffer);
void add_once(Buffers& buffers, const Buffers& more);

struct Uses {
    Buffers reads;
    Buffers writes;
};

/// Keeps `resource` until the work that `lane` has been given so far is done.
void hold_until_done(const Lane& lane, std::shared_ptr<void> resource);

/// Lets go of what has been held for work that is now done.
void release_finished();

}  // namespace pixfuse::python
