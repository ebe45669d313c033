#include <nanobind/stl/string_view.h>

#include <pixfuse/detail/parts.hpp>

#include "bindings.hpp"
#include "parameters.hpp"

// What pixfuse.dask asks the engine.
namespace pixfuse::python {
namespace {

nb::object as_part(nb::handle image) {
    Call call("dask", Tenure::lasting);
    Term part = call.whole_term(image);
    if (part.is_int64()) part = call.term(image);
    part.expr = detail::as_part(part.expr);
    call.set_has_parts(true);
    return call.lazy(std::move(part));
}

nb::object reach_of(const Value& value) {
    const std::optional<detail::Reach> reach = detail::reach_of(value.expr);
    if (!reach) return nb::none();
    return nb::make_tuple(reach->has_pixels, reach->halo.height, reach->halo.width, reach->period);
}

/// Puts in the `known` totals, round by round. Gives the values and the next totals; while there are any, the
/// values are None. What it gives can be computed.
nb::tuple resolve(const nb::sequence& given, const nb::sequence& known) {
    Call call("dask", Tenure::lasting);
    std::vector<Term> values;
    std::vector<Expr> expressions;
    for (const nb::handle value : given)
        expressions.push_back(values.emplace_back(call.whole_term(value)).expr);
    for (const nb::handle round : known)
        expressions = detail::with_totals(expressions, Parameter<std::vector<Expr>>::read(call, round));
    call.set_has_parts(false);

    const std::vector<detail::Total> totals = detail::next_totals(expressions);
    if (totals.empty()) {
        for (std::size_t index = 0; index < values.size(); ++index)
            values[index].expr = detail::without_marks(expressions[index]);
        return nb::make_tuple(call.lazy_all(values), nb::list());
    }
    std::vector<Term> operands;
    for (const detail::Total& total : totals) {
        for (const Expr& operand : total.operands) operands.push_back({detail::without_marks(operand)});
    }
    const nb::tuple lazy = call.lazy_all(operands);
    nb::list described;
    std::size_t next = 0;
    for (const auto& [kind, own, size, type, fraction] : totals) {
        const nb::object mask = own.size() > 1 ? nb::object(lazy[next + 1]) : nb::none();
        described.append(nb::make_tuple(kind, lazy[next], mask,
                                        nb::make_tuple(size.height, size.width, type.channels), fraction));
        next += own.size();
    }
    return nb::make_tuple(nb::none(), described);
}

}  // namespace

void bind_parts(nb::module_& module) {
    module.def("_as_part", as_part, nb::sig("def _as_part(image: Expr, /) -> Expr"));
    module.def("_reach_of", reach_of,
               nb::sig("def _reach_of(value: Expr, /) -> tuple[bool, int, int, int] | None"));
    module.def("_resolve", resolve,
               nb::sig("def _resolve(values: collections.abc.Sequence[Expr], known: "
                       "collections.abc.Sequence[typing.Any], /) -> tuple[typing.Any, list[typing.Any]]"));
}

}  // namespace pixfuse::python
