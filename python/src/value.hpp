#pragma once

#include <pixfuse/expr.hpp>

#include <array>
#include <optional>

#include "buffer.hpp"

namespace pixfuse::python {

/// Python's Expr.
struct Value {
    Expr expr;
    Buffers sources;
};

/// Python's Mat. A scalar is a 1x1 image.
struct Image : Value {
    Image(Mat view, BufferRef memory, bool is_scalar = false)
        : Value{is_scalar ? as_scalar(view) : Expr(view), {std::move(memory)}}, mat(std::move(view)) {}

    const BufferRef& buffer() const { return sources.front(); }

    Mat mat;
};

/// The base of GpuMat and HostMem: an image that a call may replace.
struct Slot {
    std::optional<Image> image;
    Memory memory = Memory::device;
};

/// NumPy's view of an expression: (), (channels,), (height, width) or (height, width, channels).
struct Shape {
    explicit Shape(const Expr& expr) {
        if (!expr.is_scalar()) {
            extents[rank++] = expr.size().height;
            extents[rank++] = expr.size().width;
        }
        if (expr.channels() > 1) extents[rank++] = expr.channels();
    }

    nb::tuple tuple() const { return tuple_of(extents); }

    /// The first `rank` of the numbers.
    nb::tuple tuple_of(const std::array<std::int64_t, 3>& numbers) const {
        nb::list items;
        for (int axis = 0; axis < rank; ++axis) items.append(numbers[axis]);
        return nb::tuple(items);
    }

    int rank = 0;
    std::array<std::int64_t, 3> extents{};
};

/// The C++ object inside a Python object, or null if that has another class.
template <class Class>
Class* instance(nb::handle object) {
    static const nb::handle type = nb::type<Class>();
    const bool matches = PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
    return matches && nb::inst_ready(object) ? nb::inst_ptr<Class>(object) : nullptr;
}

}  // namespace pixfuse::python
