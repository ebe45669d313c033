#include "lane.hpp"

#include <map>

namespace pixfuse::python {
namespace {

// These are never destroyed: CUDA and Python may both be gone when destructors run at exit.
std::map<int, LaneRef>& default_gpu_lanes() {
    static auto& lanes = *new std::map<int, LaneRef>;
    return lanes;
}

thread_local std::vector<LaneRef>* entered = nullptr;  // Null outside any `with`.
thread_local LaneRef default_cpu_lane;

Stream wrap_stream(StreamHandle handle, Device device) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return without_gil([&] { return Stream::wrap(reinterpret_cast<void*>(handle), device); });
}

}  // namespace

Lane::Lane(const Stream& queue, nb::object keeper)
    : owner(std::move(keeper)),
      stream(queue),
      handle(reinterpret_cast<StreamHandle>(stream.native_handle())) {}

const LaneRef& default_lane(Device device) {
    if (!device.is_cuda()) {
        if (!default_cpu_lane) {
            default_cpu_lane = std::make_shared<Lane>(Stream(device));
            default_cpu_lane->blocking = true;
        }
        return default_cpu_lane;
    }
    auto& lanes = default_gpu_lanes();
    if (const auto known = lanes.find(device.index()); known != lanes.end()) return known->second;
    return lanes.try_emplace(device.index(), std::make_shared<Lane>(wrap_stream(0, device))).first->second;
}

const LaneRef& entered_lane() {
    static const LaneRef none;
    return entered != nullptr ? entered->back() : none;
}

void enter_lane(const LaneRef& lane) {
    if (entered == nullptr) entered = new std::vector<LaneRef>;
    entered->push_back(lane);
}

void leave_lane(const LaneRef& lane) {
    if (entered_lane() != lane) refuse_value("Stream", "it is not the stream that this thread entered last");
    entered->pop_back();
    if (entered->empty()) delete std::exchange(entered, nullptr);
}

const LaneRef& current_lane(Device device) {
    return entered != nullptr && entered->back()->device() == device ? entered->back() : default_lane(device);
}

LaneRef wrap_lane(StreamHandle handle, Device device, nb::handle owner) {
    if (handle == 0 && device.is_cuda()) return default_lane(device);
    return std::make_shared<Lane>(wrap_stream(handle, device), nb::borrow(owner));
}

LaneRef borrow_lane(StreamHandle handle, Device device) {
    // Making one costs more than a launch.
    constexpr std::size_t most_kept = 256;
    static auto& kept = *new std::map<std::pair<int, StreamHandle>, LaneRef>;
    const std::pair key(device.index(), handle);
    if (const auto known = kept.find(key); known != kept.end()) return known->second;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto visit = [&] { return detail::visit_stream(reinterpret_cast<void*>(handle), device); };
    LaneRef lane = std::make_shared<Lane>(without_gil(visit));
    if (kept.size() == most_kept) kept.clear();
    kept.emplace(key, lane);
    return lane;
}

void forget_lanes() {
    default_cpu_lane = nullptr;
}

}  // namespace pixfuse::python
