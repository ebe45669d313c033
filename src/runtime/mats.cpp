#include <pixfuse/detail/ordering.hpp>
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "runtime/stream_state.hpp"

// The members of Mat that need a device or a stream.
namespace pixfuse {
namespace {

/// The device that memory of this kind belongs to, which is known to exist.
Device owner_of(std::string_view operation, Memory memory, std::optional<Device> device) {
    detail::check_enum(operation, "kind of memory", memory, Memory::device);
    if (memory == Memory::host) return Device::cpu();
    if (!device) return default_device();
    detail::backend_of(*device);
    return *device;
}

}  // namespace

Mat::Mat(Size size, Type type, Memory memory, std::optional<Device> device) {
    detail::check_shape("Mat", size, type);
    const Device owner = owner_of("Mat", memory, device);
    std::shared_ptr<detail::Storage> storage;
    if (const std::size_t bytes = detail::image_bytes(size, type); bytes > 0) {
        storage = std::make_shared<detail::Storage>(detail::backend_of(owner).allocate(memory, bytes));
        ++detail::tally().allocations;
    }
    *this = detail::Access::make_mat(std::move(storage), size, type, memory, owner);
}

Mat Mat::wrap(const void* pixels, Size size, Type type, std::size_t step, Memory memory,
              std::optional<Device> device, std::shared_ptr<void> owner) {
    constexpr std::string_view operation = "wrap";
    void* data = const_cast<void*>(pixels);
    step = detail::checked_view(data, size, type, step).step;
    Mat mat = detail::Access::make_mat(nullptr, size, type, memory, owner_of(operation, memory, device));
    mat.data_ = static_cast<std::byte*>(data);
    mat.step_ = step;
    mat.borrowed_ = true;
    return owner ? detail::with_owner(mat, std::move(owner), {}) : mat;
}

void Mat::lend() const noexcept {
    if (storage_) storage_->lend();
    detail::flush_scopes_for(*this);
}

}  // namespace pixfuse
