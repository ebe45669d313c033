#pragma once

#include <pixfuse/device.hpp>
#include <pixfuse/types.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace pixfuse {

class Mat;

namespace detail {
class Storage;
/// Mat::data() for the library's own use, which needs none of its precautions.
inline std::byte* address_of(const Mat& mat) noexcept;
}  // namespace detail

/// A pitched 2-D image in host, pinned or device memory.
///
/// Copies and views share pixels, so constness is shallow. The last of them frees the memory once the
/// queued work that uses it is done, yours included: a Mat may be destroyed at any time, without a wait.
class PIXFUSE_API Mat {
public:
    /// An empty image. As an output it is allocated on the stream's device.
    Mat() noexcept = default;

    /// Allocates uninitialised, continuous pixels, usable at once on any stream.
    /// Pinned and device memory belong to `device`, or to the default device.
    Mat(Size size, Type type, Memory memory = Memory::host, std::optional<Device> device = {});

    /// Views memory that someone else allocated. `step` is the distance between rows in bytes, or 0 for no
    /// gap; it and `pixels` must be multiples of the depth's size. `owner` is held until the last view and
    /// the work that uses it are gone. Without an owner the memory must outlive both. Pixels are written
    /// only if the Mat is an output.
    static Mat wrap(const void* pixels, Size size, Type type, std::size_t step = 0,
                    Memory memory = Memory::host, std::optional<Device> device = {},
                    std::shared_ptr<void> owner = {});

    /// A rectangle of this image, which must lie inside it.
    Mat view(Rect rect) const;
    /// The same bytes with another size and channel count. Changing the height needs a continuous image.
    Mat reshape(Size size, int channels) const;

    Size size() const noexcept { return size_; }
    int width() const noexcept { return size_.width; }
    int height() const noexcept { return size_.height; }
    bool empty() const noexcept { return size_.empty(); }
    Type type() const noexcept { return type_; }
    Depth depth() const noexcept { return type_.depth; }
    int channels() const noexcept { return type_.channels; }
    Memory memory() const noexcept { return memory_; }
    /// The CPU for host memory.
    Device device() const noexcept { return device_; }

    /// The first pixel. In device memory it is a device pointer. What a FusedScope has recorded for these
    /// pixels is queued first.
    void* data() const noexcept {
        if (memory_ != Memory::host) lend();
        return data_;
    }
    std::size_t step() const noexcept { return step_; }
    bool continuous() const noexcept {
        return size_.height <= 1 || step_ == size_of(type_) * static_cast<std::size_t>(size_.width);
    }
    /// Likewise the start of row `y`, unchecked.
    template <class T>
    T* row(int y) const noexcept {
        return reinterpret_cast<T*>(static_cast<std::byte*>(data()) + static_cast<std::size_t>(y) * step_);
    }

private:
    friend struct detail::Access;
    friend std::byte* detail::address_of(const Mat& mat) noexcept;

    void lend() const noexcept;

    std::shared_ptr<detail::Storage> storage_;
    std::byte* data_ = nullptr;
    std::size_t step_ = 0;
    Size size_;
    Type type_;
    Device device_ = Device::cpu();
    Memory memory_ = Memory::device;
    bool borrowed_ = false;
};

inline std::byte* detail::address_of(const Mat& mat) noexcept {
    return mat.data_;
}

}  // namespace pixfuse
