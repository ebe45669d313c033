#include <set>

#include "cuda/codegen/primitive_kernel.hpp"
#include "cuda/device/primitives/analysis_arguments.hpp"
#include "cuda/device/primitives/motion_arguments.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/primitives/source.hpp"
#include "cuda/stand_in.hpp"
#include "internal/ptx.hpp"
#include "planner/plan.hpp"
#include "support/backend_test.hpp"
#include "support/catalogue.hpp"
#include "support/every_operation.hpp"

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
    const Expr resized = flip(resize(resize(x, {12, 12}, Interpolation::nearest) + 1, size,
                                     static_cast<Interpolation>(turn % 5), turn > 5),
                              Flip::both);
    const Expr blurred = box_blur(x - 1, {3, 2}, {.border = static_cast<Border>(turn % 5)});
    samples.push_back({turn % 4 == 1 ? sum(blurred) : blurred, resized});
    if (turn == 0)
        samples.push_back({sum(box_blur(image(depth, 8), {3, 3})), log(channel(image(depth, 8), 1))});
}

void add_windows_and_samples(Depth depth, std::vector<Sample>& samples) {
    const int turn = static_cast<int>(depth);
    const Mat x = image(depth, turn == 1 || turn == 4 ? 9 : 1 + turn % 3);
    const int radius = turn % 2 == 0 ? 1 : 3;
    samples.push_back({median_blur(x, 2 * radius + 1), erode(x, Matrix::disc(4 - radius)),
                       linear_filter(x, Matrix::disc(radius)),
                       bilateral_filter(image(depth), 2 * radius, 9, 2),
                       rotate(x, 10, {static_cast<Interpolation>(turn % 5)})});
    if (turn % 3 == 0) {
        samples.push_back({erode(x, Matrix::disc(20)), gaussian_blur(x, {71, 65}, 11)});
        samples.push_back({bilateral_filter(image(depth, 3), 7 + 2 * turn, 9, 2)});
    }
    // Tiers, also under a resize; and warps side by side.
    const Expr opened = morphology(image(depth, 1 + turn % 3), Morphology::open, Matrix::ones({3, 7}));
    samples.push_back({turn % 4 == 0
                           ? resize(neighbour(opened, 1, -1), {8, 8}, static_cast<Interpolation>(turn / 4))
                       : turn % 4 == 1 ? gaussian_blur(image(depth, 3), {31, 3}, 4)
                                       : demosaic(convert(channel(opened, 0), Depth::u16), Bayer::rggb)});
}

std::vector<Sample> samples_for(Depth depth) {
    std::vector<Sample> samples;
    add_catalogue(depth, samples);
    add_channels_and_reductions(depth, 3, samples);
    add_channels_and_reductions(depth, 20, samples);
    add_stencils(depth, samples);
    add_windows_and_samples(depth, samples);
    return samples;
}

