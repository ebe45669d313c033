#include "cuda/uncached_copy.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace pixfuse::cuda {
namespace {

TEST(CopyPastCache, WritesItsRowsAndNothingElseAtAnyAlignment) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 300; ++trial) {
        const Size size{1 + static_cast<int>(random() % 5000), 1 + static_cast<int>(random() % 3)};
        const auto view_in = [&](std::vector<std::byte>& bytes) {
            const std::size_t start = random() % 64;
            const std::size_t step = size.width + (random() % 2 == 0 ? 0 : random() % 70);
            bytes.resize(start + step * (size.height - 1) + size.width + random() % 2 * 64);
            std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
            return detail::View{bytes.data() + start, step, size, Depth::u8};
        };
        std::vector<std::byte> from;
        std::vector<std::byte> to;
        const detail::View source = view_in(from);
        const detail::View target = view_in(to);
        std::vector<std::byte> expected = to;
        for (int y = 0; y < size.height; ++y)
            std::copy_n(source.row(y), size.width, expected.begin() + (target.row(y) - to.data()));
        copy_past_cache(source, target);
        ASSERT_TRUE(to == expected) << "trial " << trial;
    }
}

}  // namespace
}  // namespace pixfuse::cuda
