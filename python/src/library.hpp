#pragma once

#include "bound_stream.hpp"
#include "dlpack.hpp"

namespace pixfuse::python {

/// What is known about one type of array.
struct ArrayLibrary {
    enum class Name : std::uint8_t { other, torch, cupy };

    static const ArrayLibrary& of(nb::handle array);

    bool has_current_stream() const { return exchange != nullptr || name != Name::other; }
    /// The stream on which this thread's calls of the library run.
    StreamHandle current_stream(Device device) const;

    Name name = Name::other;
    bool is_masked = false;  ///< NumPy's masked arrays.
    const DLPackExchangeAPI* exchange = nullptr;
    nb::handle stream_getter;  ///< Gives its current stream on the GPU of that index.
};

}  // namespace pixfuse::python
