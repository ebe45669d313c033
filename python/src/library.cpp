#include "library.hpp"

#include <unordered_map>

namespace pixfuse::python {
namespace {

ArrayLibrary inspect(nb::handle type) {
    ArrayLibrary library;
    const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
    if (PyCapsule_IsValid(capsule.ptr(), capsule_name<DLPackExchangeAPI>) != 0) {
        const auto* api = static_cast<const DLPackExchangeAPI*>(
            PyCapsule_GetPointer(capsule.ptr(), capsule_name<DLPackExchangeAPI>));
        if (api->header.version.major == 1) library.exchange = api;
    }
    library.is_masked = nb::cast<bool>(support("is_masked_array")(type));
    const nb::object name = support("library_of")(type);
    if (name.is_none()) return library;
    library.name = text_of(name) == "torch" ? ArrayLibrary::Name::torch : ArrayLibrary::Name::cupy;
    library.stream_getter = support("stream_getter")(name).release();
    return library;
}

}  // namespace

const ArrayLibrary& ArrayLibrary::of(nb::handle array) {
    static auto& known = *new std::unordered_map<PyObject*, ArrayLibrary>;
    const nb::handle type = array.type();
    static const std::pair<PyObject* const, ArrayLibrary>* latest = nullptr;
    if (latest == nullptr || latest->first != type.ptr()) {
        const auto found = known.find(type.ptr());
        latest = found != known.end() ? &*found : &*known.emplace(type.inc_ref().ptr(), inspect(type)).first;
    }
    return latest->second;
}

StreamHandle ArrayLibrary::current_stream(Device device) const {
    if (exchange == nullptr) {
        const nb::object stream = stream_getter(device.index());
        return from_protocol(nb::cast<StreamHandle>(name == Name::cupy ? attribute<"ptr">(stream)
                                                                       : attribute<"cuda_stream">(stream)));
    }
    void* stream = nullptr;
    if (exchange->current_work_stream(kDLCUDA, device.index(), &stream) != 0) throw nb::python_error();
    return from_protocol(reinterpret_cast<StreamHandle>(stream));
}

}  // namespace pixfuse::python
