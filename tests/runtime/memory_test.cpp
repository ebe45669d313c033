#include <set>

#include "support/backend_test.hpp"
#include "support/every_operation.hpp"

// Any argument may live anywhere, and only host memory makes a call wait.
namespace pixfuse::test {
namespace {

constexpr std::array all_memories{Memory::host, Memory::pinned, Memory::device};

TEST(EveryOperation, HasARowInTheTable) {
    std::set<std::string> listed;
    for (const Usage& call : every_operation()) listed.insert(call.name);
    // The build reads these from the public headers.
    EXPECT_EQ(listed, (std::set<std::string>{PIXFUSE_PUBLIC_OPERATIONS}));
}

class Placing : public OnDevice {
protected:
    /// A view, with gaps between its rows, in that memory.
    Mat placed(const Mat& host, Memory memory) const {
        Mat view = Mat({host.width() + 4, host.height()}, host.type(), memory, device())
                       .view({4, 0, host.width(), host.height()});
        copy(host, view, stream());
        return view;
    }
};

class Anywhere : public Placing, public testing::WithParamInterface<std::tuple<Device, std::size_t>> {
protected:
    void SetUp() override { open(std::get<0>(GetParam())); }

    static const Usage& call() { return every_operation()[std::get<1>(GetParam())]; }

    /// Whole numbers from 1 to 250, so that sums do not depend on their order.
    static Mat input(unsigned seed) {
        const Mat bytes = random_image(size, {Depth::u8, call().type.channels}, seed, 1, 250);
        return make_image(size, call().type, [&](int x, int y, int c) { return at(bytes, x, y, c); });
    }

    /// Libraries may take another path, with another rounding, for another layout.
    static testing::AssertionResult agrees(const Mat& actual, const Mat& expected) {
        const Pixels values = [&](int x, int y, int c) { return at(expected, x, y, c); };
        const bool by_library = call().name == "gemm";
        return matches(actual, expected.size(), expected.type(), values,
                       [&](int x, int y, int c) { return by_library ? 1e-6 * values(x, y, c) : 0; });
    }

    static constexpr Size size{36, 36};
};

TEST_P(Anywhere, EveryMixOfMemoryGivesOneResult) {
    const std::array hosts{input(1), input(2), random_mask(size, 3)};
    const Mat expected = get(call().build(upload(hosts[0]), upload(hosts[1]), upload(hosts[2])));
    for (int mix = 0; mix < 81; ++mix) {
        const Mat output = placed(get(fill(expected.size(), expected.type(), 0)), all_memories[mix % 3]);
        const std::array inputs{placed(hosts[0], all_memories[mix / 3 % 3]),
                                placed(hosts[1], all_memories[mix / 9 % 3]),
                                placed(hosts[2], all_memories[mix / 27])};
        eval({{output, call().build(inputs[0], inputs[1], inputs[2])}}, stream());
        // Host inputs have been consumed, and a host output is ready.
        for (const Mat& used : inputs) {
            if (used.memory() == Memory::host) std::fill_n(used.row<char>(0), size.width, 0);
        }
        ASSERT_TRUE(agrees(output.memory() == Memory::host ? output : get(output), expected))
            << "mix " << mix;
    }
}

TEST_P(Anywhere, AGraphReplaysItOnNewPixels) {
    const std::array inputs{placed(input(7), Memory::device), placed(input(8), Memory::pinned),
                            placed(random_mask(size, 3), Memory::device)};
    const Expr value = call().build(inputs[0], inputs[1], inputs[2]);
    static_cast<void>(get(value));  // Libraries set themselves up on the null stream.
    Mat output;
    const Graph graph = Graph::capture(stream(), [&] { eval({{output, value}}, stream()); });
    for (const Stream& on : {stream(), Stream(device())}) {
        const auto seed = static_cast<unsigned>(counters().launches);
        eval({{inputs[0], input(seed)}, {inputs[1], input(seed + 1)}}, on);
        graph.replay(on);
        const Mat replayed = download(output, on);
        EXPECT_TRUE(agrees(replayed, get(value)));
    }
}

TEST_P(Anywhere, AHeldStreamHoldsNeitherTheCallerNorAnotherStream) {
    const Stream other(device());
    const std::array inputs{placed(input(1), Memory::device), placed(input(2), Memory::pinned),
                            placed(random_mask(size, 3), Memory::device)};
    const Expr value = call().build(inputs[0], inputs[1], inputs[2]);
    const Mat expected = get(value);
    const Mat behind_gate(expected.size(), expected.type(), Memory::pinned, device());
    Mat in_the_open;
    const auto run_both = [&] {
        eval({{behind_gate, value}}, stream());
        in_the_open = download(eval(value, other), other);
    };
    run_both();
    eval({{behind_gate, fill(expected.size(), expected.type(), 0)}}, stream());

    Gate gate(stream());
    run_both();
    EXPECT_FALSE(stream().done());
    gate.open();
    stream().synchronize();
    EXPECT_TRUE(agrees(in_the_open, expected));
    EXPECT_TRUE(agrees(behind_gate, expected));
}

INSTANTIATE_TEST_SUITE_P(
    , Anywhere, testing::Combine(backends(), testing::Range<std::size_t>(0, every_operation().size())),
    [](const auto& test) {
        return backend_name(std::get<0>(test.param)) + "_" + every_operation()[std::get<1>(test.param)].name;
    });

class Transfers : public Placing, public testing::WithParamInterface<Device> {
protected:
    void SetUp() override { open(GetParam()); }

