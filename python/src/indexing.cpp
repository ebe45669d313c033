#include "bindings.hpp"
#include "operation.hpp"
#include "wide_integers.hpp"

namespace pixfuse::python {
namespace {

[[noreturn]] void refuse_index(const std::string& cause) {
    throw nb::index_error(cause.c_str());
}

/// What an index takes from one axis.
struct AxisSlice {
    AxisSlice(nb::handle index, int extent) : count(extent) {
        if (!index.is_valid()) return;
        if (PySlice_Check(index.ptr())) {
            const auto [start, stop, stride, length] = nb::borrow<nb::slice>(index).compute(extent);
            count = static_cast<int>(length);
            first = count == 0 ? 0 : static_cast<int>(start);
            step = count > 1 ? static_cast<int>(stride) : 1;
            return;
        }
        const bool is_array =
            !PyLong_Check(index.ptr()) && nb::cast<int>(nb::getattr(index, "ndim", nb::int_(0))) > 0;
        if (PyIndex_Check(index.ptr()) == 0 || PyBool_Check(index.ptr()) || is_array) {
            refuse_index("an index is made of integers, slices and ..., not of " + type_name_of(index) +
                         (is_array ? "; for a mask, use select() or `mask=`" : ""));
        }
        const Py_ssize_t position = PyNumber_AsSsize_t(index.ptr(), nullptr);
        if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
        if (position < -extent || position >= extent)
            refuse_index("index " + text_of(index) + " is outside an axis of " + std::to_string(extent));
        first = static_cast<int>(position < 0 ? position + extent : position);
        count = 1;
        single = true;
    }

    int lowest() const { return step > 0 ? first : first + (count - 1) * step; }

