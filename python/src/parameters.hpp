#pragma once

#include <pixfuse/opencv/detail/rules.hpp>

#include <pixfuse/pixfuse.hpp>

#include <type_traits>

#include "call.hpp"

// How each type of C++ parameter is spelled in Python, and read from it. nanobind's own conversions can't
// say why they refuse a value.
namespace pixfuse::python {

/// Has `name`, for stubs, and `read`.
template <class T>
struct Parameter;

/// An argument for a parameter of type T that has not been read yet.
template <class T>
struct Given {
    T read(Call& call) const {
        if constexpr (std::is_default_constructible_v<T>) {
            if (optional && object.is_none()) return {};
        }
        return Parameter<T>::read(call, object);
    }

    nb::handle object;
    bool optional = false;  ///< Its default is None.
};

/// A result that stubs call `T::name`.
template <class T>
struct Returned {
    Returned(nb::object result) : object(std::move(result)) {}

    nb::object object;
};

/// An operand for which one axis is a row, not a scalar.
struct Table : Expr {};

/// An operand for which one axis is a column, and whose layout is not the call's.
struct Rows : Expr {};

/// A filter's taps, on the host.
using Weights = std::vector<double>;

using opencv::rules::Point;

/// NumPy's shape of an image.
struct ImageShape {
    Size size;
    int channels = 1;
    bool scalar = false;
};

/// Any object, which the function looks at itself.
struct Output {};

template <class T>
struct Parameter<std::optional<T>> {
    static constexpr auto name = Parameter<T>::name;
    static std::optional<T> read(Call& call, nb::handle object) { return Parameter<T>::read(call, object); }
};

#define PIXFUSE_PARAMETER(Type, spelling)                              \
    template <>                                                        \
    struct Parameter<Type> {                                           \
        static constexpr auto name = nb::detail::const_name(spelling); \
        static Type read(Call& call, nb::handle object);               \
    }

PIXFUSE_PARAMETER(Expr, "Operand");
PIXFUSE_PARAMETER(Term, "Operand");
PIXFUSE_PARAMETER(std::vector<Expr>, "collections.abc.Sequence[Operand]");
PIXFUSE_PARAMETER(Table, "Operand | collections.abc.Sequence[collections.abc.Sequence[float]]");
PIXFUSE_PARAMETER(Rows, "Operand | collections.abc.Sequence[collections.abc.Sequence[float]]");
PIXFUSE_PARAMETER(Weights, "collections.abc.Sequence[float] | Operand");
PIXFUSE_PARAMETER(Matrix, "collections.abc.Sequence[collections.abc.Sequence[float]] | Operand");
PIXFUSE_PARAMETER(bool, "bool");
PIXFUSE_PARAMETER(int, "typing.SupportsIndex");
PIXFUSE_PARAMETER(double, "float");
PIXFUSE_PARAMETER(Depth, "DType");
PIXFUSE_PARAMETER(Device, "str");
PIXFUSE_PARAMETER(StreamRef, "Stream");
PIXFUSE_PARAMETER(ImageShape, "Integers");
PIXFUSE_PARAMETER(Size, "Integers");
PIXFUSE_PARAMETER(Point, "Integers");
PIXFUSE_PARAMETER(std::vector<int>, "Integers");
PIXFUSE_PARAMETER(Rect, "Integers");
PIXFUSE_PARAMETER(Margins, "int | Integers");

template <>
struct Parameter<Output> {
    static constexpr auto name = nb::detail::const_name("Output");
};

struct Integers : std::array<int, 4> {
    std::size_t count = 0;
};

/// From a sequence or an array of `least` to `most` of them.
Integers read_integers(Call& call, nb::handle given, std::size_t least, std::size_t most,
                       const char* expected);

Device device_or_default(Call& call, const Given<std::optional<Device>>& given);

/// The position of a string in a list such as "'a', 'b'".
int read_choice(const Call& call, nb::handle object, std::string_view choices);

/// An enum as strings, listed in the order of its `count` values. One more string is another spelling of the
/// first.
#define PIXFUSE_CHOICES(Enum, count, choices)                                               \
    template <>                                                                             \
    struct Parameter<Enum> {                                                                \
        static constexpr auto name = nb::detail::const_name("typing.Literal[" choices "]"); \
        static Enum read(Call& call, nb::handle object) {                                   \
            return static_cast<Enum>(read_choice(call, object, choices) % (count));         \
        }                                                                                   \
    }

PIXFUSE_CHOICES(Layout, 6, "'HWC', 'CHW', 'NHW', 'NHWC', 'NCHW', 'NC'");
PIXFUSE_CHOICES(Memory, 3, "'host', 'pinned', 'device'");
#include "generated/choices.inc"

}  // namespace pixfuse::python

// NOLINTBEGIN(readability-identifier-naming)
template <class T>
struct nanobind::detail::type_caster<pixfuse::python::Given<T>> {
    NB_TYPE_CASTER(pixfuse::python::Given<T>, pixfuse::python::Parameter<T>::name)

    bool from_python(handle source, std::uint32_t flags, cleanup_list* /*cleanup*/) noexcept {
        value = {source, (flags & cast_flags::accepts_none) != 0};
        return true;
    }
};

template <class T>
struct nanobind::detail::type_caster<pixfuse::python::Returned<T>> {
    static constexpr auto Name = T::name;

    static handle from_cpp(pixfuse::python::Returned<T> result, rv_policy /*policy*/,
                           cleanup_list* /*cleanup*/) noexcept {
        return result.object.release();
    }
};
// NOLINTEND(readability-identifier-naming)
