#pragma once

#include <pixfuse/device.hpp>

#include <string>

#include "ir/balance.hpp"

namespace pixfuse::cuda {

inline constexpr int oldest_architecture = 75;

/// What the driver tells of a GPU without making a context on it.
struct GpuProperties {
    explicit GpuProperties(int index);

    Device device;
    int ordinal = 0;
    std::string name;
    int architecture = 0;  ///< 90 for sm_90.
    int multiprocessors = 0;
    int shared_bytes = 0;  ///< Of a multiprocessor.
    std::size_t memory_bytes = 0;
    ir::Balance balance;
    bool has_pools = false;
    bool is_integrated = false;
    /// Its copies may read pageable memory where it lies, and so after the call has returned.
    bool shares_page_tables = false;
};

/// Why no stream can be made on the GPU; empty if one can.
std::string hardware_obstacle(int index);

}  // namespace pixfuse::cuda
