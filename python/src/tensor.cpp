#include "tensor.hpp"

namespace pixfuse::python {
namespace {

std::int64_t version_of(nb::handle tensor) {
    return nb::cast<std::int64_t>(attribute<"_version">(tensor));
}

std::uintptr_t start_of(nb::handle tensor_or_storage) {
    return nb::cast<std::uintptr_t>(call_method<"data_ptr">(tensor_or_storage));
}

bool is_true(nb::handle object) {
    return object.ptr() == Py_True;
}

}  // namespace

void Tensor::check_floats(std::string_view operation, nb::handle tensor, bool is_output) {
    if (is_true(call_method<"is_neg">(tensor)))
        refuse_value(operation, "PyTorch has put off negating this tensor; call resolve_neg()");
    if (is_true(attribute<"requires_grad">(tensor)) && is_true(support("records_gradients")())) {
        refuse_value(operation, std::string(is_output ? "the output" : "a tensor") +
                                    " requires a gradient, and autograd can't follow pixfuse's work; use "
                                    "detach() or torch.no_grad()");
    }
}

void Tensor::watch(const void* first_element) {
    storage_ = call_method<"untyped_storage">(object_);
    address_ = reinterpret_cast<std::uintptr_t>(first_element);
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
    if (!storage_.is_valid() || address_ == 0 || start_of(object_) == address_) return false;
    return address_ - start_of(storage_) >= nb::cast<std::uintptr_t>(call_method<"nbytes">(storage_));
}

void Tensor::count_write() const {
    static nb::handle increment;  // See support() for why this is no initialiser.
    if (!increment.is_valid()) increment = support("write_counter")().release();
    Supporter{nb::borrow(increment)}(object_);
}

void Tensor::count_writes(const nb::tuple& tensors) {
    static nb::handle increment;
    if (!increment.is_valid()) increment = support("bulk_write_counter")().release();
    increment(tensors);
}

}  // namespace pixfuse::python
