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

template <class R, class... Parameters>
void define(nb::module_& module, const char* name, R (*rule)(Parameters...)) {
    module.def(name, [name, rule](const nb::args& given) {
        if (given.size() != sizeof...(Parameters)) refuse_type(name, "the number of arguments is wrong");
        Call call(name);
        [[maybe_unused]] auto next = [&given, index = 0]() mutable -> nb::handle { return given[index++]; };
        const std::tuple<std::decay_t<Parameters>...> arguments{
            Parameter<std::decay_t<Parameters>>::read(call, next())...};
        if constexpr (MakesImages<R>) {
            Outcome outcome{name, std::move(call.uses.reads), call.reads_gpu_mat};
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
