#pragma once

#include <dlpack/dlpack.h>

// The names of DLPack's Python capsules, which its header does not declare. nanobind's own import and export
// ignore streams.
namespace pixfuse::python {

template <class Content>
inline constexpr const char* capsule_name = nullptr;
template <>
inline constexpr const char* capsule_name<DLManagedTensor> = "dltensor";
template <>
inline constexpr const char* capsule_name<DLManagedTensorVersioned> = "dltensor_versioned";
template <>
inline constexpr const char* capsule_name<DLPackExchangeAPI> = "dlpack_exchange_api";

}  // namespace pixfuse::python
