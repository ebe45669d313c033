#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/os.hpp"
#include "runtime/stream_state.hpp"

namespace pixfuse {
namespace {

using detail::fail;
using detail::text;

constexpr const char* device_variable = "PIXFUSE_DEVICE";

Device choose_default_device() {
    if (const auto name = os::environment(device_variable)) {
        try {
            const Device device = Device::parse(*name);
            detail::backend_of(device);
            return device;
        } catch (const Error& error) {
            fail<DeviceError>(text(device_variable, "=", *name), error.what());
        }
    }
    const std::vector<Device> usable = devices();
    return usable.size() > 1 ? usable[1] : usable[0];
}

/// The device that memory of this kind belongs to, which is known to exist.
Device owner_of(std::string_view operation, Memory memory, std::optional<Device> device) {
    detail::check_enum(operation, "kind of memory", memory, Memory::device);
    if (memory == Memory::host) return Device::cpu();
    if (!device) return default_device();
    detail::backend_of(*device);
    return *device;
}

class ForeignBlock final : public detail::Block {
public:
    ForeignBlock(void* pixels, std::shared_ptr<void> owner) : owner_(std::move(owner)) {
        data = static_cast<std::byte*>(pixels);
    }

    bool foreign() const noexcept override { return true; }

private:
    std::shared_ptr<void> owner_;
};

}  // namespace

detail::Backend& detail::backend_of(Device device) {
    if (!device.is_cuda()) return cpu::backend();
    if (CallbackScope::active()) fail(to_string(device), "a GPU can't be used inside a stream's callback");
    return cuda::backend(device.index());
}

Device default_device() {
    static const Device device = choose_default_device();
    return device;
}

std::vector<Device> devices() {
    std::vector<Device> usable{Device::cpu()};
    for (int index = 0; index < cuda::device_count(); ++index) {
        if (cuda::obstacle(index).empty()) usable.push_back(Device::cuda(index));
    }
    return usable;
}

void trim_memory(Device device) {
    detail::backend_of(device).trim();
}

std::string describe(Device device) {
    return detail::backend_of(device).description();
}

std::string describe_system() {
    std::string report = text("pixfuse ", version(), "\ncpu: ", describe(Device::cpu()), "\n");
    for (int index = 0; index < std::max(cuda::device_count(), 1); ++index) {
        const std::string obstacle = cuda::obstacle(index);
        const Device gpu = Device::cuda(index);
        report += text(gpu, ": ", obstacle.empty() ? describe(gpu) : "not in use, because " + obstacle, "\n");
    }
    try {
        report += text(
            "default device: ", default_device(),
            os::environment(device_variable) ? text(", because ", device_variable, " names it") : "", "\n");
    } catch (const DeviceError& error) {
        report += text("default device: none (", error.what(), ")\n");
    }
    return report + cuda::describe_installation();
}

Mat::Mat(Size size, Type type, Memory memory, std::optional<Device> device) {
    detail::check_shape("Mat", size, type);
    const Device owner = owner_of("Mat", memory, device);
    std::shared_ptr<detail::Storage> storage;
    if (const std::size_t bytes = detail::image_bytes(size, type); bytes > 0) {
        storage = std::make_shared<detail::Storage>(memory == Memory::host
                                                        ? detail::allocate_host(bytes)
                                                        : detail::backend_of(owner).allocate(memory, bytes));
        ++detail::tally().allocations;
    }
    *this = detail::Access::make_mat(std::move(storage), size, type, memory, owner);
}

Mat Mat::wrap(const void* pixels, Size size, Type type, std::size_t step, Memory memory,
              std::optional<Device> device, std::shared_ptr<void> owner) {
    constexpr std::string_view operation = "wrap";
    void* data = const_cast<void*>(pixels);
    step = detail::checked_view(data, size, type, step).step;
    std::shared_ptr<detail::Storage> storage;
    if (owner)
        storage = std::make_shared<detail::Storage>(std::make_shared<ForeignBlock>(data, std::move(owner)));
    Mat mat =
        detail::Access::make_mat(std::move(storage), size, type, memory, owner_of(operation, memory, device));
    mat.data_ = static_cast<std::byte*>(data);
    mat.step_ = step;
    mat.borrowed_ = true;
    return mat;
}

}  // namespace pixfuse
