#include "core/fail.hpp"
#include "core/geometry.hpp"
#include "core/view.hpp"
#include "memory/access.hpp"
#include "memory/storage.hpp"

// The members that need a device or a stream are in runtime/mats.cpp.
namespace pixfuse {

Mat detail::Access::make_mat(std::shared_ptr<Storage> storage, Size size, Type type, Memory memory,
                             Device device) {
    Mat mat;
    mat.data_ = storage ? storage->block().data : nullptr;
    mat.storage_ = std::move(storage);
    mat.step_ = row_bytes(size, type);
    mat.size_ = size;
    mat.type_ = type;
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
    mat.memory_ = memory;
    mat.borrowed_ = true;
    return mat;
}

Mat Mat::view(Rect rect) const {
    detail::check_inside("view", rect, size_);
    Mat part = *this;
    part.size_ = {rect.width, rect.height};
    part.data_ = part.empty() ? nullptr : detail::View::of(*this).part(rect).data;
    part.borrowed_ = true;
    return part;
}

Mat Mat::reshape(Size size, int channels) const {
    const Type type(depth(), channels);
    detail::check_shape("reshape", size, type);
    if (size.area() * channels != size_.area() * type_.channels) {
        detail::fail("reshape", size_, " of ", type_, " does not have the elements of ", size, " of ", type);
    }
    if (size.height != size_.height && !continuous()) {
        detail::fail("reshape", "the rows have gaps, so the height must stay ", size_.height);
    }
    Mat reshaped = *this;
    if (size.height != size_.height) reshaped.step_ = detail::row_bytes(size, type);
    reshaped.size_ = size;
    reshaped.type_ = type;
    reshaped.borrowed_ = true;
    return reshaped;
}

}  // namespace pixfuse
