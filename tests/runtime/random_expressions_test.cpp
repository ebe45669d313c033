#include <rapidcheck.h>

#include <regex>

#include "support/backend_test.hpp"
#include "support/catalogue.hpp"

namespace pixfuse::test {
namespace {

/// Random choices, which RapidCheck shrinks when they make a failure.
using Genes = std::array<std::uint16_t, 4>;

/// One more operation on earlier values, all of one size and of 1 or `channels` channels.
Expr extend(const std::vector<Expr>& values, const Genes& genes, int channels) {
    const Expr& a = values[values.size() - 1 - genes[1] % std::min<std::size_t>(values.size(), 3)];
    const Expr& other = values[genes[2] % values.size()];
    const std::size_t choice = genes[0] % (catalogue().size() + 45);
    if (choice >= catalogue().size()) {
        const auto [width, height] = a.size();
        switch (choice % 15) {
            case 0: return channel(a, genes[3] % a.channels());
            case 1: return channel_max(a);
            case 2: return merge(std::vector<Expr>(channels, channel(a, genes[3] % a.channels())));
            case 3: return flip(a, static_cast<Flip>(genes[3] % 3));
            case 4:
                return crop(pad(a, {2, 1, 20, 5}, static_cast<Border>(genes[3] % 5), 7),
                            {genes[2] % 26, genes[2] % 4, width, height});
            case 5: return transpose(flip(transpose(a), Flip::vertical));
            case 6:
                return resize(resize(a, {genes[2] % 90 + 1, genes[2] % 7 + 1},
                                     static_cast<Interpolation>(genes[3] % 5), genes[2] % 3 == 0),
                              a.size(), static_cast<Interpolation>(genes[3] / 5 % 5));
            case 7:
                return box_blur(a, {genes[2] % 4 + 1, genes[3] % 3 + 1},
                                {.border = static_cast<Border>(genes[3] % 5)});
            case 8:
                return morphology(
                    a, static_cast<Morphology>(genes[2] % 7),
                    genes[3] % 2 == 0 ? Matrix::disc(genes[3] % 5) : Matrix::ones({genes[3] % 30, 2}));
            case 9: return median_blur(a, genes[2] % 4 * 2 + 1, static_cast<Border>(genes[3] % 5));
            case 10:
                return linear_filter(a, {{0.5, 0, -1}, {1, 0.25, 0}},
                                     {.border = static_cast<Border>(genes[3] % 5)});
            case 11: return max(neighbour(a, genes[2] % 5 - 2, 1), neighbour(a, 1, genes[3] % 5 - 2));
            case 12:
                return sample(
                    a, channel(other, 0), coordinates(a.size()).y * 0.9,
                    {static_cast<Interpolation>(genes[3] % 5), static_cast<Border>(genes[2] % 5), 7});
            case 13:
                return a.channels() <= 4 ? bilateral_filter(a, genes[3] % 8, 30, 1) : rotate(a, genes[3]);
            default: return a - count_non_zero(other) / 16;
        }
    }
    const Operation& operation = catalogue()[choice];
    if (!operation.accepts(a.depth())) return a + 1;
    // NaN payloads are outside the contract, so they must not reach the bits of a result.
    if (operation.kind == Operation::bits && is_float(a.depth())) return convert(a, Depth::s32);
    const Expr b = genes[3] % 3 == 0 ? Expr(genes[3] % 40) : convert(other, a.depth());
    return operation.build(a, b, all_depths[genes[3] / 3 % all_depths.size()]);
}

void check_property(int seed, int cases, const std::function<void()>& property) {
    rc::detail::TestParams parameters;
    parameters.seed = seed;
    parameters.maxSuccess = cases;
    const auto sized = [&] {
        *rc::gen::resize(rc::kNominalSize, rc::gen::exec([&] { return property(), 0; }));
    };
    const rc::detail::TestResult result =
        rc::detail::checkTestable(sized, rc::detail::TestMetadata(), parameters);
    std::ostringstream report;
    rc::detail::printResultMessage(result, report);
    EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

using Seeded = std::tuple<Device, int>;
class RandomExpressions : public OnDevice, public testing::WithParamInterface<Seeded> {
    void SetUp() override { open(std::get<0>(GetParam())); }
};

TEST_P(RandomExpressions, GiveTheSameBitsFusedAndUnfused) {
    const auto property = [this] {
        const int channels = *rc::gen::element(1, 2, 3, 4, 10);
        // Most are small, to be quick. The rest span several of a filter's tiles each way.
        const Size size = *rc::gen::inRange(0, 10) > 0
                              ? Size{*rc::gen::inRange(1, 150), *rc::gen::inRange(1, 6)}
                              : Size{*rc::gen::inRange(260, 560), *rc::gen::inRange(17, 40)};
        std::vector<Expr> fused;
        for (unsigned seed = 0; seed < 3; ++seed) {
            const Mat host =
                hostile_image(size, {*rc::gen::elementOf(all_depths), seed == 0 ? 1 : channels}, seed);
            fused.emplace_back(*rc::gen::arbitrary<bool>() ? upload(host) : upload_view(host, 1));
        }
        std::vector<Expr> unfused = fused;
        std::vector<Expr> in_scope = fused;
        const auto genes = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<Genes>());
        const auto steps = *rc::gen::container<std::vector<Genes>>(*rc::gen::inRange(2, 14), genes);
        for (const Genes& step : steps) {
            fused.push_back(extend(fused, step, channels));
            unfused.emplace_back(eval(extend(unfused, step, channels), stream()));
        }
        {
            const FusedScope scope(stream());
            for (const Genes& step : steps)
                in_scope.emplace_back(eval(extend(in_scope, step, channels), stream()));
            in_scope.erase(in_scope.begin(), in_scope.end() - 1);
        }
        const std::size_t middle = fused.size() / 2;
        Mat first;
        Mat second;
        eval({{first, fused.back()}, {second, fused[middle]}}, stream());
        const Mat stacked({size.width, 2 * size.height}, first.type(), Memory::device, device());
        eval_batch(std::array{fused.back(), fused.back()}, stacked, stream());
        const Mat expected = get(unfused.back());
        for (const auto& same :
             {identical(get(first), expected), identical(get(second), get(unfused[middle])),
              identical(get(in_scope.back()), expected),
              identical(get(stacked.view({0, size.height, size.width, size.height})), expected)}) {
            if (!same) RC_FAIL(same.message());
        }
    };
    // On a GPU each case compiles about a dozen kernels.
    check_property(std::get<1>(GetParam()), device().is_cuda() ? 10 : 100, property);
}

/// The planner's counts, summed over one or several evals.
struct PlanCounts {
    Device device;
    std::size_t steps = 0;
    std::size_t bytes_moved = 0;
    std::size_t instructions = 0;
    std::size_t bytes_held = 0;

