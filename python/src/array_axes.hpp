#pragma once

#include "foreign_array.hpp"
#include "import.hpp"

namespace pixfuse::python {

/// An array's axes as items, rows, columns and channels.
class ArrayAxes {
public:
    /// Nothing if no depth holds the array's elements.
    static std::optional<ArrayAxes> of(std::string_view operation, const ArrayView& array, Purpose purpose,
                                       const Naming& naming);

    bool empty() const {
        return extents[item_axis] == 0 || extents[row_axis] == 0 || extents[column_axis] == 0;
    }
    /// Whether a Mat can view the array as it lies.
    bool is_usable() const { return channels_.has_value(); }
    Mat pixels() const;

    AxisNumbers extents{1, 1, 1, 1};
    AxisNumbers strides{};
    bool is_scalar = false;
    Depth depth;
    Traits traits;

private:
    ArrayAxes(std::string_view operation, const ArrayView& array, Purpose purpose,
              std::optional<Layout> layout, Depth element);
    void assign_roles(std::string_view operation, const ArrayView& array, Purpose purpose,
                      std::optional<Layout> layout);
    std::optional<Channels> packing(std::int64_t element, bool may_be_planar) const;

    void* data_;
    Device device_;
    std::optional<Channels> channels_;
};

/// Nothing if there is none. That of int64 is 32S.
std::optional<Depth> depth_of(const ArrayView& array);

}  // namespace pixfuse::python
