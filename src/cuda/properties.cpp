#include "cuda/properties.hpp"

#include <array>

#include "core/fail.hpp"
#include "cuda/driver/driver.hpp"

namespace pixfuse::cuda {

using detail::text;

std::string hardware_obstacle(int index) {
    if (!driver().problem.empty()) return driver().problem;
    if (driver().forked()) return "CUDA was started before this process forked";
    if (index < 0 || index >= driver().devices)
        return text("the driver reports ", driver().devices, " GPU(s)");
    const GpuProperties properties(index);
    if (properties.architecture < oldest_architecture) {
        return text(properties.name, " is sm_", properties.architecture, ", and pixfuse needs sm_",
                    oldest_architecture, " or later");
    }
    return "";
}

GpuProperties::GpuProperties(int index) : device(Device::cuda(index)) {
    constexpr std::string_view doing = "query a GPU";
    check(driver().cuDeviceGet(&ordinal, index), doing);
    const auto attribute = [&](int which) {
        int value = 0;
        check(driver().cuDeviceGetAttribute(&value, which, ordinal), doing);
        return value;
    };
    std::array<char, 256> characters{};
    check(driver().cuDeviceGetName(characters.data(), characters.size() - 1, ordinal), doing);
    check(driver().cuDeviceTotalMem(&memory_bytes, ordinal), doing);
    name = characters.data();
    architecture = 10 * attribute(api::attribute_major) + attribute(api::attribute_minor);
    multiprocessors = attribute(api::attribute_multiprocessors);
    shared_bytes = attribute(api::attribute_shared_bytes_of_multiprocessor);
    // A multiprocessor starts four warps' instructions in a cycle, and memory moves its width twice.
    const double instructions = 128.0 * multiprocessors * attribute(api::attribute_kilohertz);
    const double bytes =
        attribute(api::attribute_memory_bits) / 4.0 * attribute(api::attribute_memory_kilohertz);
    balance =
        ir::Balance::nearest(bytes > 0 ? instructions / bytes : 0, attribute(api::attribute_double_ratio));
    has_pools = attribute(api::attribute_pools_supported) != 0;
    is_integrated = attribute(api::attribute_integrated) != 0;
    shares_page_tables = is_integrated || attribute(api::attribute_uses_host_page_tables) != 0;
}

}  // namespace pixfuse::cuda