    void add(const Expr& value) {
        const Explanation plan = explain(value, {device, true});
        steps += plan.kernels + plan.primitives;
        bytes_moved += plan.bytes_moved;
        // A GPU's source declares each instruction's value once, however many rows it unrolls.
        const std::regex declaration(device.is_cuda() ? "(auto|>) v[0-9]+[ ;]" : " v[0-9]+ = ");
        instructions +=
            std::distance(std::sregex_iterator(plan.text.begin(), plan.text.end(), declaration), {});
        bytes_held += plan.temporary_bytes + value.size().area() * size_of(value.type());
    }
};

TEST(RandomPlans, FusingNeverMultipliesWorkMemoryOrCode) {
    check_property(1, 1000, [] {
        const int channels = *rc::gen::element(1, 3, 10);
        std::vector<Expr> fused;
        for (const int count : {1, channels, channels})
            fused.emplace_back(Mat({90, 7}, {*rc::gen::elementOf(all_depths), count}));
        std::vector<Expr> stored = fused;
        // For wide pixels that source has a value again under each join, so it does not show the planner's
        // count.
        PlanCounts apart{channels < 10 && *rc::gen::arbitrary<bool>() ? Device::cuda() : Device::cpu()};
        const auto genes = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<Genes>());
        for (const Genes& step : *rc::gen::container<std::vector<Genes>>(*rc::gen::inRange(2, 40), genes)) {
            fused.push_back(extend(fused, step, channels));
            apart.add(extend(stored, step, channels));
            stored.emplace_back(Mat(fused.back().size(), fused.back().type()));
        }
        PlanCounts together{apart.device};
        together.add(fused.back());
        RC_ASSERT(together.steps <= apart.steps);
        RC_ASSERT(together.bytes_held <= apart.bytes_held);
        // A cheap value that two kernels need is computed by both.
        RC_ASSERT(together.bytes_moved <= 2 * apart.bytes_moved);
        RC_ASSERT(together.instructions <= 2 * apart.instructions);
    });
}

INSTANTIATE_TEST_SUITE_P(, RandomExpressions, testing::Combine(backends(), testing::Range(1, 13)),
                         [](const auto& test) {
                             return backend_name(std::get<0>(test.param)) + "_seed" +
                                    std::to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace pixfuse::test
