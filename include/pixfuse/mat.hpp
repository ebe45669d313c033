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

enum class Channels : std::uint8_t {
    interleaved,  ///< Those of a pixel lie together: HWC.
    planar,       ///< Each has a plane of its own: CHW.
};

/// How the images of a batch lie in memory, as distances in bytes. 0 means no gap.
struct Steps {
    Channels channels = Channels::interleaved;
    std::size_t row = 0;
    std::size_t item = 0;
    std::size_t plane = 0;  ///< Of planar channels.
};

/// A pitched 2-D image in host, pinned or device memory; or a *batch* of them, all of one size and type.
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

    /// As the constructor, for so many images: NHWC or NCHW.
    static Mat batch(int items, Size size, Type type, Channels channels = Channels::interleaved,
                     Memory memory = Memory::host, std::optional<Device> device = {});
    /// As wrap(), for so many images. No item, and no plane, may begin before the last one ends.
    static Mat wrap_batch(const void* pixels, int items, Size size, Type type, Steps steps = {},
                          Memory memory = Memory::host, std::optional<Device> device = {},
                          std::shared_ptr<void> owner = {});

    /// A rectangle of this image, or of each item, which must lie inside it.
    Mat view(Rect rect) const;
    /// The same bytes with another size and channel count, in each item. Changing the height needs rows
    /// without gaps. Planar channels are refused.
    Mat reshape(Size size, int channels) const;
    /// A view of `count` items, from `first` on.
    Mat item(int first, int count = 1) const;
    /// A view of one of the planar channels.
    Mat plane(int channel) const;

    Size size() const noexcept { return size_; }
    int width() const noexcept { return size_.width; }
    int height() const noexcept { return size_.height; }
    /// 1 for a single image.
    int items() const noexcept { return items_; }
    bool empty() const noexcept { return size_.empty() || items_ == 0; }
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
    /// 0 unless there are several items.
    std::size_t item_step() const noexcept { return item_step_; }
    /// 0 unless the channels are planar.
    std::size_t plane_step() const noexcept { return plane_step_; }
    /// Whether there are several channels, each in a plane.
    bool planar() const noexcept { return channels_ == Channels::planar && type_.channels > 1; }
    /// Whether rows, planes and items follow each other without a gap.
    bool continuous() const noexcept {
        const std::size_t row =
            (planar() ? size_of(type_.depth) : size_of(type_)) * static_cast<std::size_t>(size_.width);
        const std::size_t image = row * static_cast<std::size_t>(size_.height);
        return (size_.height <= 1 || step_ == row) && (!planar() || plane_step_ == image) &&
               (items_ <= 1 || item_step_ == image * static_cast<std::size_t>(planar() ? type_.channels : 1));
    }
    /// Likewise the start of row `y`, unchecked, in the first item and plane.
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
    std::size_t item_step_ = 0;
    std::size_t plane_step_ = 0;
    Size size_;
    Type type_;
    int items_ = 1;
    Device device_ = Device::cpu();
    Memory memory_ = Memory::device;
    Channels channels_ = Channels::interleaved;
    bool borrowed_ = false;
};

inline std::byte* detail::address_of(const Mat& mat) noexcept {
    return mat.data_;
}

}  // namespace pixfuse
