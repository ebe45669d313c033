#pragma once

#include <tuple>

#include "opencv/outcome.hpp"

// Binds a rule as a function of pixfuse._core._rules. One that makes images gives an Outcome.
namespace pixfuse::python {

inline void put(Outcome& outcome, const rules::Result& result) {
    outcome.results.push_back(result);
}

inline void put(Outcome& outcome, const rules::Reduced& reduced) {
    outcome.results.push_back(reduced.output);
    outcome.value = reduced.value;
}

inline void put(Outcome& outcome, const std::vector<rules::Result>& results) {
    outcome.results = results;
}

inline void put(Outcome& outcome, const std::array<rules::Result, 2>& results) {
    outcome.results.assign(results.begin(), results.end());
}

inline void put(Outcome& outcome, const rules::Listed& list) {
    outcome.settling = {
        [list](const rules::CvStream& queue) { return std::vector{rules::settle(list, queue)}; }};
}

inline void put(Outcome& outcome, const rules::Settling& settling) {
    outcome.settling = settling;
}

inline void put(Outcome& outcome, const rules::Updated& updated) {
    outcome.results = {updated.output};
    outcome.updated = updated;
}

template <class R>
concept MakesImages =
    std::is_class_v<R> && requires(Outcome& outcome, const R& result) { put(outcome, result); };

template <class Argument>
bool add_argument(rules::CallWords& words, const Argument& argument) {
    if constexpr (std::is_same_v<Argument, Mat>) {
        const bool is_absent = argument.size() == Size{} && argument.type() == Type{};
        return is_absent ? words.add(0) : words.add_image(argument);
    } else if constexpr (std::is_same_v<Argument, Scalar>) {
        return words.add(argument.channels()) &&
               words.add_bytes(argument.values().data(), argument.values().size_bytes());
    } else if constexpr (std::is_same_v<Argument, rules::Operand>) {
        return argument.numbers ? add_argument(words, *argument.numbers)
                                : add_argument(words, argument.image);
    } else if constexpr (std::is_same_v<Argument, std::vector<Mat>>) {
        return words.add(argument.size()) &&
               std::ranges::all_of(argument, [&](const Mat& part) { return words.add_image(part); });
    } else {
        return words.add(argument);
    }
}

template <class R, class... Parameters>
class PureCallOf final : public PureCall {
public:
    using Arguments = std::tuple<std::decay_t<Parameters>...>;

    PureCallOf(std::uint64_t rule_number, R (*rule)(Parameters...), Arguments&& arguments)
        : PureCall(rule_number), rule_(rule), arguments_(std::move(arguments)) {}

    rules::Result result() const override { return std::apply(rule_, arguments_); }
    bool add_arguments(rules::CallWords& words) const override {
        return std::apply([&](const auto&... each) { return (add_argument(words, each) && ...); },
                          arguments_);
    }

private:
    R (*rule_)(Parameters...);
    Arguments arguments_;
};

template <class R, class... Parameters>
void define(nb::module_& module, const char* name, R (*rule)(Parameters...)) {
    module.def(name, [name, rule, number = rules::new_rule_number()](const nb::args& given) {
        if (given.size() != sizeof...(Parameters)) refuse_type(name, "the number of arguments is wrong");
        Call call(name);
        [[maybe_unused]] auto next = [&given, index = 0]() mutable -> nb::handle { return given[index++]; };
        std::tuple<std::decay_t<Parameters>...> arguments{
            Parameter<std::decay_t<Parameters>>::read(call, next())...};
        if constexpr (MakesImages<R>) {
            Outcome outcome{name, std::move(call.uses.reads), call.reads_gpu_mat};
            if constexpr (std::is_same_v<R, rules::Result> || std::is_same_v<R, Expr>) {
                if (call.reads_gpu_mat) {
                    outcome.pure =
                        std::make_unique<PureCallOf<R, Parameters...>>(number, rule, std::move(arguments));
                    return outcome;
                }
            }
            put(outcome, std::apply(rule, arguments));
            return outcome;
        } else if constexpr (std::is_same_v<R, Size>) {
            const Size size = std::apply(rule, arguments);
            return nb::make_tuple(size.width, size.height);
        } else {
            return std::apply(rule, arguments);
        }
    });
}

/// The state of one of cv2's objects.
template <class State>
struct Parameter<State*> {
    static State* read(Call& /*call*/, nb::handle object) { return &nb::cast<State&>(object); }
};

template <std::size_t index, class R, class... Parameters>
std::decay_t<std::tuple_element_t<index, std::tuple<Parameters...>>> parameter_of(R (*rule)(Parameters...));

/// What Python reads for a rule's parameter. cv2 has images where a native operation has expressions.
template <class T>
using ReadAs = std::conditional_t<std::is_same_v<T, Expr>, Mat,
                                  std::conditional_t<std::is_same_v<T, std::optional<Depth>>, DepthCode, T>>;

/// The adapter's entries. python/generate writes it.
void bind_entries(nb::module_& module);

}  // namespace pixfuse::python
