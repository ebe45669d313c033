#pragma once

#include <pixfuse/opencv/detail/analysis_rules.hpp>
#include <pixfuse/opencv/detail/call_words.hpp>
#include <pixfuse/opencv/detail/feature_rules.hpp>
#include <pixfuse/opencv/detail/motion_rules.hpp>
#include <pixfuse/opencv/detail/stereo_rules.hpp>

#include "parameters.hpp"

namespace pixfuse::python {

namespace rules = opencv::rules;

/// A call of a rule that gives one Result and knows nothing but its arguments. A stream that has met the same
/// arguments need not ask the rule.
class PureCall {
public:
    explicit PureCall(std::uint64_t rule_number) : number(rule_number) {}
    virtual ~PureCall() = default;

    virtual rules::Result result() const = 0;
    /// False if an argument has no such form.
    virtual bool add_arguments(rules::CallWords& words) const = 0;

    const std::uint64_t number;
};

/// What a rule of cv::cuda made of a call's arguments, before it has outputs.
struct Outcome {
    /// Writes each result into its destination, and returns those. A GpuMat or HostMem that does not match
    /// gets new memory. In place of None, or of a NumPy array that does not match, comes a new GpuMat if any
    /// input is a device's, and otherwise a new array. Without a stream it blocks.
    nb::list write(nb::handle given, nb::handle stream) const;
    /// The channels of `value`. Blocks.
    nb::tuple fetch(nb::handle stream) const;

    std::string_view name;
    Buffers reads;
    bool reads_gpu_mat = false;
    std::vector<rules::Result> results;
    Expr value;
    rules::Settling settling;               ///< In place of the results.
    std::optional<rules::Updated> updated;  ///< Its state is written with the results.
    std::unique_ptr<PureCall> pure;         ///< In place of the results.

private:
    nb::list write_results(nb::handle given, nb::handle stream, std::span<const rules::Result> made,
                           const rules::CallName* call) const;
    nb::list write_pure(nb::handle given, nb::handle stream) const;
    /// The output; invalid, with nothing done, unless the stream knows the call.
    nb::object repeat(const rules::CallName& call, nb::handle destination, const std::optional<Image>& reused,
                      nb::handle stream) const;
};

/// The native stream behind one of cv2's; null for the null stream.
StreamRef named_stream(std::string_view operation, nb::handle stream);
/// The one that stands for the null stream: the entered stream, or the current device's default.
StreamRef null_stream();
/// They don't inside `with stream:`, a fused scope or a capture.
bool null_calls_block(const BoundStream& null);

/// One of OpenCV's type codes, of which only the depth counts; -1 is none.
struct DepthCode : std::optional<Depth> {};
/// As in cv2, None is an empty size.
struct SizeOrNone : Size {};

PIXFUSE_PARAMETER(Mat, "typing.Any");
PIXFUSE_PARAMETER(rules::Operand, "typing.Any");
PIXFUSE_PARAMETER(std::vector<Mat>, "typing.Any");
PIXFUSE_PARAMETER(Scalar, "typing.Any");
PIXFUSE_PARAMETER(DepthCode, "int");
PIXFUSE_PARAMETER(Type, "int");
PIXFUSE_PARAMETER(SizeOrNone, "Integers");
PIXFUSE_PARAMETER(rules::ChannelOrder, "Integers");

void bind_buffers(nb::module_& module);

}  // namespace pixfuse::python