    static Mat pattern(Size size, int seed) {
        Mat image(size, {Depth::u8, 3});
        for (std::int64_t i = 0; i < 3 * size.area(); ++i)
            image.row<std::uint8_t>(0)[i] = (i * seed + i / 251) % 100;
        return image;
    }

    static bool holds(const Mat& host, const std::function<int(int element, int y)>& expected) {
        for (int y = 0; y < host.height(); ++y) {
            for (int i = 0; i < 3 * host.width(); ++i) {
                if (host.row<std::uint8_t>(y)[i] != expected(i, y)) return false;
            }
        }
        return true;
    }
};

INSTANTIATE_ON_EVERY_BACKEND(Transfers);

TEST_P(Transfers, LargeImagesCrossInPieces) {
    for (const Size size : {Size{1501, 1003}, Size{800'001, 2}}) {
        const Mat first = pattern(size, 3);
        const Mat second = pattern(size, 7);
        const auto byte = [](const Mat& image, int i, int y) { return image.row<std::uint8_t>(y)[i]; };
        const auto total = [&](int i, int y) { return byte(first, i, y) + byte(second, i, y); };
        for (const Memory memory : all_memories) {
            const Mat a = placed(first, Memory::host);
            const Mat b = placed(second, memory);
            Mat on_device;
            const Counters cost = cost_of([&] { eval({{a, a + b}, {on_device, b}}, stream()); });
            EXPECT_TRUE(holds(a, total));
            EXPECT_TRUE(holds(get(on_device), [&](int i, int y) { return byte(second, i, y); }));
            const std::uint64_t bytes = device().is_cuda() ? 3 * size.area() : 0;
            EXPECT_EQ(cost.bytes_uploaded, memory == Memory::device ? bytes : 2 * bytes);
            EXPECT_EQ(cost.bytes_downloaded, bytes);
        }
        // An output that overlaps its input can't be written piece by piece.
        const Mat shifted = placed(first, Memory::host);
        const Mat lower = shifted.view({0, 1, size.width, size.height - 1});
        eval({{lower, shifted.view({0, 0, size.width, size.height - 1}) + 1}}, stream());
        EXPECT_TRUE(holds(lower, [&](int i, int y) { return byte(first, i, y) + 1; }));
    }
}

TEST_P(Transfers, AMaskKeepsAnOutputsPixelsInAnyMemory) {
    for (const Memory memory : all_memories) {
        Mat output = placed(make_image(Depth::s16, {1, 2, 3}), memory);
        eval({{output, fill({3, 1}, Depth::s16, 9), placed(make_image(Depth::u8, {0, 1, 0}), memory)}},
             stream());
        EXPECT_TRUE(identical(get(output), make_image(Depth::s16, {1, 9, 3})));
    }
}

TEST_P(Transfers, TheCpuAndAnotherDeviceUseEachOthersImages) {
    const Stream cpu(Device::cpu());
    const Mat here = eval(fill({700, 500}, Depth::u8, 1), stream());
    const Mat there = eval(fill({700, 500}, Depth::u8, 2), cpu);
    cpu.wait(stream().record());
    eval({{here, here + there}}, cpu);
    stream().wait(cpu.record());
    eval({{there, here * there}}, stream());
    cpu.wait(stream().record());
    EXPECT_EQ(fetch(mean(there), cpu)[0], 6);
}

TEST_P(Transfers, AWrappedStreamKeepsItsOrder) {
    if (!device().is_cuda()) {
        EXPECT_EQ(stream().native_handle(), nullptr);
        EXPECT_REFUSED(Stream::wrap(nullptr, device()), "the CPU has no native streams");
        return;
    }
    Mat image = eval(fill({99, 9}, Depth::u8, 1), stream());
    eval({{image, image + 1}}, stream());
    Gate gate(stream());
    eval({{image, image + 1}}, stream());
    image = eval(image + 1, Stream::wrap(stream().native_handle(), device()));
    gate.open();
    EXPECT_EQ(number(mean(image)), 4);
    EXPECT_EQ(fetch(mean(image), Stream::wrap(nullptr, device()))[0], 4);
}

}  // namespace
}  // namespace pixfuse::test
