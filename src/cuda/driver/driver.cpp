#include "cuda/driver/driver.hpp"

#include <array>

#include "core/fail.hpp"

namespace pixfuse::cuda {

using detail::text;

Driver::Driver() : Loaded("cuda", {1}) {
    if (!library) {
        problem = "there is no NVIDIA driver: " + problem;
        return;
    }
    may_have_gpu = true;
    if (cuDriverGetVersion != nullptr && cuDriverGetVersion(&version) == api::success &&
        version < oldest_driver_version) {
        problem = text("the NVIDIA driver is too old: it supports CUDA ", version / 1000, ".",
                       version % 1000 / 10, ", and pixfuse needs 12.0 (driver 525) or later");
    }
    if (!problem.empty()) return;
    api::Status status = cuInit(0);
    if (status == api::success) status = cuDeviceGetCount(&devices);
    if (status != api::success) problem = "the NVIDIA driver did not start: " + message(status);
    may_have_gpu =
        status == api::success ? devices > 0 : status != api::no_device && status != api::stub_library;
    if (int integrated = 0;
        devices > 0 && cuDeviceGetAttribute(&integrated, api::attribute_integrated, 0) == 0)
        is_integrated = integrated != 0;
    constexpr int first_with_context_events = 12050;
    if (version < first_with_context_events) return;
    OptionalDriver::for_each([this]<class Function>(Function& function, const char* symbol) {
        function = reinterpret_cast<Function>(library->symbol(symbol));
    });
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

AddressKind kind_of_address(const void* data) noexcept {
    std::array<int, 2> which{api::pointer_memory_type, api::pointer_is_managed};
    unsigned type = 0;
    unsigned is_managed = 0;
    std::array<void*, 2> answers{&type, &is_managed};
    // The form for one attribute fails on ordinary memory, which tools report.
    driver().cuPointerGetAttributes(2, which.data(), answers.data(), api::pointer(data));
    if (is_managed != 0 || type == api::memory_device) return AddressKind::drivers;
    return type == api::memory_host ? AddressKind::page_locked : AddressKind::pageable;
}

void throw_driver_error(api::Status status, std::string_view doing) {
    if (status == api::out_of_memory) detail::fail<OutOfMemoryError>(doing, driver().message(status));
    detail::fail<DeviceError>(doing, driver().message(status));
}

}  // namespace pixfuse::cuda
