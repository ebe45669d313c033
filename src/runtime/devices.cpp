#include <pixfuse/diagnostics.hpp>

#include "core/fail.hpp"
#include "core/os.hpp"
#include "runtime/devices.hpp"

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
    if (usable.size() > 1) return usable[1];
    if (cuda::is_present()) {
        detail::warn(text("running on the CPU, because ", cuda::obstacle(0), ". Set ", device_variable,
                          "=cpu to choose that without this warning."));
    }
    return Device::cpu();
}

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

}  // namespace pixfuse
