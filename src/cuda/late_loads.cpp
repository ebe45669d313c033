#include "cuda/late_loads.hpp"

#include <algorithm>
#include <thread>

namespace pixfuse::cuda {

bool LateLoads::try_to_drain() {
    using std::chrono::milliseconds;
    constexpr int most_doubled_waits = 4;
    constexpr int most_doubled_pauses = 12;
    const int failures = failures_;
    const auto deadline = Clock::now() + milliseconds(50 << std::min(failures, most_doubled_waits));
    const std::shared_ptr<detail::Marker> end = device_.mark();
    for (; end && Clock::now() < deadline; std::this_thread::yield()) {
        if (!end->done()) continue;
        failures_ = 0;
        return true;
    }
    failures_ = std::min(failures + 1, most_doubled_pauses);
    next_try_ = Clock::now() + milliseconds(500 << failures);
    return false;
}

}  // namespace pixfuse::cuda
