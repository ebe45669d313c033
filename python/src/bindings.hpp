#pragma once

#include "value.hpp"

namespace pixfuse::python {

void bind_catalogue(nb::module_& module);
/// python/generate writes it.
void bind_declared(nb::module_& module);
void bind_fusion(nb::module_& module);
void bind_images(nb::module_& module);
void bind_batch(nb::module_& module);
void bind_opencv(nb::module_& module);
void bind_parts(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_streams(nb::module_& module);

void bind_export(nb::class_<Value>& expr, nb::class_<Image, Value>& mat);
void bind_indexing(nb::class_<Value>& expr, nb::class_<Image, Value>& mat);
void bind_methods(nb::class_<Value>& expr);
void bind_operators(nb::module_& module, nb::class_<Value>& expr, nb::class_<Image, Value>& mat);
void bind_reading(nb::class_<Value>& expr);

nb::object numpy_dtype(const Term& value);
/// A view of a Mat that the host can address.
nb::object share_with_numpy(Image image);

/// Mat's buffer protocol.
const PyType_Slot* buffer_slots();

}  // namespace pixfuse::python
