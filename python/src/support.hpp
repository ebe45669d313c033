#pragma once

#include <nanobind/nanobind.h>
#include <pixfuse/error.hpp>
#include <pixfuse/types.hpp>

#include <string>
#include <string_view>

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

}  // namespace pixfuse::python
