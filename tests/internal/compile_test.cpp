#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/jit/compiler.hpp"
#include "runtime/plan.hpp"
#include "support/backend_test.hpp"
#include "support/catalogue.hpp"

// NVRTC compiles a sample of kernels that covers every node and type. No GPU is needed.
namespace pixfuse::test {
namespace {

using Sample = std::vector<Expr>;  ///< The outputs of one eval.

Mat image(Depth depth, int channels = 1) {
    return {{16, 16}, {depth, channels}};
}

/// Several operations to a kernel, since starting the compiler costs more than any one of them.
void add_catalogue(Depth depth, std::vector<Sample>& samples) {
    const Mat a = image(depth);
    const Mat b = image(depth);
    Sample& all = samples.emplace_back();
    for (const Operation& operation : catalogue()) {
        const bool only_converts =
            operation.kind == Operation::approximate && depth != Depth::f32 && depth != Depth::f64;
        if (operation.accepts(depth) && !only_converts) all.push_back(operation.build(a, b, {}));
    }
    for (const Depth other : all_depths)
        all.insert(all.end(), {convert(a, other), select(a > b, image(other), 1)});
}

void add_channels_and_reductions(Depth depth, int channels, std::vector<Sample>& samples) {
    const Mat x = image(depth, channels);
    const Mat mask = image(Depth::u8);
    samples.push_back(
        {merge({channel_max(x), channel(x, 1, channels - 2), channel_min(x)}) ^ image(depth), x | Scalar(1)});
    samples.push_back({pad(flip(x, Flip::both), {1, 1, 1, 1}),
                       pad(lookup(mask, Mat({256, 1}, x.type())), {2, 0, 2, 0}, Border::wrap)});
    const Extrema extrema = min_max(x, mask);
    samples.push_back({sum(x), abs_sum(x, mask), sqr_sum(x), count_non_zero(x), extrema.min,
                       extrema.max_location, mean_stddev(x).stddev});
    samples.push_back({mean_stddev(x, mask).stddev, norm_diff(x, 1, Norm::inf), convert(log(mask), depth)});
}

/// The kinds take turns over the depths.
void add_stencils(Depth depth, std::vector<Sample>& samples) {
    const int turn = static_cast<int>(depth);
    const Mat x = image(depth, turn == 3 || turn == 6 ? 9 : 1 + turn % 3);
    const Size size = turn % 2 == 0 ? Size{8, 8} : Size{20, 20};
    const Expr resized = flip(
        resize(resize(x, {12, 12}, Interpolation::nearest) + 1, size, static_cast<Interpolation>(turn % 3)),
        Flip::both);
    const Expr blurred = box_blur(x - 1, {3, 2}, {.border = static_cast<Border>(turn % 5)});
    samples.push_back({turn % 4 == 1 ? sum(blurred) : blurred, resized});
    if (turn == 0)
        samples.push_back({sum(box_blur(image(depth, 8), {3, 3})), log(channel(image(depth, 8), 1))});
}

std::vector<Sample> samples_for(Depth depth) {
    std::vector<Sample> samples;
    add_catalogue(depth, samples);
    add_channels_and_reductions(depth, 3, samples);
    add_channels_and_reductions(depth, 20, samples);
    add_stencils(depth, samples);
    return samples;
}

/// Each template, with values that differ from depth to depth.
std::vector<cuda::PrimitiveKernel> primitives_for(Depth depth) {
    using Kernel = cuda::PrimitiveKernel;
    const int code = static_cast<int>(depth);
    const int bytes = static_cast<int>(size_of(depth));
    const int odd = code % 2;
    const int element = static_cast<int>(depth == Depth::f16 ? Depth::f32 : depth);
    const int real = static_cast<int>(odd != 0 ? Depth::f32 : Depth::f64);
    const int sum = is_float(depth) || odd != 0 ? static_cast<int>(Depth::f64) : Kernel::wrapping;
    return {{Kernel::transpose, {bytes, 1 + code, odd != 0 ? bytes : std::max(bytes, 4)}},
            {Kernel::histogram, {odd, code / 2 % 2, code / 4}},
            {Kernel::reduce_to_row, {element, code, code % 5, odd}},
            {Kernel::reduce_to_column,
             {element, real, (code + 2) % 5, code % 5, code % 5 == 0 ? 1 : 16 / bytes, odd != 0 ? 32 : 256}},
            {Kernel::integral_bands, {element, sum, code / 2 % 2}},
            {Kernel::integral_scan, {sum}},
            {Kernel::integral, {element, sum, sum == Kernel::wrapping ? sum : real, code / 2 % 2, odd}},
            {Kernel::correlate, {real, 1 + code, code / 2 % 2}}};
}

detail::Plan plan_for(const Sample& sample) {
    std::vector<const ir::Node*> roots;
    for (const Expr& output : sample) roots.push_back(&ir::node_of(output));
    ir::Graph graph;
    graph.read(roots, true);
    return detail::make_plan(graph.structure());
}

class Nvrtc : public testing::TestWithParam<std::tuple<int, Depth>> {
    void SetUp() override {
        // It names the folder of the NVRTC that must be tested.
        if (const char* folder = std::getenv("PIXFUSE_TEST_NVRTC")) {
            ASSERT_THAT(compiler().location, testing::StartsWith(folder)) << compiler().problem;
        }
        if (!compiler().problem.empty()) GTEST_SKIP() << compiler().problem;
    }

protected:
    static const cuda::Compiler& compiler() {
        static const cuda::Compiler instance({13, 12});
        return instance;
    }

    static int architecture() {
        return std::get<0>(GetParam()) > 0 ? std::get<0>(GetParam()) : compiler().architectures.back();
    }

    static void expect_cubin(const cuda::KernelSource& source) {
        EXPECT_THAT(compiler().compile(source, architecture()), testing::StartsWith("\177ELF"))
            << source.code;
    }
};

TEST_P(Nvrtc, CompilesEveryNode) {
    int turn = architecture();
    for (const Sample& sample : samples_for(std::get<1>(GetParam()))) {
        for (const detail::Step& step : plan_for(sample).steps) {
            const cuda::KernelShape shape(step.program);
            const bool shifted = !shape.by_elements && !shape.streamed.empty() && ++turn % 2 == 0;
            expect_cubin(cuda::generate(step.program, shape, shifted, !shape.reduces && turn % 3 == 0));
        }
    }
}

// Splats of computed scalars are where NVRTC 12.1 is frail.
TEST_P(Nvrtc, CompilesAComparisonWithAFractionForEachChannel) {
    const detail::Plan plan = plan_for({image(std::get<1>(GetParam()), 3) < Scalar{10, -20.5, 300}});
    const ir::Program& program = plan.steps.front().program;
    expect_cubin(cuda::generate(program, cuda::KernelShape(program), false, false));
}

TEST_P(Nvrtc, CompilesEveryPrimitive) {
    for (const cuda::PrimitiveKernel& kernel : primitives_for(std::get<1>(GetParam())))
        expect_cubin(kernel.source());
}

INSTANTIATE_TEST_SUITE_P(, Nvrtc, testing::Combine(testing::Values(75, 90, 0), testing::ValuesIn(all_depths)),
                         [](const auto& test) {
                             const int architecture = std::get<0>(test.param);
                             return (architecture > 0 ? "sm_" + std::to_string(architecture) : "newest") +
                                    "_" + to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace pixfuse::test
