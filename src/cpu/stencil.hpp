#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "cpu/image_rows.hpp"

namespace pixfuse::cpu {

/// The image that a stencil samples, a row at a time.
class SourceRows {
public:
    virtual ~SourceRows() = default;
    /// Row y where it lies, or null if it must be computed.
    virtual const std::byte* find(int y) const = 0;
    virtual void compute(int y, std::byte* out) = 0;
    /// For a stencil that takes_bytes() it may be 8U, in place of 32F.
    virtual Depth depth() const = 0;
    /// Whether rows may be asked for earlier than the stencil's frame says, which a ring has no room for.
    virtual bool may_read_ahead() const = 0;
};

/// Those of a prepared source, of `size`. The views and payloads of `outer` must outlive them.
std::unique_ptr<SourceRows> rows_of(const detail::Kernel& source, const detail::Arguments& outer, Size size);

/// Columns `first` to `first + count` of an image.
struct Columns {
    int first = 0;
    int count = 0;
};

/// Pixels x to x + count of row y. It fits two registers: a copy on the stack would have to wait for a tile's
/// stores to reach memory.
struct RowPart {
    std::int64_t x;
    int y;
    int count;
};

/// One thread's rows of a resize, a filter or a window. It keeps the source rows that neighbouring rows
/// share.
class Stencil {
public:
    virtual ~Stencil() = default;

    /// The span's pixels, which are valid until another row is asked for. A filter or a window may make them
    /// in `room`, which holds the span rounded up to loop_granule.
    std::byte* pixels_of(RowPart span, std::byte* room) {
        if (span.y != latest_) begin_row(span.y);
        latest_ = span.y;
        return finish(span, room);
    }

protected:
    /// For begin_row(): whether the row before y was the last that it began.
    bool follows_latest(int y) const { return y > 0 && y == latest_ + 1; }

private:
    virtual void begin_row(int y) = 0;
    virtual std::byte* finish(RowPart span, std::byte* room) = 0;

    int latest_ = -1;
};

/// Whether a resize or a filter converts the bytes of its source as it reads them, which saves a pass.
inline bool takes_bytes(const ir::Instruction& stencil) {
    if (stencil.type.depth != Depth::f32) return false;
    if (stencil.op == ir::Op::filter) return !stencil.variant.filter_form().guarded;
    const ir::Sampling across = stencil.variant.resize_form().across;
    return across != ir::Sampling::nearest && across != ir::Sampling::unchanged;
}

/// A Kind<float> or a Kind<double>.
template <template <class> class Kind, class... Parts>
std::unique_ptr<Stencil> make_in(Depth depth, Parts&&... parts) {
    if (depth == Depth::f32) return std::make_unique<Kind<float>>(std::forward<Parts>(parts)...);
    return std::make_unique<Kind<double>>(std::forward<Parts>(parts)...);
}

/// It makes only the `wanted` columns.
std::unique_ptr<Stencil> make_resize(const ir::Instruction& resize, const detail::Arguments& arguments,
                                     Columns wanted, std::unique_ptr<SourceRows> source);

std::unique_ptr<Stencil> make_filter(const ir::Instruction& filter, const detail::Arguments& arguments,
                                     std::unique_ptr<SourceRows> source);

/// `outside` is the pixel of a constant border.
std::unique_ptr<Stencil> make_window(const ir::Instruction& window, const detail::Arguments& arguments,
                                     Rings* rings, const std::byte* outside);

}  // namespace pixfuse::cpu
