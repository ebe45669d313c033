#pragma once

#include <pixfuse/types.hpp>

#include <initializer_list>
#include <vector>

namespace pixfuse {

/// Numbers on the host, in rows: a filter's kernel, a shape for morphology, or a warp.
class PIXFUSE_API Matrix {
public:
    Matrix() noexcept = default;
    /// As in `{{1, 0, 5}, {0, 1, 0}}`. The rows are equally long.
    Matrix(std::initializer_list<std::initializer_list<double>> rows);
    /// The values are in row order.
    Matrix(Size size, std::vector<double> values);

    static Matrix ones(Size size);
    /// 1 up to `radius` from the middle, and 0 in the corners.
    static Matrix disc(int radius);

    Size size() const noexcept { return size_; }
    bool empty() const noexcept { return values_.empty(); }
    const std::vector<double>& values() const noexcept { return values_; }

private:
    Size size_;
    std::vector<double> values_;
};

/// The most numbers of a Matrix.
inline constexpr int max_matrix_values = 1 << 20;

}  // namespace pixfuse
