#include "support/backend_test.hpp"

#include <algorithm>
#include <cstdlib>

namespace pixfuse::test {

void require(Device device) {
    static const std::vector<Device> usable = devices();
    if (std::find(usable.begin(), usable.end(), device) != usable.end()) return;
    const char* wanted = std::getenv("PIXFUSE_DEVICE");
    if (wanted != nullptr && std::string_view(wanted).starts_with("cuda")) FAIL() << describe_system();
    GTEST_SKIP() << "no GPU";
}

void OnDevice::open(Device device) {
    require(device);
    if (!IsSkipped() && !HasFatalFailure()) stream_.emplace(device);
}

Mat OnDevice::upload_view(const Mat& host, int left) const {
    const Mat whole = eval(fill({host.width() + left + 2, host.height() + 2}, host.type(), 77), stream());
    Mat view = whole.view({left, 1, host.width(), host.height()});
    copy(host, view, stream());
    return view;
}

std::vector<double> OnDevice::numbers(const Expr& value) const {
    const Scalar scalar = fetch(value, stream());
    return {scalar.values().begin(), scalar.values().end()};
}

Counters cost_of(const std::function<void()>& action) {
    const Counters before = counters();
    action();
    return counters() - before;
}

}  // namespace pixfuse::test
