#include <pixfuse/matrix.hpp>

#include "core/fail.hpp"

namespace pixfuse {
namespace {

using detail::fail;

std::size_t count_of_values(std::int64_t width, std::int64_t height) {
    if (width < 0 || height < 0) fail("Matrix", "the size ", width, 'x', height, " is negative");
    if (static_cast<double>(width) * static_cast<double>(height) > max_matrix_values)
        fail("Matrix", width, 'x', height, " is past the limit of ", max_matrix_values, " numbers");
    return width * height;
}

}  // namespace

Matrix::Matrix(std::initializer_list<std::initializer_list<double>> rows) {
    for (const auto& row : rows) {
        if (row.size() != rows.begin()->size())
            fail("Matrix", "rows differ in length (", rows.begin()->size(), " and ", row.size(), ")");
        values_.insert(values_.end(), row.begin(), row.end());
        size_ = {static_cast<int>(row.size()), size_.height + 1};
    }
}

Matrix::Matrix(Size size, std::vector<double> values) : size_(size), values_(std::move(values)) {
    if (values_.size() != count_of_values(size.width, size.height))
        fail("Matrix", values_.size(), " numbers don't fill ", size);
}

Matrix Matrix::ones(Size size) {
    return {size, std::vector<double>(count_of_values(size.width, size.height), 1)};
}

Matrix Matrix::disc(int radius) {
    const std::int64_t side = 2 * std::int64_t{radius} + 1;
    std::vector<double> values;
    values.reserve(count_of_values(side, side));
    for (int y = -radius; y <= radius; ++y) {
        for (int x = -radius; x <= radius; ++x) values.push_back(x * x + y * y <= radius * radius ? 1 : 0);
    }
    return {{2 * radius + 1, 2 * radius + 1}, std::move(values)};
}

}  // namespace pixfuse
