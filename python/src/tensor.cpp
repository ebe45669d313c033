#include "tensor.hpp"

namespace pixfuse::python {
namespace {

std::int64_t version_of(nb::handle tensor) {
    return nb::cast<std::int64_t>(attribute<"_version">(tensor));
}

std::int64_t start_of(nb::handle storage) {
    return nb::cast<std::int64_t>(call_method<"data_ptr">(storage));
}

bool is_true(nb::handle object) {
    return object.ptr() == Py_True;
}

}  // namespace

Tensor::Tensor(std::string_view operation, nb::handle tensor, bool is_float, bool is_output)
    : object_(nb::borrow(tensor)) {
    if (!is_float) return;
    if (is_true(call_method<"is_neg">(tensor)))
        refuse_value(operation, "PyTorch has put off negating this tensor; call resolve_neg()");
    if (is_output && is_true(attribute<"requires_grad">(tensor)) && is_true(support("records_gradients")()))
        refuse_value(operation, "the output requires a gradient, and autograd can't follow pixfuse's work");
}

void Tensor::watch() {
    storage_ = call_method<"untyped_storage">(object_);
    address_ = start_of(storage_);
    look_for_sharing();
    if (is_shared_) return;
    try {
        version_ = version_of(object_);
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_RuntimeError)) throw;  // Inference mode keeps no version.
    }
}

// Memory that came from NumPy or DLPack, or that went to NumPy, can't be resized.
void Tensor::look_for_sharing() {
    is_shared_ = !is_true(call_method<"resizable">(storage_));
}

bool Tensor::was_written() {
    if (version_ < 0) return false;
    const std::int64_t now = version_of(object_);
    return std::exchange(version_, now) != now;
}

bool Tensor::has_moved() const {
    return storage_.is_valid() && start_of(storage_) != address_;
}

void Tensor::count_write() const {
    static nb::handle increment;  // See support() for why this is no initialiser.
    if (!increment.is_valid()) increment = support("write_counter")().release();
    const ParkAtExit park;
    increment(object_);
}

}  // namespace pixfuse::python
