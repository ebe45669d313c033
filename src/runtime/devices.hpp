#pragma once

#include "backend/entry_points.hpp"

namespace pixfuse::detail {

/// Throws DeviceError if the device is missing.
Backend& backend_of(Device device);

}  // namespace pixfuse::detail
