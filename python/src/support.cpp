#include "support.hpp"

namespace pixfuse::python {
namespace {

bool has_name(nb::handle dtype, const char* name) {
    static const nb::handle known = nb::dict().release();
    nb::object own = nb::borrow(PyDict_GetItem(known.ptr(), dtype.ptr()));
    if (!own.is_valid()) {
        own = support("name_of")(dtype);
        if (PyDict_SetItem(known.ptr(), dtype.ptr(), own.ptr()) != 0) PyErr_Clear();  // Unhashable.
    }
    return PyUnicode_CompareWithASCIIString(own.ptr(), name) == 0;
}

}  // namespace

Supporter support(const char* name) {
    // Not an initialiser: an import may release the GIL, which would deadlock with the guard of a static.
    static nb::handle module;
    if (!module.is_valid()) module = nb::module_::import_("pixfuse._support").release();
    return {module.attr(name)};
}

Depth depth_of(std::string_view operation, nb::handle dtype) {
    // NumPy takes microseconds to name a dtype.
    static const nb::handle known = nb::dict().release();
    if (PyObject* code = PyDict_GetItem(known.ptr(), dtype.ptr()))
        return static_cast<Depth>(PyLong_AsLong(code));
    const int code = nb::cast<int>(support("depth_of")(dtype));
    if (code < 0) refuse_type(operation, text_of(support("explain_dtype")(dtype)));
    if (PyDict_SetItem(known.ptr(), dtype.ptr(), nb::int_(code).ptr()) != 0) PyErr_Clear();  // Unhashable.
    return static_cast<Depth>(code);
}

nb::object dtype_of(Depth depth) {
    return support("DTYPES").object[static_cast<int>(depth)];
}

bool is_bool_dtype(nb::handle dtype) {
    return has_name(dtype, "bool");
}

bool is_int64_dtype(nb::handle dtype) {
    return has_name(dtype, "int64");
}

nb::handle peek(nb::handle sequence, std::size_t index) {
    const auto position = static_cast<Py_ssize_t>(index);
    PyObject* item = PyTuple_Check(sequence.ptr()) ? PyTuple_GetItem(sequence.ptr(), position)
                                                   : PyList_GetItem(sequence.ptr(), position);
    if (item == nullptr) throw nb::python_error();
    return item;
}

std::vector<nb::object> items_of(nb::handle iterable) {
    std::vector<nb::object> items;
    if (is_sequence(iterable)) {
        items.resize(nb::len(iterable));
        for (std::size_t index = 0; index < items.size(); ++index)
            items[index] = nb::borrow(peek(iterable, index));
    } else {
        for (const nb::handle item : iterable) items.push_back(nb::borrow(item));
    }
    return items;
}

nb::tuple tuple_of(std::span<const nb::object> items) {
    const nb::object tuple = checked(PyTuple_New(std::ssize(items)));
    for (Py_ssize_t index = 0; index < std::ssize(items); ++index)
        PyTuple_SetItem(tuple.ptr(), index, items[index].inc_ref().ptr());
    return nb::borrow<nb::tuple>(tuple);
}

std::string text_of(nb::handle object) {
    return nb::str(object).c_str();
}

std::string type_name_of(nb::handle object) {
    return nb::inst_name(object).c_str();
}

void refuse_value(std::string_view operation, const std::string& cause) {
    throw ArgumentError(std::string(operation) + ": " + cause);
}

void refuse_type(std::string_view operation, const std::string& cause) {
    throw nb::type_error((std::string(operation) + ": " + cause).c_str());
}

}  // namespace pixfuse::python