/// Each template, with values that differ from depth to depth.
std::vector<cuda::PrimitiveKernel> primitives_for(Depth depth) {
    using Kernel = cuda::PrimitiveKernel;
    const int code = static_cast<int>(depth);
    // Primitives only write this depth.
    if (depth == Depth::bf16) return {{Kernel::reduce_to_row, {static_cast<int>(Depth::f32), code, 1, 0}}};
    const int bytes = static_cast<int>(size_of(depth));
    const int odd = code % 2;
    const int element = static_cast<int>(depth == Depth::f16 ? Depth::f32 : depth);
    const int real = static_cast<int>(odd != 0 ? Depth::f32 : Depth::f64);
    const int sum = is_float(depth) || odd != 0 ? static_cast<int>(Depth::f64) : Kernel::wrapping;
    std::vector<Kernel> kernels{
        {Kernel::transpose, {bytes, 1 + code, odd != 0 ? bytes : std::max(bytes, 4)}},
        {Kernel::histogram, {code % 4, code / 4, code / 2 % 2}},
        {Kernel::reduce_to_row, {element, code, code % 5, odd}},
        {Kernel::reduce_to_column,
         {element, real, (code + 2) % 5, code % 5, code % 5 == 0 ? 1 : 16 / bytes, odd != 0 ? 32 : 256}},
        {Kernel::integral_bands, {element, sum, code / 2 % 2}},
        {Kernel::integral_scan, {sum}},
        {Kernel::integral,
         {element, sum, sum == Kernel::wrapping ? sum : real, code / 2 % 2, odd, code % 3 / 2}},
        {Kernel::correlate, {real, 1 + code, code / 2 % 2, code > 2, code % 3 == 0}}};
    // Of the templates that have passes, each depth takes another.
    constexpr std::array tables{0, cuda::few_counts, cuda::many_counts};
    kernels.push_back({Kernel::count_indices, {std::min(bytes, 4), tables[code % 3]}});
    kernels.push_back({Kernel::label, {code % 5, 1 - code / 5}});
    if (depth == Depth::u8 || depth == Depth::f16 || depth == Depth::s32 || depth == Depth::f64)
        kernels.push_back({Kernel::select_ranks, {bytes}});
    if (code < 3) {
        kernels.push_back(
            {odd != 0 ? Kernel::median_of_levels : Kernel::wide_median, {std::array{15, 71, 255}[code]}});
        kernels.push_back({Kernel::rank_tiles, {2 << code}});
        kernels.push_back({Kernel::walk_bins, {2 << code}});
    }
    if (code < 4) kernels.push_back({Kernel::wide_box, {code, code < 2 ? code : real, 1 + code}});
    kernels.push_back({code % 3 == 0 ? Kernel::wide_filter : Kernel::guarded_wide_filter,
                       {code, code == 4 || code == 6 ? static_cast<int>(Depth::f64) : real, code,
                        ir::SumRing::most_bytes}});
    if (code >= 4 && code < 8)
        kernels.push_back({Kernel::median_by_network, {1 << (code - 4), code == 7 ? 5 : 7}});
    if (code == 0) kernels.insert(kernels.end(), {{Kernel::scan_rows, {}}, {Kernel::tile_tables, {}}});
    if (code < 3) kernels.push_back({Kernel::list_strongest, {code}});
    if (code < 4) kernels.push_back({code < 2 ? Kernel::list_pixels : Kernel::measure_labels, {odd}});
    kernels.push_back({code < 5 ? Kernel::trace_segments : Kernel::hysteresis, {code % 5}});
    if (code == 4) kernels.insert(kernels.end(), {{Kernel::clear, {}}, {Kernel::vote_centres, {}}});
    if (code > 4) kernels.push_back({Kernel::vote_radii, {tables[code % 3]}});
    if (code < 5) kernels.push_back({Kernel::vote_lines, {std::min(code, 1), (1 << code) / 4}});
    kernels.push_back({Kernel::match_polynomials, {code < 4 ? code - 3 : 4 * (code - 4)}});
    if (depth == Depth::u8 || depth == Depth::f32)
        kernels.insert(kernels.end(), {{Kernel::shrink_frames, {code}}, {Kernel::track_pixels, {code}}});
    const int frames = static_cast<int>(odd != 0 ? Depth::f32 : Depth::u8);
    if (code < 4) {
        const Expr frame = sqrt(flip(Mat({2, 2}, {Depth::f32, 1 + code}, Memory::host), Flip::both));
        const Expr model = mog2(convert(frame, static_cast<Depth>(frames)), 0.5).model;
        ir::Dag dag;
        dag.read(std::array{&ir::node_of(model)}, true);
        const cuda::PreparedSource source(detail::make_plan(dag.structure(), {}).steps.back().source);
        kernels.push_back({Kernel::learn_mixture, {code / 2, std::min(1 + code, 3)}, false, source.code()});
    }
    if (code >= 6) kernels.push_back({Kernel::track_windows, {frames, 1 + 2 * odd, 2 - odd, odd}});
    if (code < 2) kernels.push_back({Kernel::relax_flow, {2 + odd}});
    if (code < 2) kernels.push_back({odd != 0 ? Kernel::pack_columns : Kernel::describe_keypoints, {}});
    if (code < 4) kernels.push_back({code < 2 ? Kernel::list_corners : Kernel::choose_keypoints, {odd}});
    if (code >= 4) kernels.push_back({Kernel::match_rows, {code - 4}});
    if (code >= 6) kernels.push_back({odd != 0 ? Kernel::match_unique_blocks : Kernel::match_blocks, {odd}});
    if (depth == Depth::u8 || depth == Depth::u16) {
        const int per_lane = depth == Depth::u8 ? 3 : 16;
        kernels.push_back({Kernel::match_paths, {code, per_lane, 4 * bytes}});
        kernels.push_back({Kernel::choose_disparities, {code, per_lane, 4 * bytes}});
    }
    // Half of them in their form for batches, and with another depth the other half.
    for (std::size_t i = odd; i < kernels.size(); i += 2) kernels[i].takes_items = true;
    return kernels;
}

