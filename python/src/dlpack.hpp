#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

// The parts of DLPack 1's ABI that nanobind does not declare. Its own import and export ignore streams.
namespace pixfuse::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;
using Code = nanobind::dlpack::dtype_code;

inline constexpr std::int32_t cpu = nanobind::device::cpu::value;
inline constexpr std::int32_t cuda = nanobind::device::cuda::value;
inline constexpr std::int32_t cuda_host = nanobind::device::cuda_host::value;
inline constexpr std::int32_t cuda_managed = nanobind::device::cuda_managed::value;

inline constexpr std::uint64_t read_only = 1;
inline constexpr std::uint64_t is_copied = 2;

struct Version {
    std::uint32_t major = 1;
    std::uint32_t minor = 0;
};

struct Unversioned {
    static constexpr const char* capsule_name = "dltensor";

    Tensor tensor;
    void* context = nullptr;
    void (*deleter)(Unversioned*) = nullptr;
};

struct Versioned {
    static constexpr const char* capsule_name = "dltensor_versioned";

    Version version;
    void* context = nullptr;
    void (*deleter)(Versioned*) = nullptr;
    std::uint64_t flags = 0;
    Tensor tensor;
};

/// What a type offers as `__dlpack_c_exchange_api__`: exchange without a call into Python.
struct ExchangeApi {
    static constexpr const char* capsule_name = "dlpack_exchange_api";

    Version version;
    const void* previous_version;
    const void* allocate;
    int (*from_object)(void* object, Versioned** tensor);
    const void* to_object;
    int (*view_object)(void* object, Tensor* tensor);
    int (*current_stream)(std::int32_t device_type, std::int32_t device_index, void** stream);
};

}  // namespace pixfuse::python::dlpack
