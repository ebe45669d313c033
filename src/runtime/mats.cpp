#include <pixfuse/detail/ordering.hpp>
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "runtime/stream_state.hpp"

// The members of Mat that need a device or a stream.
namespace pixfuse {
namespace {

using detail::fail;

/// The device that memory of this kind belongs to, which is known to exist.
Device owner_of(std::string_view operation, Memory memory, std::optional<Device> device) {
    detail::check_enum(operation, "kind of memory", memory, Memory::device);
    if (memory == Memory::host) return Device::cpu();
    if (!device) return default_device();
    detail::backend_of(*device);
    return *device;
}

}  // namespace

Mat::Mat(Size size, Type type, Memory memory, std::optional<Device> device)
    : Mat(batch(1, size, type, Channels::interleaved, memory, device)) {}

Mat Mat::batch(int items, Size size, Type type, Channels channels, Memory memory,
               std::optional<Device> device) {
    detail::check_shape("Mat", size, type);
    detail::check_items("Mat", items, size, type);
    detail::check_enum("Mat", "order of channels", channels, Channels::planar);
    const Device owner = owner_of("Mat", memory, device);
    std::shared_ptr<detail::Storage> storage;
    if (const std::size_t bytes = items * detail::image_bytes(size, type); bytes > 0) {
        storage = std::make_shared<detail::Storage>(detail::backend_of(owner).allocate(memory, bytes));
        ++detail::tally().allocations;
    }
    return detail::Access::make_mat(std::move(storage), size, type, memory, owner, items, channels);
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

Mat Mat::wrap_batch(const void* pixels, int items, Size size, Type type, Steps steps, Memory memory,
                    std::optional<Device> device, std::shared_ptr<void> owner) {
    constexpr std::string_view operation = "wrap";
    detail::check_shape(operation, size, type);
    detail::check_items(operation, items, size, type);
    detail::check_enum(operation, "order of channels", steps.channels, Channels::planar);
    if (items == 0 || size.empty())
        return batch(items, size, type, steps.channels, memory, device).item(0, items);

    const int planes = steps.channels == Channels::planar ? type.channels : 1;
    Mat mat = wrap(pixels, size, {type.depth, type.channels / planes}, steps.row, memory, device);
    std::size_t extent = detail::View::of(mat).end() - detail::View::of(mat).begin();
    std::size_t gapless = mat.step_ * size.height;
    const auto repeat = [&](const char* what, int count, std::size_t step) -> std::size_t {
        if (count == 1) return 0;
        if (step == 0) step = gapless;
        if (step < extent)
            fail(operation, "the step of ", step, " bytes is less than ", what, " of ", extent);
        if (step % size_of(type.depth) != 0 || step > static_cast<std::size_t>(PTRDIFF_MAX / count))
            fail(operation, "the step of ", what, " of ", type.depth, " can't be ", step, " bytes");
        extent += (count - 1) * step;
        gapless = count * step;
        return step;
    };
    if (steps.channels == Channels::planar)
        mat = detail::Access::from_planes(mat, planes, repeat("a plane", planes, steps.plane));
    mat.items_ = items;
    mat.item_step_ = repeat("an item", items, steps.item);
    return owner ? detail::with_owner(mat, std::move(owner), {}) : mat;
}

void Mat::lend() const noexcept {
    if (storage_) storage_->lend();
    if (detail::is_any_scope_open()) detail::for_each_part(*this, detail::flush_scopes_for);
}

}  // namespace pixfuse
