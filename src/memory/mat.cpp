#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "core/view.hpp"
#include "memory/access.hpp"
#include "memory/storage.hpp"

// The members that need a device or a stream are in runtime/mats.cpp.
namespace pixfuse {

Mat detail::Access::make_mat(std::shared_ptr<Storage> storage, Size size, Type type, Memory memory,
                             Device device, int items, Channels channels) {
    Mat mat;
    mat.data_ = storage ? storage->block().data : nullptr;
    mat.storage_ = std::move(storage);
    mat.size_ = size;
    mat.type_ = type;
    mat.items_ = items;
    mat.channels_ = channels;
    mat.step_ = row_bytes(size, mat.planar() ? type.depth : type);
    mat.plane_step_ = mat.planar() ? image_bytes(size, type.depth) : 0;
    mat.item_step_ = items > 1 ? image_bytes(size, type) : 0;
    mat.memory_ = memory;
    mat.device_ = memory == Memory::host ? Device::cpu() : device;
    return mat;
}

Mat detail::Access::alias(const Mat& whole, const View& view, Memory memory) noexcept {
    Mat mat = whole;
    mat.data_ = view.data;
    mat.step_ = view.step;
    mat.size_ = view.size;
    mat.type_ = view.type;
    mat.items_ = view.items;
    mat.item_step_ = view.item_step;
    mat.plane_step_ = 0;
    mat.channels_ = Channels::interleaved;
    mat.memory_ = memory;
    mat.borrowed_ = true;
    return mat;
}

Mat detail::Access::from_planes(const Mat& first, int planes, std::size_t plane_step) noexcept {
    Mat mat = first;
    mat.type_.channels = planes;
    mat.channels_ = Channels::planar;
    mat.plane_step_ = planes > 1 ? plane_step : 0;
    return mat;
}

Mat Mat::view(Rect rect) const {
    detail::check_inside("view", rect, size_);
    Mat part = *this;
    part.size_ = {rect.width, rect.height};
    part.data_ =
        part.empty() ? nullptr : data_ + rect.y * step_ + rect.x * size_of(planar() ? depth() : type_);
    part.borrowed_ = true;
    return part;
}

Mat Mat::item(int first, int count) const {
    detail::check_item_range("item", first, count, items_);
    Mat part = *this;
    part.items_ = count;
    part.item_step_ = count > 1 ? item_step_ : 0;
    part.data_ = part.empty() ? nullptr : data_ + first * item_step_;
    part.borrowed_ = true;
    return part;
}

Mat Mat::plane(int channel) const {
    if (channel < 0 || channel >= channels()) detail::fail("plane", type_, " has no channel ", channel);
    if (!planar() && channels() > 1) detail::fail("plane", "the channels are interleaved; use channel()");
    detail::View part = detail::View::of(*this);
    part.type = depth();
    part.data = empty() ? nullptr : data_ + channel * plane_step_;
    return detail::Access::alias(*this, part, memory_);
}

Mat Mat::reshape(Size size, int channels) const {
    const Type type(depth(), channels);
    detail::check_shape("reshape", size, type);
    if (size.area() * channels != size_.area() * type_.channels) {
        detail::fail("reshape", size_, " of ", type_, " does not have the elements of ", size, " of ", type);
    }
    if (planar()) detail::fail("reshape", "the channels are planar");
    if (size.height != size_.height && !detail::View::of(*this).continuous()) {
        detail::fail("reshape", "the rows have gaps, so the height must stay ", size_.height);
    }
    Mat reshaped = *this;
    if (size.height != size_.height) reshaped.step_ = detail::row_bytes(size, type);
    reshaped.size_ = size;
    reshaped.type_ = type;
    reshaped.channels_ = Channels::interleaved;
    reshaped.borrowed_ = true;
    return reshaped;
}

}  // namespace pixfuse
