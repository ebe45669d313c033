#pragma once

#include <array>
#include <optional>

#include "buffer.hpp"
#include "term.hpp"

namespace pixfuse::python {

/// How an expression has come about, which decides when it is computed unasked.
struct History {
    int length = 0;             ///< Of its longest chain of operations.
    bool is_extension = false;  ///< It builds on an expression that had been computed as part of another.
    bool is_recorded = false;   ///< It was written in a capture, or in the body of a fused function.
    bool is_traced = false;     ///< It was written in the body of a fused function.
    bool has_parts = false;     ///< It was built on a part of an image, for Dask to study and not to compute.
    bool is_slice_of_mat = false;  ///< NumPy would have made it a view.
};

/// Some bytes, which are part of a total for as long as it lives.
class Weight {
public:
    Weight() = default;
    explicit Weight(std::size_t bytes) : bytes_(bytes) { total += bytes; }
    Weight(const Weight& other) noexcept : Weight(other.bytes_) {}
    Weight& operator=(Weight other) noexcept {
        std::swap(bytes_, other.bytes_);
        return *this;
    }
    ~Weight() { total -= bytes_; }

    static inline std::size_t total = 0;

private:
    std::size_t bytes_ = 0;
};

/// Python's Expr. Its meaning never changes, but laziness.hpp changes how it is had.
struct Value : Term {
    struct Copy {
        Mat pixels;
        Source source;
    };

    /// Whether it is nothing but a read of a whole image that only expressions know of.
    bool has_own_result() const {
        if (history.length > 0 || sources.empty()) return false;
        const Buffer& memory = *sources.front().buffer;
        return memory.is_private && memory.pixels.size() == expr.size() &&
               memory.pixels.type() == expr.type() && memory.pixels.items() == expr.items();
    }

    BufferRef buffer;  ///< A Mat's. The rest are for any other expression.
    Sources sources;
    History history;
    Weight weight;                          ///< What its operands take, if it is a scalar.
    std::shared_ptr<Copy> copy;             ///< An output that it was computed into.
    std::shared_ptr<const Scalar> numbers;  ///< Once the host has read a scalar.
};

inline Expr read_of(const Mat& pixels, bool is_scalar) {
    return is_scalar ? as_scalar(pixels) : Expr(pixels);
}

/// Python's Mat. A scalar is a 1x1 image.
struct Image : Value {
    Image(Mat view, BufferRef memory, bool is_scalar = false, Traits known = {})
        : Value{{read_of(view, is_scalar), known}, std::move(memory)}, mat(std::move(view)) {}

    /// In bytes, for each Axis.
    AxisNumbers strides() const {
        const auto element = static_cast<std::int64_t>(element_bytes());
        const auto row = static_cast<std::int64_t>(mat.step());
        const std::int64_t plane =
            mat.planar() ? static_cast<std::int64_t>(mat.plane_step()) : row * mat.height();
        const std::int64_t item = mat.items() > 1 ? static_cast<std::int64_t>(mat.item_step())
                                                  : plane * (mat.planar() ? channels() : 1);
        const bool has_planes = mat.planar() || (channels() == 1 && traits.axes.is_planar);
        return {item, row, element * (has_planes ? 1 : channels()), has_planes ? plane : element};
    }
    std::size_t element_bytes() const { return size_of(mat.depth()) * (is_int64() ? 2 : 1); }

    Mat mat;
    bool shares_with_host = false;  ///< It lends the CPU's device memory by the buffer protocol.
};

/// The base of GpuMat and HostMem: an image that a call may replace.
struct Slot {
    std::optional<Image> image;
    Memory memory = Memory::device;
};

/// NumPy's view of a value.
struct Shape : AxisList {
    explicit Shape(const Term& value)
        : AxisList(value.traits.axes, value.expr.is_scalar(), value.channels() > 1) {
        const Size size = value.expr.size();
        extents = in_order({value.expr.items(), size.height, size.width, value.channels()});
    }

    /// From a number for each Axis.
    AxisNumbers in_order(const AxisNumbers& by_role) const {
        AxisNumbers numbers{};
        for (int axis = 0; axis < rank; ++axis) numbers[axis] = by_role[roles[axis]];
        return numbers;
    }

    nb::tuple tuple() const { return for_each_axis(extents); }

    /// The first `rank` of the numbers.
    nb::tuple for_each_axis(const AxisNumbers& numbers) const {
        nb::list items;
        for (int axis = 0; axis < rank; ++axis) items.append(numbers[axis]);
        return nb::tuple(items);
    }

    AxisNumbers extents{};
};

/// The C++ object inside a Python object, or null if the object has another class.
template <class Class>
Class* instance(nb::handle object) {
    static const nb::handle type = nb::type<Class>();
    const bool matches = PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr())) != 0;
    return matches && nb::inst_ready(object) ? nb::inst_ptr<Class>(object) : nullptr;
}

}  // namespace pixfuse::python
