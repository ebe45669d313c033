#pragma once

#include "backend/entry_points.hpp"

// What only CUDA has, for sharing streams, events, devices and memory with a program's own CUDA code. Each
// `index` names a GPU, and a missing one is a DeviceError.
namespace pixfuse::cuda {

/// A queue on a stream that is ordered with CUDA's null stream.
std::shared_ptr<detail::Queue> make_blocking_queue(int index);

/// A queue that is only for events. The handle need be valid only while it is used.
std::shared_ptr<detail::Queue> visit_queue(int index, void* handle);

// CUDA spoils a capture when anyone uses the null stream or waits for the whole device. So our captures take
// turns with such calls. Making a turn blocks while one of the other kind lives on the same GPU.
class WholeDevice;

class CaptureTurn {
public:
    explicit CaptureTurn(int index);
    CaptureTurn(const CaptureTurn&) = delete;
    CaptureTurn& operator=(const CaptureTurn&) = delete;
    ~CaptureTurn();

private:
    WholeDevice& whole_;
};

class DeviceTurn {
public:
    /// On the queue's GPU.
    explicit DeviceTurn(detail::Queue& queue);
    DeviceTurn(const DeviceTurn&) = delete;
    DeviceTurn& operator=(const DeviceTurn&) = delete;
    ~DeviceTurn();

    /// Blocks until the work of anyone's streams is done. False, at once, if the program is capturing one.
    bool await_all_streams() const;

private:
    WholeDevice& whole_;
};

/// A marker that is recorded again and again. It is `borrowed`, or else a new event with these CUDA flags.
std::shared_ptr<detail::Marker> make_marker(int index, unsigned flags, void* borrowed);
void record_again(detail::Marker& marker, detail::Queue& queue);
void* event_handle(detail::Marker& marker) noexcept;

/// The GPU whose context is current on this thread, or -1.
int current_gpu();
void make_current(int index);

/// The value of a CUdevice_attribute.
int attribute(int index, int which);

struct GpuSummary {
    std::string name;
    std::size_t total_bytes;
};
GpuSummary summary(int index);
std::size_t free_bytes(int index);
bool driver_is_too_old();
/// One more place to look for NVIDIA's libraries.
void add_library_folder(const std::filesystem::path& folder);

void pin(int index, void* data, std::size_t bytes);
void unpin(int index, void* data);
/// Whether the driver knows the address as page-locked host memory.
bool is_pinned(int index, const void* data);

}  // namespace pixfuse::cuda