bool is_narrow(Depth depth) {
    return depth != Depth::s32 && depth != Depth::f64;
}

/// Adds what `build` gives to the sample, unless the operation refuses its operands or has a wide result.
void add_if_narrow(Sample& sample, const std::function<Expr()>& build) {
    try {
        if (const Expr value = build(); is_narrow(value.depth())) sample.push_back(value);
    } catch (const ArgumentError&) {
    }
}

/// The operations on a narrow depth that have no reason to use 64F for each pixel.
std::vector<Sample> narrow_samples(Depth depth) {
    const std::set<std::string> exempt{
        // CUDA's sine and cosine hold a few 64F instructions for angles of more than 100000 radians.
        "polar_x", "polar_y", "polar_to_cart", "sin", "cos",
        // These resize, take sums, or need the precision.
        "resize", "resize_by", "from_nv12", "to_nv12", "from_yuv_planes", "fill", "rect_stddev",
        "match_template", "letterbox",
        // These use it for a table or a list, not for pixels.
        "hough_lines", "hough_segments", "hough_circles", "equalize", "clahe", "otsu_level"};
    const Mat a = image(depth);
    const Mat b = image(depth);
    const Mat mask = image(Depth::u8);
    Sample all;
    for (const Operation& operation : catalogue()) {
        if (exempt.contains(operation.name)) continue;
        add_if_narrow(all,
                      [&] { return operation.build(a, b, depth == Depth::u8 ? Depth::f32 : Depth::u8); });
        if (operation.arity == 2 && operation.kind != Operation::approximate)
            add_if_narrow(all, [&] { return operation.build(a, 0.1, {}); });
    }
    const std::map<int, Mat> by_channels{{1, a}, {2, image(depth, 2)}, {3, image(depth, 3)}};
    for (const Usage& call : every_operation()) {
        const auto same_name = [&](const Operation& operation) { return operation.name == call.name; };
        if (exempt.contains(call.name) || std::ranges::any_of(catalogue(), same_name)) continue;
        const Mat& x = by_channels.at(call.type.channels);
        add_if_narrow(all, [&] { return call.build(x, x, mask); });
    }
    for (const Color color : {Color::grey, Color::ycrcb, Color::hsv_full}) {
        add_if_narrow(all, [&] {
            return convert_color(convert_color(by_channels.at(3), Color::bgr, color), color, Color::rgb);
        });
    }
    const Mat many_channels = image(depth, 20);
    return {
        all,
        {normalize_range(a, 0, 255, Depth::u8), normalize(many_channels, Norm::inf), a > min_max(b).max / 3}};
}

detail::Plan plan_for(const Sample& sample) {
    std::vector<const ir::Node*> roots;
    for (const Expr& output : sample) roots.push_back(&ir::node_of(output));
    ir::Dag dag;
    dag.read(roots, true);
    return detail::make_plan(dag.structure(), {});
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

    static std::string ptx_of(const cuda::KernelSource& source) {
        constexpr int newer_than_nvrtc = 9990;
        return compiler().compile(source, newer_than_nvrtc);
    }

    /// The 64F instructions that the kernel runs for each pixel, which is to say in a loop.
    static std::vector<std::string> slow_instructions(const cuda::KernelSource& source) {
        return looped_instructions(ptx_of(source), ".f64");
    }

    static std::vector<std::string> slow_instructions(const Sample& sample) {
        std::vector<std::string> found;
        for (const detail::Step& step : plan_for(sample).steps) {
            if (step.is_primitive()) continue;
            cuda::KernelShape shape(step.program);
            shape.unroll = 1;  // More copies of the same code would only take time.
            const auto source = cuda::generate(step.program, shape, false);
            if (const auto slow = slow_instructions(source); !slow.empty())
                found.push_back(source.name + ": " + testing::PrintToString(slow));
        }
        return found;
    }
};

TEST_P(Nvrtc, CompilesEveryNode) {
    int turn = architecture();
    for (const Sample& sample : samples_for(std::get<1>(GetParam()))) {
        for (const detail::Step& step : plan_for(sample).steps) {
            if (step.is_primitive()) continue;
            const cuda::KernelShape shape(step.program);
            const bool shifted = !shape.by_elements && !shape.streamed.empty() && ++turn % 2 == 0;
            const auto batching = static_cast<cuda::Batching>(turn % (shape.reduces ? 2 : 3));
            expect_cubin(cuda::generate(step.program, shape, shifted, batching));
        }
    }
}