    int first = 0;
    int count;
    int step = 1;
    bool single = false;
};

/// The index for each Axis; null where the key has none.
std::array<nb::handle, max_rank> indices_of(const Shape& shape, const nb::tuple& key) {
    const int rank = shape.rank;
    int ellipses = 0;
    for (const nb::handle item : key) ellipses += item.is(nb::ellipsis()) ? 1 : 0;
    const int given = static_cast<int>(key.size()) - ellipses;
    if (ellipses > 1) refuse_index("an index may have only one ...");
    if (given > rank)
        refuse_index(std::to_string(given) + " indices are too many for " + std::to_string(rank) + " axes");

    std::array<nb::handle, max_rank> indices;
    int axis = 0;
    for (const nb::handle item : key) {
        if (item.is(nb::ellipsis())) {
            axis += rank - given;
        } else {
            indices[shape.roles[axis++]] = item;
        }
    }
    return indices;
}

/// Each of the value's channels is `width` of x's.
Expr pick_channels(const Expr& x, const AxisSlice& channels, int width) {
    if (channels.count == 0) refuse_index("the index leaves no channel");
    if (channels.step == 1) return channel(x, channels.first * width, channels.count * width);
    std::vector<Expr> picked;
    picked.reserve(channels.count);
    for (int i = 0; i < channels.count; ++i)
        picked.push_back(channel(x, (channels.first + i * channels.step) * width, width));
    return merge(picked);
}

/// As in NumPy, one pixel that is read is a value and no view.
nb::object part_of(nb::pointer_and_handle<Value> self, nb::handle key, bool is_written) {
    const Expr layout = self.p->expr;
    const nb::tuple items = PyTuple_Check(key.ptr()) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
    const auto indices = indices_of(Shape(*self.p), items);
    const AxisSlice batch(indices[item_axis], layout.items());
    const AxisSlice rows(indices[row_axis], layout.size().height);
    const AxisSlice columns(indices[column_axis], layout.size().width);
    const AxisSlice channels(indices[channel_axis], self.p->channels());
    if (batch.step != 1) refuse_index("items are sliced with a step of 1");
    Axes axes = self.p->traits.axes;
    if (channels.single) axes = {axes.has_items};
    axes.has_items &= !batch.single;
    axes.keeps_channels &= axes.has_items || axes.channels_first;
    if (rows.single != columns.single)
        refuse_index("an image keeps both its axes, so write one row or column as a slice: i:i + 1");
    if (std::abs(rows.step) != 1 || std::abs(columns.step) != 1)
        refuse_index("rows and columns are sliced with a step of 1 or -1");

    const Rect rect{columns.lowest(), rows.lowest(), columns.count, rows.count};
    const bool scalar = rows.single || layout.is_scalar();
    const Image* image = instance<Image>(self.h);
    const bool is_plane = image != nullptr && image->mat.planar() && channels.count == 1;
    if (image != nullptr && (is_written || !rows.single) && rows.step == 1 && columns.step == 1 &&
        (is_plane || (channels.step == 1 && channels.count == image->channels()))) {
        const Mat view = image->mat.item(batch.first, batch.count).view(rect);
        Traits traits = image->traits;
        traits.axes = axes;
        return nb::cast(Image(is_plane ? view.plane(channels.first) : view, image->buffer, scalar, traits));
    }

    Call call("index", Tenure::lasting);
    const Term term = call.whole_term(self.h);
    call.channels.add(narrowed(term));
    call.axes = axes;
    const Expr whole = take_items(term.expr, batch.first, batch.count);
    Expr part = whole.is_scalar() ? whole : crop(whole, rect);
    if (rows.step < 0 || columns.step < 0)
        part = flip(part, rows.step > 0 ? Flip::horizontal : columns.step > 0 ? Flip::vertical : Flip::both);
    if (rows.single) part = as_scalar(part);
    nb::object value =
        call.lazy(call.result(pick_channels(part, channels, term.is_int64() ? 2 : 1), self.p->traits.kind));
    instance<Value>(value)->history.is_slice_of_mat = image != nullptr && !scalar;
    return value;
}

Returned<Result<Expr>> get_item(nb::pointer_and_handle<Value> self, nb::handle key) {
    return part_of(self, key, false);
}

void set_item(nb::pointer_and_handle<Image> self, nb::handle key, Given<Expr> given) {
    const nb::object part = part_of({self.p, self.h}, key, true);
    const Image* view = instance<Image>(part);
    if (view == nullptr) refuse_index("only a rectangle with all its channels, in order, can be assigned to");
    Call call("assign", Tenure::brief);
    call.look_at(part);
    Term value = call.whole_term(given.object);
    const Mat& mat = view->mat;
    const bool is_repeated = value.expr.items() == 1 && mat.items() != 1;
    const bool is_whole = !is_repeated && !value.expr.is_scalar();
    if (value.expr.is_scalar()) {
        Term number = narrowed(value);
        if (view->is_int64())
            number.expr = fill({1, 1}, {number.expr.depth(), view->channels()}, number.expr);
        value = {fill(mat.size(), mat.type(), as_scalar(as_stored_in({mat, view->traits}, number))),
                 {view->traits.kind}};
    }
    if (is_repeated) value.expr = repeat_items(value.expr, mat.items());
    call.evaluate(value, part, {}, {}, is_whole ? given.object : nb::handle());
}

// Without it, Python would iterate by __getitem__, and find an image empty.
nb::iterator iterate(nb::pointer_and_handle<Value> self) {
    const Shape shape(*self.p);
    if (shape.rank == 0 || shape.roles[0] == row_axis)
        refuse_type("iter", "only a value whose first axis is of items or channels has parts");
    nb::list parts;
    for (int index = 0; index < shape.extents[0]; ++index)
        parts.append(get_item(self, nb::int_(index)).object);
    return nb::iter(parts);
}

}  // namespace

void bind_indexing(nb::class_<Value>& expr, nb::class_<Image, Value>& mat) {
    const char* const doc =
        "NumPy's slicing, with steps of 1 or -1 for rows and columns. A rectangle of a Mat is a Mat that "
        "shares its pixels; all else is lazy.";
    expr.def("__getitem__", get_item, nb::arg("key"), doc);
    expr.def("__iter__", iterate, nb::sig("def __iter__(self) -> collections.abc.Iterator[Expr]"));
    mat.def("__setitem__", set_item, nb::arg("key"), nb::arg("value"), "Computes a value into a rectangle.");
}

}  // namespace pixfuse::python
