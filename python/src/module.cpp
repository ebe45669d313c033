#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <pixfuse/opencv/detail/platform.hpp>

#include "bindings.hpp"
#include "parameters.hpp"
#include "submission.hpp"

namespace pixfuse::python {
namespace {

using namespace nb::literals;

void bind_errors(nb::module_& module) {
    const nb::exception<Error> base(module, "Error");
    base.attr("__doc__") = "The base of pixfuse's exceptions.";
    const auto also = [&](PyObject* standard) { return nb::make_tuple(base, nb::handle(standard)); };
    nb::exception<ArgumentError>(module, "ArgumentError", also(PyExc_ValueError)).attr("__doc__") =
        "An argument was refused. Nothing has been written.";
    nb::exception<DeviceError>(module, "DeviceError", also(PyExc_RuntimeError)).attr("__doc__") =
        "A device, driver or library is missing, or reported a failure.";
    // Unless MemoryError comes first, its __new__ refuses the class, and Dask can't send such an error.
    const nb::tuple memory_first = nb::make_tuple(nb::handle(PyExc_MemoryError), base);
    nb::exception<OutOfMemoryError>(module, "OutOfMemoryError", memory_first).attr("__doc__") =
        "Host, pinned or device memory ran out.";
    nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
        try {
            std::rethrow_exception(error);
        } catch (const NotAnOperand& refusal) {
            PyErr_SetString(PyExc_TypeError, refusal.message.c_str());
        }
    });
}

void bind_system(nb::module_& module) {
    const nb::call_guard<WithoutGil> released;
    module.def(
        "default_device", [] { return to_string(known_default_device()); },
        "The device that PIXFUSE_DEVICE names; without that, the first usable GPU, or else 'cpu'.");
    module.def(
        "devices",
        [] {
            std::vector<std::string> names;
            for (const Device device : devices()) names.push_back(to_string(device));
            return names;
        },
        released, "'cpu', then every usable GPU.");
    module.def("describe_system", describe_system, released,
               "The devices, the libraries found, the kernel cache, and why no GPU is in use if none is.");
    module.def(
        "trim_memory",
        [](Given<std::optional<Device>> given) {
            Call call("trim_memory");
            const Device device = device_or_default(call, given);
            without_gil([&] { trim_memory(device); });
        },
        "device"_a = nb::none(), "Gives a device's idle pooled memory back to the system.");
    module.def(
        "counters",
        [] {
            const Counters now = counters();
            return support("Counters")(now.launches, now.compiles, now.allocations, now.bytes_uploaded,
                                       now.bytes_downloaded);
        },
        nb::sig("def counters() -> Counters"),
        "What this thread's calls have caused. Subtract two readings to measure.");
    module.def("_version", version);
    module.def("_warm_cache", [](int architecture, int cuda_version, const std::string& recording,
                                 nb::handle progress) {
        const auto report = [progress](std::size_t done, std::size_t total) {
            const nb::gil_scoped_acquire gil;
            progress(done, total);
        };
        return without_gil([&] { return warm_cache({architecture, recording, report, cuda_version}); });
    });
    module.def(
        "_add_library_folder",
        [](const std::filesystem::path& folder) { opencv::rules::add_library_folder(folder.string()); },
        nb::sig("def _add_library_folder(folder: os.PathLike[str], /) -> None"));
}

}  // namespace
}  // namespace pixfuse::python

NB_MODULE(_core, module) {
    using namespace pixfuse::python;
    // Arrays that queued work still uses are left alone at exit, and with them the Mats that they view.
    nb::set_leak_warnings(false);
    adopt_interpreter();
    bind_errors(module);
    bind_streams(module);
    bind_images(module);
    bind_catalogue(module);
    bind_batch(module);
    bind_fusion(module);
    bind_pipeline(module);
    bind_parts(module);
    bind_system(module);
    bind_opencv(module);
}
