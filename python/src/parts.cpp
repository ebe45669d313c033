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

/// Gives the values, or None; and the terms, the rank and the shape of each total that comes next.
nb::tuple resolve(const nb::sequence& given, const nb::sequence& known, double left, double top) {
    Call call("dask", Tenure::lasting);
    std::vector<Term> values;
    std::vector<Expr> expressions;
    for (const nb::handle value : given)
        expressions.push_back(values.emplace_back(call.whole_term(value)).expr);
    std::vector<std::vector<Expr>> rounds;
    for (const nb::handle round : known) rounds.push_back(Parameter<std::vector<Expr>>::read(call, round));
    call.set_has_parts(false);

    const detail::Resolved resolved = detail::resolve(expressions, rounds, left, top);
    if (resolved.totals.empty()) {
        for (std::size_t index = 0; index < values.size(); ++index)
            values[index].expr = resolved.values[index];
        return nb::make_tuple(call.lazy_all(values), nb::list());
    }
    std::vector<Term> all;
    for (const auto& [terms, rank] : resolved.totals) {
        for (const Expr& term : terms) all.push_back({term});
        if (rank.defined()) all.push_back({rank});
    }
    const nb::tuple lazy = call.lazy_all(all);
    nb::list totals;
    std::size_t next = 0;
    for (const auto& [terms, rank] : resolved.totals) {
        nb::list own;
        while (own.size() < terms.size()) own.append(lazy[next++]);
        const auto [width, height] = terms[0].size();
        totals.append(nb::make_tuple(own, rank.defined() ? nb::object(lazy[next++]) : nb::none(),
                                     nb::make_tuple(height, width, terms[0].channels())));
    }
    return nb::make_tuple(nb::none(), totals);
}

}  // namespace

void bind_parts(nb::module_& module) {
    module.def("_as_part", as_part, nb::sig("def _as_part(image: Expr, /) -> Expr"));
    module.def("_reach_of", reach_of,
               nb::sig("def _reach_of(value: Expr, /) -> tuple[bool, int, int, int] | None"));
    module.def("_resolve", resolve,
               nb::sig("def _resolve(values: collections.abc.Sequence[Expr], known: "
                       "collections.abc.Sequence[typing.Any], left: float, top: float, /) -> "
                       "tuple[typing.Any, list[typing.Any]]"));
}

}  // namespace pixfuse::python
