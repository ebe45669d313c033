#pragma once

#include <optional>

#include "buffer.hpp"

namespace pixfuse::python {

enum class Element : std::uint8_t {
    other,
    signed_integer,
    unsigned_integer,
    real,
    complex,
    boolean,
    brain_float
};

/// Where the elements of another library's array lie, and what they are.
struct ArrayView {
    /// Of a PyTorch or CuPy array, if there is a quick way to it. It neither holds nor orders the memory.
    static std::optional<ArrayView> glimpse(std::string_view operation, nb::handle object,
                                            const ArrayLibrary& library);

    void* data = nullptr;
    int rank = 0;
    AxisNumbers extents{};  ///< Of the first few axes.
    AxisNumbers strides{};  ///< In bytes.
    Element element = Element::other;
    std::int64_t item_bytes = 1;
    bool swapped = false;  ///< Not in this machine's byte order.
    bool read_only = false;
    Device device = Device::cpu();
};

/// Another library's array, as one of the exchange protocols describes it.
struct ForeignArray : ArrayView {
    /// Nothing if the object speaks no protocol.
    static std::optional<ForeignArray> of(std::string_view operation, nb::handle object);

    std::shared_ptr<void> owner;
    bool is_tensor = false;  ///< PyTorch's.

    // How work on a GPU is ordered with the array's producer: see Buffer.
    const ArrayLibrary* library = nullptr;
    std::optional<StreamHandle> home;
    StreamRef ready_on;
    StreamRef guest;
    nb::object producer;
};

}  // namespace pixfuse::python
