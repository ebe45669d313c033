#include <cstdlib>

#include "support/backend_test.hpp"
#include "support/every_operation.hpp"

// The kernels that a GPU runs while the tuned ones are compiled give the same bits.
namespace pixfuse::test {
namespace {

class StandingIn : public OnDevice {
protected:
    Mat input(Type type, unsigned seed) const {
        return upload_view(random_image(size, type, seed, 1, 250), 4);
    }

    void expect_the_tuned_bits(const std::vector<Expr>& values) const {
        const std::vector<Mat> quick = with_kernels("quick", values, Depth::s8);
        const std::vector<Mat> tuned = with_kernels("tuned", values, Depth::s16);
        for (std::size_t i = 0; i < values.size(); ++i) {
            for (int item = 0; item < tuned[i].items(); ++item)
                EXPECT_TRUE(identical(get(quick[i].item(item)), get(tuned[i].item(item)))) << "output " << i;
        }
    }

    static constexpr Size size{36, 36};

private:
    /// The `mark` gives the eval a plan of its own, which has loaded no kernel yet.
    std::vector<Mat> with_kernels(const std::string& kind, const std::vector<Expr>& values,
                                  Depth mark) const {
        std::vector<Mat> results(values.size() + 1);
        std::vector<Assignment> assignments{{results.back(), fill({1, 977}, mark, 0)}};
        for (std::size_t i = 0; i < values.size(); ++i) assignments.emplace_back(results[i], values[i]);
        const std::string usual = std::getenv("PIXFUSE_KERNELS");
        choose(kind);
        EXPECT_NO_THROW(eval(assignments, stream()));
        choose(usual);
        return results;
    }

    static void choose(const std::string& kind) {
        static char quick[] = "PIXFUSE_KERNELS=quick";
        static char tuned[] = "PIXFUSE_KERNELS=tuned";
        putenv(kind == "quick" ? quick : tuned);
    }
};

class EachStandIn : public StandingIn, public testing::WithParamInterface<std::tuple<Device, std::size_t>> {
    void SetUp() override { open(std::get<0>(GetParam())); }
};

TEST_P(EachStandIn, GivesTheTunedBits) {
    const Usage& call = every_operation()[std::get<1>(GetParam())];
    expect_the_tuned_bits(
        {call.build(input(call.type, 1), input(call.type, 2), upload_view(random_mask(size, 3), 4))});
}

INSTANTIATE_TEST_SUITE_P(, EachStandIn,
                         testing::Combine(testing::Values(Device::cuda()),
                                          testing::Range<std::size_t>(0, every_operation().size())),
                         [](const auto& test) {
                             return "cuda_" + every_operation()[std::get<1>(test.param)].name;
                         });

class StandIns : public StandingIn, public testing::WithParamInterface<Device> {
    void SetUp() override { open(GetParam()); }
};
INSTANTIATE_ON_EVERY_BACKEND(StandIns);

TEST_P(StandIns, OfTiersWithOutputsOfTheirOwn) {
    const Expr blurred = gaussian_blur(input({Depth::u8, 3}, 1), {5, 5}, 1.2);
    const Expr opened = morphology(channel_max(blurred), Morphology::open, Matrix::ones({3, 3}));
    expect_the_tuned_bits({blurred, channel_min(blurred), opened});
}

TEST_P(StandIns, OfTiersUnderAResize) {
    expect_the_tuned_bits({resize(gaussian_blur(input(Depth::f32, 1), {3, 3}, 1), {15, 17})});
}

TEST_P(StandIns, OfTiersInABatch) {
    const Mat items = Mat::batch(3, size, Depth::u8, Channels::interleaved, Memory::device, device());
    for (int i = 0; i < items.items(); ++i) copy(input(Depth::u8, i), items.item(i), stream());
    expect_the_tuned_bits({morphology(items, Morphology::close, Matrix::ones({3, 3}))});
}

TEST_P(StandIns, OfReductions) {
    const Mat x = input(Depth::f32, 1);
    const Extrema extrema = min_max(convert(x, Depth::u8));
    expect_the_tuned_bits({extrema.min_location, extrema.max_location, count_non_zero(x > 9)});
    expect_the_tuned_bits({sum(convert(x, Depth::f64) / 7), mean_stddev(x).stddev});
}

}  // namespace
}  // namespace pixfuse::test
