#pragma once

#include <pixfuse/opencv/detail/analysis_rules.hpp>
#include <pixfuse/opencv/detail/motion_rules.hpp>
#include <pixfuse/opencv/gpu_mat.hpp>

#include <tuple>

// Not for users: it may change in any release. How a function with cv::cuda's signature hands its arguments
// to a rule. A function whose body is one call of apply(), create() or ask() is an *entry*: its Python twin
// is generated from it.
namespace pixfuse::opencv::detail {

inline cv::Mat on_host(cv::InputArray array) {
    return array.isGpuMat() ? cv::Mat(GpuMat(*header_in(array))) : array.getMat();
}

/// A kernel, a shape or a warp, wherever it lies.
inline Matrix matrix_of(cv::InputArray array) {
    if (array.empty()) return {};
    const cv::Mat given = on_host(array);
    if (given.channels() != 1 || given.dims > 2)
        refuse("a kernel or a matrix must have two axes and one channel");
    cv::Mat values;
    given.convertTo(values, CV_64F);
    return guarded([&] {
        return Matrix({values.cols, values.rows},
                      {values.ptr<double>(), values.ptr<double>() + values.total()});
    });
}

/// The argument for a rule's parameter, as far as that needs no pixels: it can still be part of a CallName.
template <class Parameter, class Argument>
decltype(auto) plain_argument(const Argument& argument, cv::OutputArray dst) {
    if constexpr (std::is_same_v<Argument, int> && std::is_same_v<Parameter, std::optional<Depth>>) {
        return depth_of(argument, dst);
    } else if constexpr (std::is_same_v<Argument, rules::NoDtype>) {
        return depth_of(-1, dst);
    } else if constexpr (std::is_same_v<Argument, int> && std::is_same_v<Parameter, Type>) {
        return type_of(argument);
    } else if constexpr (std::is_same_v<Argument, cv::Size>) {
        return size_of(argument);
    } else if constexpr (std::is_same_v<Argument, cv::Point>) {
        return rules::Point{argument.x, argument.y};
    } else if constexpr (std::is_same_v<Argument, cv::Rect>) {
        return Rect{argument.x, argument.y, argument.width, argument.height};
    } else if constexpr (std::is_same_v<Parameter, Matrix>) {
        return matrix_of(argument);
    } else if constexpr (std::is_same_v<Parameter, rules::ChannelOrder>) {
        if (argument == nullptr) refuse("the order of the channels is null");
        return Parameter{argument[0], argument[1], argument[2], argument[3]};
    } else if constexpr (std::is_pointer_v<Parameter>) {
        return Parameter{argument};
    } else {
        return argument;
    }
}

/// The rest of the way, for one of the arguments in `all`.
template <class Parameter, std::size_t index, class Arguments>
decltype(auto) final_argument(const Arguments& all) {
    const auto& argument = std::get<index>(all);
    using Argument = std::decay_t<decltype(argument)>;
    if constexpr (std::is_same_v<Argument, cv::Scalar>) {
        return scalar_of(argument);
    } else if constexpr (!std::is_base_of_v<cv::_InputArray, Argument>) {
        return argument;
    } else if constexpr (std::is_same_v<Parameter, rules::Operand>) {
        return operand(argument, std::get<(index == 0 ? 1 : 0)>(all));
    } else {
        return image(argument);
    }
}

template <class Returned, class... Parameters, class Arguments, std::size_t... index>
Returned call_rule(Returned (*rule)(Parameters...), const Arguments& all,
                   std::index_sequence<index...> /*indices*/) {
    return rule(final_argument<std::decay_t<Parameters>, index>(all)...);
}

/// Writes the Result of a rule, which reads no pixel itself and knows nothing but its arguments.
template <class Returned, class... Parameters, class... Arguments>
void apply(const Stream& stream, cv::OutputArray dst, Returned (*rule)(Parameters...),
           const Arguments&... arguments) {
    const auto result = [](Returned (*function)(Parameters...), const auto&... plain) -> rules::Result {
        return call_rule(function, std::tie(plain...), std::index_sequence_for<Parameters...>());
    };
    run_pure(stream, dst, result, rule, plain_argument<std::decay_t<Parameters>>(arguments, dst)...);
}

/// For a rule that gives a list. It waits.
template <class... Parameters, class... Arguments>
void apply(const Stream& stream, cv::OutputArray dst, rules::Listed (*rule)(Parameters...),
           const Arguments&... arguments) {
    run(stream, dst, [&] {
        return rules::settle(
            call_rule(rule, std::tie(arguments...), std::index_sequence_for<Parameters...>()),
            Access::queue(stream));
    });
}

/// For a rule that also updates its object.
template <class... Parameters, class... Arguments>
void apply(const Stream& stream, cv::OutputArray dst, rules::Updated (*rule)(Parameters...),
           const Arguments&... arguments) {
    guarded([&] {
        const rules::CvStream& queue = Access::queue(stream);
        const rules::Updated updated =
            call_rule(rule, std::tie(arguments...), std::index_sequence_for<Parameters...>());
        Target target(dst, updated.output, queue);
        const std::array outputs{target.output(), rules::output_for_state(updated, queue)};
        queue.write(outputs);
        updated.keep(outputs[1].target);
        target.commit();
    });
}

/// Returns what a rule gives. It serves an object's properties, and writes no image.
template <class Returned, class... Parameters, class... Arguments>
auto ask(Returned (*rule)(Parameters...), const Arguments&... arguments) {
    const auto answer = [&] {
        return call_rule(
            rule,
            std::forward_as_tuple(plain_argument<std::decay_t<Parameters>>(arguments, cv::noArray())...),
            std::index_sequence_for<Parameters...>());
    };
    if constexpr (std::is_same_v<Returned, Size>) {
        const Size size = guarded(answer);
        return cv::Size(size.width, size.height);
    } else {
        return guarded(answer);
    }
}

/// The base of a class whose methods are entries. Their rules take the address of the State first.
template <class State, class Base = cv::Algorithm>
class Stateful : public Base {
public:
    /// For a program's own subclass, which overrides the methods.
    Stateful() = default;
    explicit Stateful(State made) : state_(std::move(made)) {}

protected:
    State* state() const {
        if (!state_) refuse("the object was not made by its create function");
        return &*state_;
    }

private:
    mutable std::optional<State> state_;
};

/// An object around the State that a rule gives.
template <class Object, class Rule, class... Arguments>
cv::Ptr<Object> create(Rule rule, const Arguments&... arguments) {
    return cv::makePtr<Object>(ask(rule, arguments...));
}

}  // namespace pixfuse::opencv::detail
