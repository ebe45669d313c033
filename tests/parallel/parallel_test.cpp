#include <cstring>

#include "parallel/plain_threads.hpp"
#include "support/backend_test.hpp"
#include "support/every_operation.hpp"

namespace pixfuse::test {
namespace {

TEST(ParallelLoops, GiveTheBitsOfOneThread) {
    const Stream cpu(Device::cpu());
    constexpr Size size{396, 396};
    const Mat mask = random_mask(size, 3);
    const std::array bytes{random_image(size, {Depth::u8, 3}, 1, 1, 250),
                           random_image(size, {Depth::u8, 3}, 2, 1, 250)};
    int operations_in_parallel = 0;
    for (const Usage& usage : every_operation()) {
        if (usage.name == "gemm") continue;  // The BLAS has threads of its own.
        const auto input = [&](int index) {
            return download(convert(channel(bytes[index], 0, usage.type.channels), usage.type.depth), cpu);
        };
        threads_to_use = 1;
        const Expr value = usage.build(input(0), input(1), mask);
        const Mat expected = download(value, cpu);
        threads_to_use = 3;
        loops_on_several_threads = 0;
        const Mat actual = download(value, cpu);
        operations_in_parallel += loops_on_several_threads > 0 ? 1 : 0;
        threads_to_use = 1;
        ASSERT_EQ(actual.size(), expected.size());
        EXPECT_EQ(std::memcmp(actual.row<std::byte>(0), expected.row<std::byte>(0),
                              actual.step() * actual.height()),
                  0)
            << usage.name;
    }
    EXPECT_GT(operations_in_parallel, every_operation().size() * 3 / 4);
}

}  // namespace
}  // namespace pixfuse::test
