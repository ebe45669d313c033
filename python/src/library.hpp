#pragma once

#include "dlpack.hpp"
#include "lane.hpp"

namespace pixfuse::python {

/// What is known about one type of array.
struct Library {
    static const Library& of(nb::handle array);

    bool has_current_stream() const { return exchange != nullptr || stream_getter.is_valid(); }
    /// The stream on which this thread's calls of the library run.
    StreamHandle current_stream(Device device) const;

    const dlpack::ExchangeApi* exchange = nullptr;
    nb::handle stream_getter;
};

}  // namespace pixfuse::python
