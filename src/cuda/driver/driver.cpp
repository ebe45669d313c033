#include "cuda/driver/driver.hpp"

#include "core/fail.hpp"

namespace pixfuse::cuda {

using detail::text;

Driver::Driver() : Loaded("cuda", {1}) {
    if (!library) {
        problem = "there is no NVIDIA driver: " + problem;
        return;
    }
    if (cuDriverGetVersion != nullptr && cuDriverGetVersion(&version) == api::success &&
        version < oldest_driver_version) {
        problem = text("the NVIDIA driver is too old: it supports CUDA ", version / 1000, ".",
                       version % 1000 / 10, ", and pixfuse needs 12.0 (driver 525) or later");
    }
    if (!problem.empty()) return;
    api::Status status = cuInit(0);
    if (status == api::success) status = cuDeviceGetCount(&devices);
    if (status != api::success) problem = "the NVIDIA driver did not start: " + message(status);
}

std::string Driver::message(api::Status status) const {
    const char* words = nullptr;
    cuGetErrorString(status, &words);
    return text("CUDA error ", status, " (", words != nullptr ? words : "unknown", ")");
}

const Driver& driver() {
    static const Driver& instance = *new Driver;
    return instance;
}

bool is_page_locked(const void* data) noexcept {
    int which = api::pointer_memory_type;
    unsigned type = 0;
    void* answer = &type;
    // The form for one attribute fails on ordinary memory, which tools report.
    return driver().cuPointerGetAttributes(1, &which, &answer, api::pointer(data)) == api::success &&
           type == api::memory_host;
}

void throw_driver_error(api::Status status, std::string_view doing) {
    if (status == api::out_of_memory) detail::fail<OutOfMemoryError>(doing, driver().message(status));
    detail::fail<DeviceError>(doing, driver().message(status));
}

}  // namespace pixfuse::cuda
