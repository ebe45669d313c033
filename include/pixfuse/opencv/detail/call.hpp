#pragma once

#include <pixfuse/opencv/detail/call_description.hpp>
#include <pixfuse/opencv/stream.hpp>

// Not for users: it may change in any release. The shapes that calls have.
namespace pixfuse::opencv::detail {

/// Writes the Result that `rule` gives.
template <class Rule>
void run(const Stream& stream, cv::OutputArray dst, Rule rule) {
    guarded([&] { write(Access::queue(stream), dst, rule()); });
}

/// As run(), for a rule that knows nothing but its arguments, and reads no pixel itself. When a stream meets
/// the same arguments again, with any images of the same shapes, it need not ask the rule.
template <class Rule, class... Arguments>
void run_pure(const Stream& stream, cv::OutputArray dst, Rule rule, const Arguments&... arguments) {
    static_assert(std::is_empty_v<Rule>, "a rule captures nothing");
    static const std::uint64_t number = rules::new_rule_number();
    guarded([&] {
        const rules::CvStream& queue = Access::queue(stream);
        CallDescription description(number);
        if (!(description.add_output(dst) && ... && description.add(arguments)))
            return write(queue, dst, rule(arguments...));
        if (const rules::CallName call = description.call(); call.images[0] != nullptr) {
            if (queue.repeat(call)) return;
        } else if (const Mat made = queue.repeat_into_new(call); !made.empty()) {
            return adopt(*header_in(dst), made);
        }
        const rules::Result result = rule(arguments...);
        Target target(dst, result, queue);
        queue.write(target.output(), description.call());
        target.commit();
    });
}

/// As run_pure(), for a rule that gives a Result for each of several outputs.
template <class Rule, class... Arguments>
void run_pure_for_all(const Stream& stream, Span<const cv::_OutputArray> outputs, Rule rule,
                      const Arguments&... arguments) {
    static_assert(std::is_empty_v<Rule>, "a rule captures nothing");
    static const std::uint64_t number = rules::new_rule_number();
    guarded([&] {
        const rules::CvStream& queue = Access::queue(stream);
        CallDescription description(number);
        bool has_name = true;
        for (const cv::_OutputArray& output : outputs)
            has_name = has_name && description.add_reused_output(output);
        has_name = (has_name && ... && description.add(arguments));
        rules::CallName call = description.call();
        call.outputs = outputs.size();
        if (has_name && queue.repeat(call)) return;
        write_all(queue, outputs, rule(arguments...), has_name ? &call : nullptr);
    });
}

/// Of a pair of Results or of Exprs, such as a Polar.
template <class Pair>
std::array<rules::Result, 2> both_of(const Pair& pair) {
    const auto& [first, second] = pair;
    return {first, second};
}

/// As run(), for two outputs.
template <class Rule>
void run(const Stream& stream, cv::OutputArray first, cv::OutputArray second, Rule rule) {
    guarded([&] { write_all(Access::queue(stream), std::array{first, second}, both_of(rule())); });
}

/// The numbers of the scalar that `rule` gives. Blocks.
template <class Rule>
Scalar fetch(Rule rule) {
    return guarded([&] { return rules::CvStream().fetch(rule()); });
}

}  // namespace pixfuse::opencv::detail
