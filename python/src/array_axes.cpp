#include "array_axes.hpp"

#include "channel_guess.hpp"

namespace pixfuse::python {
namespace {

bool holds_int64(const ArrayView& array) {
    return array.element == Element::signed_integer && array.item_bytes == 8;
}

}  // namespace

std::optional<Depth> depth_of(const ArrayView& array) {
    const std::int64_t bytes =
        array.element == Element::complex || holds_int64(array) ? array.item_bytes / 2 : array.item_bytes;
    const auto among = [bytes](std::initializer_list<Depth> depths) -> std::optional<Depth> {
        for (const Depth depth : depths) {
            if (static_cast<std::int64_t>(size_of(depth)) == bytes) return depth;
        }
        return {};
    };
    switch (array.element) {
        case Element::signed_integer: return among({Depth::s8, Depth::s16, Depth::s32});
        case Element::unsigned_integer: return among({Depth::u8, Depth::u16});
        case Element::real:
        case Element::complex: return among({Depth::f16, Depth::f32, Depth::f64});
        case Element::boolean: return among({Depth::u8});
        case Element::brain_float: return among({Depth::bf16});
        default: return {};
    }
}

std::optional<ArrayAxes> ArrayAxes::of(std::string_view operation, const ArrayView& array, Purpose purpose,
                                       const Naming& naming) {
    const std::optional<Depth> depth = depth_of(array);
    if (!depth || (is_for_cv2(purpose) && (holds_int64(array) || depth == Depth::bf16))) return {};
    return ArrayAxes(operation, array, purpose, naming.of_rank(array.rank), *depth);
}

ArrayAxes::ArrayAxes(std::string_view operation, const ArrayView& array, Purpose purpose,
                     std::optional<Layout> layout, Depth element)
    : depth(element), data_(array.data), device_(array.device) {
    assign_roles(operation, array, purpose, layout);
    const bool is_complex = array.element == Element::complex;
    if (is_complex) {
        extents[channel_axis] = 2;
        strides[channel_axis] = array.item_bytes / 2;
    }
    traits.kind = array.element == Element::boolean ? Kind::boolean
                  : is_complex                      ? Kind::complex
                  : holds_int64(array)              ? Kind::int64
                                                    : Kind::plain;
    const std::int64_t channels = extents[channel_axis];
    const int most_channels = max_channels / (holds_int64(array) ? 2 : 1);
    if (channels < 1 || channels > most_channels) {
        refuse_value(
            operation,
            std::string(layout ? "the layout names an axis for" : "the last axis holds") +
                " the channels, of which there may be 1 to " + std::to_string(most_channels) + ", not " +
                std::to_string(channels) +
                (layout ? ""
                        : ". If the array has another layout, name it: pixfuse.Expr(array, layout='CHW')."));
    }
    if (extents[row_axis] > max_extent || extents[column_axis] > max_extent)
        refuse_value(operation, "an axis may have at most " + std::to_string(max_extent) + " elements");
    if (extents[item_axis] > max_items)
        refuse_value(operation, "a batch may have at most " + std::to_string(max_items) + " items");
    traits.guessed_channels = !layout && !is_complex && channels > (is_scalar ? 1 : max_evident_channels);

    // Planes that nobody has named are likely the columns of a transposed array, which a copy serves better.
    const bool may_be_planar =
        !is_scalar && traits.kind != Kind::int64 && !is_complex &&
        (traits.axes.is_named() || (channels <= max_evident_channels && is_lent_briefly(purpose)));
    channels_ = packing(is_complex ? array.item_bytes / 2 : array.item_bytes, may_be_planar);
    // cv2's functions write 255 for true, which a copy back makes 1.
    if (array.swapped || (is_output(purpose) && array.element == Element::boolean)) channels_.reset();
    if (empty()) channels_ = Channels::interleaved;
    if (channels > 1 && !empty() && channels_ == Channels::interleaved) traits.axes.is_planar = false;
}

void ArrayAxes::assign_roles(std::string_view operation, const ArrayView& array, Purpose purpose,
                             std::optional<Layout> layout) {
    const bool is_complex = array.element == Element::complex;
    const auto refuse = [&](const std::string& cause) {
        refuse_value(operation, "an array of rank " + std::to_string(array.rank) + " is no " + cause);
    };
    const auto assign = [&](int axis, int role) {
        extents[role] = array.extents[axis];
        strides[role] = array.strides[axis];
    };
    if (layout.value_or(Layout::hwc) != Layout::hwc) {
        traits.axes = Axes::of(*layout);
        is_scalar = layout == Layout::nc;
        const AxisList list(traits.axes, is_scalar, is_scalar && array.rank > 1);
        if (list.rank != array.rank || (is_complex && layout != Layout::nhw))
            refuse(std::string(layout_names[static_cast<int>(*layout)]) +
                   (is_complex ? " if it is complex" : ""));
        for (int axis = 0; axis < array.rank; ++axis) assign(axis, list.roles[axis]);
        return;
    }
    if (is_complex && array.rank > 2) refuse("image, which has 2 axes if it is complex");
    if (array.rank > 3) {
        refuse(array.rank > max_rank || is_for_cv2(purpose) || layout
                   ? "image, which has 2 or 3 axes"
                   : "image. Name a batch's layout: pixfuse.Expr(array, layout='NCHW'), or 'NHWC'. fuse() "
                     "takes one too.");
    }
    const bool is_column =
        purpose == Purpose::column || purpose == Purpose::column_or_numbers || purpose == Purpose::rows;
    is_scalar =
        array.rank == 0 || (array.rank == 1 && purpose != Purpose::table && !is_column && !is_complex);
    const int first = is_scalar ? channel_axis : array.rank == 1 && !is_column ? column_axis : row_axis;
    for (int axis = 0; axis < array.rank; ++axis) assign(axis, first + axis);
}

// Rows must be packed and aligned, and rows, planes and items must each follow the last.
std::optional<Channels> ArrayAxes::packing(std::int64_t element, bool may_be_planar) const {
    if (reinterpret_cast<std::uintptr_t>(data_) % element != 0) return {};
    const auto lies_as = [&](std::initializer_list<Axis> packed, std::initializer_list<Axis> spaced) {
        std::int64_t extent = element;
        for (const Axis axis : packed) {
            if (extents[axis] > 1 && strides[axis] != extent) return false;
            extent *= extents[axis];
        }
        for (const Axis axis : spaced) {
            if (extents[axis] > 1 && (strides[axis] < extent || strides[axis] % element != 0)) return false;
            extent += (extents[axis] - 1) * strides[axis];
        }
        return true;
    };
    if (lies_as({channel_axis, column_axis}, {row_axis, item_axis})) return Channels::interleaved;
    if (may_be_planar && lies_as({column_axis}, {row_axis, channel_axis, item_axis})) return Channels::planar;
    return {};
}

Mat ArrayAxes::pixels() const {
    const Size size{static_cast<int>(extents[column_axis]), static_cast<int>(extents[row_axis])};
    const Type type{depth, static_cast<int>(extents[channel_axis]) * (traits.kind == Kind::int64 ? 2 : 1)};
    const auto step = [&](Axis axis) {
        return empty() || extents[axis] == 1 ? 0 : static_cast<std::size_t>(strides[axis]);
    };
    const Memory memory = device_.is_cuda() ? Memory::device : Memory::host;
    if (extents[item_axis] == 1 && channels_ == Channels::interleaved)
        return Mat::wrap(empty() ? nullptr : data_, size, type, step(row_axis), memory, device_);
    return Mat::wrap_batch(
        data_, static_cast<int>(extents[item_axis]), size, type,
        {channels_.value_or(Channels::interleaved), step(row_axis), step(item_axis), step(channel_axis)},
        memory, device_);
}

}  // namespace pixfuse::python
