#pragma once

#include <gmock/gmock.h>

#include <future>
#include <optional>

#include "support/images.hpp"

namespace pixfuse::test {

/// Skips the test if the device is missing, or fails it if PIXFUSE_DEVICE asked for a GPU.
void require(Device device);

/// One test body for every back end.
class OnDevice : public testing::Test {
protected:
    void open(Device device);

    const Stream& stream() const { return *stream_; }
    Device device() const { return stream_->device(); }

    Mat upload(const Mat& host) const { return eval(host, stream()); }
    /// The same pixels in a view that starts `left` pixels into a larger image on the device.
    Mat upload_view(const Mat& host, int left) const;
    Mat get(const Expr& value) const { return download(value, stream()); }
    std::vector<double> numbers(const Expr& value) const;
    double number(const Expr& value) const { return fetch(value, stream())[0]; }

private:
    std::optional<Stream> stream_;
};

class BackendTest : public OnDevice, public testing::WithParamInterface<Device> {
    void SetUp() override { open(GetParam()); }
};

/// For suites that are large enough to want a test per depth.
class DepthTest : public OnDevice, public testing::WithParamInterface<std::tuple<Device, Depth>> {
protected:
    static Depth depth() { return std::get<1>(GetParam()); }

private:
    void SetUp() override { open(std::get<0>(GetParam())); }
};

inline auto backends() {
    return testing::Values(Device::cpu(), Device::cuda());
}
inline std::string backend_name(Device device) {
    return device.is_cuda() ? "cuda" : "cpu";
}

#define ON_EVERY_BACKEND(Suite) \
    using Suite = BackendTest;  \
    INSTANTIATE_ON_EVERY_BACKEND(Suite)

#define INSTANTIATE_ON_EVERY_BACKEND(Suite) \
    INSTANTIATE_TEST_SUITE_P(, Suite, backends(), [](const auto& test) { return backend_name(test.param); })

#define ON_EVERY_BACKEND_AND_DEPTH(Suite) \
    using Suite = DepthTest;              \
    INSTANTIATE_ON_EVERY_DEPTH(Suite)

#define INSTANTIATE_ON_EVERY_DEPTH(Suite)                                                            \
    INSTANTIATE_TEST_SUITE_P(                                                                        \
        , Suite, testing::Combine(backends(), testing::ValuesIn(all_depths)), [](const auto& test) { \
            return backend_name(std::get<0>(test.param)) + "_" + to_string(std::get<1>(test.param)); \
        })

/// The message of the Exception that `action` throws.
template <class Exception = ArgumentError, class Action>
std::string refusal(Action action) {
    try {
        static_cast<void>(action());
    } catch (const Exception& error) {
        return error.what();
    }
    return "nothing was thrown";
}

#define EXPECT_REFUSED(expression, message) \
    EXPECT_THAT(refusal([&] { return expression; }), testing::HasSubstr(message))

/// What `action` adds to the calling thread's counters.
Counters cost_of(const std::function<void()>& action);

/// Holds a stream's later work back until it is opened or destroyed. It gives way after a long while, so
/// that a call that waits for it fails its test and does not hang.
class Gate {
public:
    explicit Gate(const Stream& stream) {
        stream.call([opened = opened_.get_future().share()] { opened.wait_for(std::chrono::seconds(20)); });
    }
    void open() { opened_ = {}; }

private:
    std::promise<void> opened_;
};

}  // namespace pixfuse::test
