#include <pixfuse/scalar.hpp>

#include <algorithm>
#include <charconv>

#include "core/fail.hpp"

namespace pixfuse {

std::string to_string(Depth depth) {
    constexpr std::array names{"8U", "8S", "16U", "16S", "32S", "32F", "64F", "16F", "16BF"};
    const auto code = static_cast<std::size_t>(depth);
    return code < names.size() ? names[code] : "depth " + std::to_string(code);
}

std::string to_string(Type type) {
    return to_string(type.depth) + "C" + std::to_string(type.channels);
}

std::string to_string(Size size) {
    return std::to_string(size.width) + "x" + std::to_string(size.height);
}

std::string to_string(Device device) {
    return device.is_cuda() ? "cuda:" + std::to_string(device.index()) : "cpu";
}

Device Device::parse(std::string_view name) {
    if (name == "cpu") return cpu();
    if (name == "cuda") return cuda();
    if (constexpr std::string_view prefix = "cuda:"; name.starts_with(prefix)) {
        int index = -1;
        const char* end = name.data() + name.size();
        if (std::from_chars(name.data() + prefix.size(), end, index).ptr == end && index >= 0) {
            return cuda(index);
        }
    }
    detail::fail("device", "\"", name, "\" is not one of cpu, cuda and cuda:N");
}

Scalar::Scalar(Span<const double> values) {
    if (values.empty() || values.size() > max_channels) {
        detail::fail("Scalar", "it holds 1 to ", max_channels, " values, not ", values.size());
    }
    if (values.size() > few_.size()) {
        many_.assign(values.begin(), values.end());
    } else {
        std::copy(values.begin(), values.end(), few_.begin());
        few_count_ = values.size();
    }
}

double Scalar::operator[](int channel) const {
    if (channel < 0 || channel >= channels()) {
        detail::fail("Scalar", "there is no channel ", channel, " among ", channels());
    }
    return values()[channel];
}

}  // namespace pixfuse
