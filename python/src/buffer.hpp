#pragma once

#include <pixfuse/mat.hpp>

#include <array>

#include "lane.hpp"

namespace pixfuse::python {

struct Library;

/// Where the elements of an array lie.
struct ArrayLayout {
    std::uintptr_t address = 0;
    std::array<std::int64_t, 3> extents{};
    std::array<std::int64_t, 3> strides{};  ///< In bytes.
    std::size_t element_bytes = 0;
};

/// The memory of one image and all its views: who owns it, and who else may use it.
struct Buffer {
    explicit Buffer(Mat whole) : pixels(std::move(whole)) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() = default;

    bool on_gpu() const { return pixels.memory() == Memory::device && pixels.device().is_cuda(); }

    // Each of these lends the memory: it is not used again ahead of anyone's work on the device.

    /// Makes later work on `lane`, if there is one, wait for every use so far.
    void hand_to(const Lane* lane) const;
    /// Blocks until every use so far is done.
    void hand_to_host() const;
    /// Notes that another library may use the memory on `lane` from now on, for as long as that lives.
    void add_guest(const LaneRef& lane);
    /// Likewise, and keeps the lane alive.
    void keep_guest(const LaneRef& lane);

    Mat pixels;
    std::shared_ptr<void> owner;  ///< Of another library's memory.
    bool read_only = false;

    /// An array that is no Mat as it lies is copied to and from `staging`, which has the pixels.
    nb::object original;
    nb::object staging;
    ArrayLayout original_layout;

    const Library* library = nullptr;  ///< Its current stream counts as a guest.
    bool visible_to_host = false;      ///< Others may touch the memory as soon as a call returns.
    bool has_guests = false;

private:
    detail::Ordering users() const;

    std::vector<LaneRef> kept_guests_;
};

using BufferRef = std::shared_ptr<Buffer>;
using Buffers = std::vector<BufferRef>;

void add_once(Buffers& buffers, const BufferRef& buffer);
void add_once(Buffers& buffers, const Buffers& more);

struct Uses {
    Buffers reads;
    Buffers writes;
};

}  // namespace pixfuse::python
