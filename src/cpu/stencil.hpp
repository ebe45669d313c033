#pragma once

#include <memory>

#include "backend/backend.hpp"

namespace pixfuse::cpu {

/// The image that a stencil samples, a row at a time.
class SourceRows {
public:
    virtual ~SourceRows() = default;
    /// Row y where it lies in memory, or null if it must be computed.
    virtual const std::byte* find(int y) const = 0;
    virtual void compute(int y, std::byte* out) = 0;
    /// The 8U image in memory that these rows only convert to 32F, or null. Reading it saves a pass.
    virtual const detail::View* bytes() const = 0;
};

/// Those of a prepared source, of `size`. The views and payloads of `outer` must outlive them.
std::unique_ptr<SourceRows> rows_of(const detail::Kernel& source, const detail::Arguments& outer, Size size);

/// Columns `first` to `first + count` of an image.
struct Columns {
    int first = 0;
    int count = 0;
};

/// One thread's rows of a resize, a filter or a window. It keeps the source rows that neighbouring rows
/// share.
class Stencil {
public:
    virtual ~Stencil() = default;

    /// It is valid until another row is asked for.
    std::byte* pixel(int x, int y, std::size_t pixel_bytes) {
        if (y != latest_) result_ = compute(y);
        latest_ = y;
        return result_ + (x - first_column_) * pixel_bytes;
    }

protected:
    explicit Stencil(int first_column = 0) : first_column_(first_column) {}

    /// For compute(): whether the row before y was the last that it made.
    bool follows_latest(int y) const { return y > 0 && y == latest_ + 1; }

private:
    virtual std::byte* compute(int y) = 0;

    int first_column_;
    int latest_ = -1;
    std::byte* result_ = nullptr;
};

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
                                     const std::byte* outside);

}  // namespace pixfuse::cpu
