#include "operation.hpp"

namespace pixfuse::python {

nb::object Result<std::vector<Expr>>::give(Call& call, const std::vector<Expr>& values, nb::handle out,
                                           Kind kind) {
    std::vector<Term> terms;
    terms.reserve(values.size());
    for (const Expr& value : values) terms.push_back(call.result(value, kind));
    return out.is_none() ? call.lazy_all(terms) : call.evaluate_all(terms, out);
}

nb::object delegate(const NotAnOperand& refusal, std::string_view name,
                    std::initializer_list<nb::handle> arguments, nb::handle out) {
    const nb::object apply = nb::getattr(refusal.object.type(), "_apply_operation", nb::none());
    if (apply.is_none()) throw refusal;
    if (!out.is_none())
        refuse_type(name, "a " + type_name_of(refusal.object) + " can't be computed into out=");
    nb::list list;
    for (const nb::handle argument : arguments) list.append(argument);
    return apply(nb::str(name.data(), name.size()), *list);
}

}  // namespace pixfuse::python