TEST_P(Nvrtc, CompilesTheirStandIns) {
    if (compiler().version < 12040) GTEST_SKIP() << "it has no stand-ins";
    for (const Sample& sample : samples_for(std::get<1>(GetParam()))) {
        for (const detail::Step& step : plan_for(sample).steps) {
            if (step.is_primitive() || !cuda::suits_a_stand_in(step.program, cuda::KernelShape(step.program)))
                continue;
            std::vector<Type> temporaries;
            for (const ir::Program& tier : cuda::without_tiers(step.program, temporaries))
                expect_cubin(cuda::generate(tier, cuda::KernelShape(tier, cuda::Build::quick), false));
        }
    }
}

// Splats of computed scalars are where NVRTC 12.1 is frail.
TEST_P(Nvrtc, CompilesAComparisonWithAFractionForEachChannel) {
    const detail::Plan plan = plan_for({image(std::get<1>(GetParam()), 3) < Scalar{10, -20.5, 300}});
    const ir::Program& program = plan.steps.front().program;
    expect_cubin(cuda::generate(program, cuda::KernelShape(program), false));
}

// Their rows are the longest vectors of any kernel.
TEST_P(Nvrtc, CompilesTheWidestFrames) {
    if (std::get<1>(GetParam()) != Depth::f64) GTEST_SKIP() << "the widest depth serves for all";
    const Mat x = image(Depth::f64, 4);
    const Size widest{ir::Frame::max_side, 1};
    for (const Expr& value :
         {erode(x, Matrix::ones({ir::Frame::max_rectangle_side, 1})), box_blur(x, widest),
          gaussian_blur(x, widest, 4), linear_filter(x, Matrix::ones(widest)), neighbour(x, 15, 0)}) {
        for (const detail::Step& step : plan_for({value}).steps) {
            if (step.is_primitive()) continue;
            expect_cubin(cuda::generate(step.program, cuda::KernelShape(step.program), false));
        }
    }
}

TEST_P(Nvrtc, CompilesEveryPrimitive) {
    for (const cuda::PrimitiveKernel& kernel : primitives_for(std::get<1>(GetParam())))
        expect_cubin(kernel.source());
}

// Most GPUs have a 32nd of their 32F rate for 64F, or less.
TEST_P(Nvrtc, OnlyWideDepthsWorkIn64FForEachPixel) {
    if (std::get<0>(GetParam()) != 0) GTEST_SKIP() << "one architecture's PTX serves for all";
    const Depth depth = std::get<1>(GetParam());
    if (depth == Depth::s8 || depth == Depth::s16) GTEST_SKIP() << "the unsigned depths serve for these";
    if (!is_narrow(depth)) {
        // This shows that the check can fail.
        EXPECT_THAT(slow_instructions(Sample{convert(image(depth), Depth::u8, 0.3)}),
                    testing::Contains(testing::HasSubstr("fma.rn.f64")));
        return;
    }
    for (const Sample& sample : narrow_samples(depth))
        EXPECT_THAT(slow_instructions(sample), testing::IsEmpty());
    // A thread has few pixels, so it must not work out the scale for itself either.
    for (const Expr& value : {normalize(image(depth), Norm::l2), normalize_range(image(depth), 0, 1)}) {
        const ir::Program last = plan_for({value}).steps.back().program;
        EXPECT_THAT(ptx_of(cuda::generate(last, cuda::KernelShape(last), false)),
                    testing::Not(testing::ContainsRegex("\\w\\.f64")));
    }
    if (depth != Depth::f32) return;
    const cuda::PrimitiveKernel largest{cuda::PrimitiveKernel::correlate,
                                        {static_cast<int>(depth), 7, true, true, true}};
    EXPECT_THAT(slow_instructions(largest.source()), testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, Nvrtc, testing::Combine(testing::Values(75, 90, 0), testing::ValuesIn(all_depths)),
                         [](const auto& test) {
                             const int architecture = std::get<0>(test.param);
                             return (architecture > 0 ? "sm_" + std::to_string(architecture) : "newest") +
                                    "_" + to_string(std::get<1>(test.param));
                         });

}  // namespace
}  // namespace pixfuse::test
