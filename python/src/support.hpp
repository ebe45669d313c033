#pragma once

#include <nanobind/nanobind.h>
#include <pixfuse/error.hpp>
#include <pixfuse/types.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gil.hpp"

// Everything in this namespace needs the GIL, destructors included.
namespace pixfuse::python {

namespace nb = nanobind;

/// Something from pixfuse._support, the part of the binding that is written in Python.
struct Supporter {
    template <class... Arguments>
    nb::object operator()(Arguments&&... arguments) const {
        const ParkAtExit park;
        return object(std::forward<Arguments>(arguments)...);
    }

    nb::object object;
};

Supporter support(const char* name);

/// Accepts NumPy's and PyTorch's dtypes, and their names.
Depth depth_of(std::string_view operation, nb::handle dtype);
nb::object dtype_of(Depth depth);
bool is_bool_dtype(nb::handle dtype);
bool is_int64_dtype(nb::handle dtype);

std::string text_of(nb::handle object);
std::string type_name_of(nb::handle object);

[[noreturn]] void refuse_value(std::string_view operation, const std::string& cause);
[[noreturn]] void refuse_type(std::string_view operation, const std::string& cause);

/// Takes over the new reference that a C API call returned, or throws that call's error.
inline nb::object checked(PyObject* result) {
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
}

inline bool is_sequence(nb::handle object) {
    return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr());
}

/// Also true of an array, whose items lie along its first axis.
inline bool has_items(nb::handle object) {
    return is_sequence(object) || nb::hasattr(object, "__len__");
}

/// An item of a tuple or a list, without a reference of its own.
nb::handle peek(nb::handle sequence, std::size_t index);
std::vector<nb::object> items_of(nb::handle iterable);
nb::tuple tuple_of(std::span<const nb::object> items);

/// A name as a template's argument, so that its Python string is made once.
template <std::size_t length>
struct Name {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays)
    constexpr Name(const char (&literal)[length]) { std::copy_n(literal, length, text); }

    char text[length]{};  // NOLINT(modernize-avoid-c-arrays)
};

template <Name name>
PyObject* interned() {
    static PyObject* const string = PyUnicode_InternFromString(name.text);
    return string;
}

// Quicker forms of `object.attr(name)` and `object.attr(name)()`, for what every call asks of its arrays.
template <Name name>
nb::object attribute(nb::handle object) {
    return checked(PyObject_GetAttr(object.ptr(), interned<name>()));
}
template <Name name>
nb::object call_method(nb::handle object) {
    return checked(PyObject_CallMethodObjArgs(object.ptr(), interned<name>(), nullptr));
}

}  // namespace pixfuse::python
