#include "wide_integers.hpp"

#include <pixfuse/channels.hpp>
#include <pixfuse/operators.hpp>

#include <climits>

namespace pixfuse::python {

Term narrowed(Term value) {
    if (!value.is_int64()) return value;
    std::vector<Expr> parts;
    for (int c = 0; c < value.expr.channels(); c += 2) {
        const Expr low = channel(value.expr, c);
        const Expr high = channel(value.expr, c + 1);
        parts.push_back(pixfuse::select(high == low >> 31, low, (high >> 31) ^ INT_MAX));
    }
    value.expr = merge(parts);
    value.traits.kind = Kind::plain;
    return value;
}

Expr halves_of(const Expr& value) {
    std::vector<Expr> halves;
    for (const Expr& part : split(value)) {
        if (!is_float(part.depth())) {
            const Expr low = convert(part, Depth::s32);
            halves.insert(halves.end(), {low, low >> 31});
            continue;
        }
        const Expr whole = round(part, Depth::f64);
        const Expr high = floor(whole * 0x1p-32, Depth::s32);
        const Expr rest = clip(whole - convert(high, Depth::f64) * 0x1p32, 0, 0x1p32 - 1);
        halves.insert(halves.end(),
                      {convert(pixfuse::select(rest >= 0x1p31, rest - 0x1p32, rest), Depth::s32), high});
    }
    return merge(halves);
}

}  // namespace pixfuse::python
