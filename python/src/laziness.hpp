#pragma once

#include <span>

#include "value.hpp"

// An expression means the pixels that its operands had when it was written, however late it is computed.
//
// | Operand                           | How its pixels are kept                                        |
// |-----------------------------------|----------------------------------------------------------------|
// | A Mat                             | Its readers are detached before it is written or lent          |
// | A tensor whose writes are counted | They are not. A changed count makes the expression an error.   |
// | Anything else                     | The expression is detached as it is written                    |
namespace pixfuse::python {

/// Finishes new expressions, which have the same sources and are now inside their Python objects.
void settle(std::string_view operation, std::span<const nb::object> fresh);

/// Makes the expression a reader of its Mats. Call it again if the Value moves to another object.
void enrol(nb::handle value);

/// Adds an operand's sources to those of a new expression. It may compute the operand first.
void inherit(std::string_view operation, nb::handle operand, Sources& sources, History& history);

/// Refuses an expression whose operands have changed.
/// The `polled` buffers have just been asked about writes.
void check_current(std::string_view operation, const Value& value, const Buffers& polled = {});

/// Comes before a write that we make, or may not see. The `spared` readers are of no further use.
void protect_readers(const BufferRef& buffer, std::span<const nb::object> spared = {});
/// Comes before a write that a graph records. It leaves alone the expressions from before the capture, which
/// the graph reads anew like its Mats.
void protect_recorded_readers(const BufferRef& buffer, std::span<const nb::object> spared);

/// Computes expressions into memory of their own, and lets go of their operands.
void compute(std::string_view operation, std::span<const nb::object> values);

/// Makes the expression a read of `pixels`, which hold its result.
void keep_result(nb::handle value, const Mat& pixels, const BufferRef& buffer);
/// Likewise, for a scalar or a 1x1 image.
void keep_result(Value& value, const Scalar& numbers);

/// Whether nothing but the current call refers to the object. From Python 3.14 on it may wrongly say so, and
/// then an expression that could have been kept is an error.
inline bool is_temporary(nb::handle object) {
    return Py_REFCNT(object.ptr()) == 1;
}

/// While it lives, this thread's expressions are being recorded, to be computed on later pixels. So they copy
/// nothing, and those that would have are void afterwards.
class Tracing {
public:
    enum class Of : std::uint8_t { graph, fused_function };

    explicit Tracing(Of what);
    Tracing(const Tracing&) = delete;
    Tracing& operator=(const Tracing&) = delete;
    ~Tracing();

    /// The thread's innermost, or null.
    static Tracing*& current();
    static bool is_tracing() { return current() != nullptr && current()->what_ == Of::fused_function; }
    /// Refuses to compute or to show pixels in the body of a fused function.
    static void check_not_tracing();

    Buffers uncopied;

private:
    const Of what_;
    Tracing* const outer_;
};

}  // namespace pixfuse::python
