#pragma once

#include <pixfuse/export.hpp>

#include <stdexcept>

namespace pixfuse {

/// The base of pixfuse's exceptions. A message names the operation, then the cause:
/// `add: sizes differ (640x480 and 320x240)`.
class PIXFUSE_API Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An argument was refused. Nothing has been written.
class PIXFUSE_API ArgumentError : public Error {
public:
    using Error::Error;
};

/// A device, driver or library is missing, or reported a failure.
class PIXFUSE_API DeviceError : public Error {
public:
    using Error::Error;
};

/// Host, pinned or device memory ran out.
class PIXFUSE_API OutOfMemoryError : public Error {
public:
    using Error::Error;
};

}  // namespace pixfuse
