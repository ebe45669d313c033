#include <cstdio>

#include "bench.hpp"
#include "nvidia.hpp"

// What the cv::cuda adapter costs beside the native API, where OpenCV is installed.
#ifdef PIXFUSE_BENCH_OPENCV
#include <opencv2/imgproc.hpp>
#include <pixfuse/opencv.hpp>

namespace pixfuse::bench {
namespace {

namespace cuda = pixfuse::opencv;
using cuda::GpuMat;

struct GpuImages {
    GpuMat a;
    GpuMat b;
    GpuMat mask;
    std::vector<GpuMat> out = std::vector<GpuMat>(3);
};

using Chain = void (*)(GpuImages&, const cuda::Stream&);

void motion(GpuImages& s, const cuda::Stream& stream) {
    GpuMat difference;
    GpuMat moving;
    cuda::absdiff(s.a, s.b, difference, stream);
    cuda::threshold(difference, moving, 25, 255, cv::THRESH_BINARY, stream);
    cuda::bitwise_and(moving, s.mask, s.out[0], cv::noArray(), stream);
    cuda::countNonZero(s.out[0], s.out[1], stream);
}

void preprocess(GpuImages& s, const cuda::Stream& stream) {
    GpuMat x;
    s.a.convertTo(x, CV_32F, 1 / 255.0, stream);
    cuda::subtract(x, cv::Scalar(0.485, 0.456, 0.406), x, cv::noArray(), -1, stream);
    cuda::divide(x, cv::Scalar(0.229, 0.224, 0.225), x, 1, -1, stream);
    cuda::split(x, s.out, stream);
}

void psnr(GpuImages& s, const cuda::Stream& stream) {
    GpuMat first;
    GpuMat second;
    s.a.convertTo(first, CV_32F, stream);
    s.b.convertTo(second, CV_32F, stream);
    cuda::absdiff(first, second, first, stream);
    cuda::multiply(first, first, first, 1, -1, stream);
    cuda::calcSum(first, s.out[0], cv::noArray(), stream);
}

void edges(GpuImages& s, const cuda::Stream& stream) {
    GpuMat x;
    cuda::magnitude(s.a, s.b, x, stream);
    cuda::add(x, 1, x, cv::noArray(), -1, stream);
    cuda::log(x, x, stream);
    x.convertTo(s.out[0], CV_8U, 40, stream);
}

/// What the driver alone takes, for an empty kernel that is launched as pixfuse launches its own.
double bare_launch_microseconds(int calls) {
    const cuda::Stream owner;
    const Stream stream = owner.native();
    use_context_of(stream);
    void* module = nullptr;
    void* kernel = nullptr;
    call_nvidia(driver(), "cuModuleLoadData", &module,
                ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry empty() { ret; }");
    call_nvidia(driver(), "cuModuleGetFunction", &kernel, module, "empty");
    int major = 0;
    constexpr int attribute_major = 75;
    call_nvidia(driver(), "cuDeviceGetAttribute", &major, attribute_major, stream.device().index());
    constexpr std::int64_t dependent_launch = 6;
    const std::array<std::int64_t, 9> attribute{dependent_launch, 1};
    const struct {
        std::array<unsigned, 7> grid_block_and_shared_bytes;
        void* stream;
        const void* attributes;
        unsigned attribute_count;
    } config{{4, 1, 1, 256, 1, 1, 0}, stream.native_handle(), &attribute, major >= 9 ? 1U : 0U};
    const auto launch =
        reinterpret_cast<int (*)(const void*, void*, void**, void**)>(dlsym(driver(), "cuLaunchKernelEx"));
    return microseconds_per_call(calls, stream, [&](int) {
        if (launch(&config, kernel, nullptr, nullptr) != 0) throw std::runtime_error("a bare launch failed");
    });
}

void time_small_calls(const cuda::Stream& stream) {
    constexpr int calls = 500;
    constexpr int in_graph = 20;
    const Stream native = stream.native();
    const Size size{128, 128};
    const GpuMat a(eval(noise(size, 1, 1, 1, 250), native));
    const GpuMat b(eval(noise(size, 1, 2, 1, 250), native));
    GpuMat sum;
    const auto eager = [&](int /*index*/) { cuda::add(a, b, sum, cv::noArray(), -1, stream); };
    eager(0);
    const cuda::Graph graph = cuda::Graph::capture(stream, [&] {
        for (int i = 0; i < in_graph; ++i) eager(i);
    });
    const std::array mats{a.native(), b.native(), sum.native()};
    std::printf("\nadd_u8c1 at 128x128, us a call\n");
    if (native.device().is_cuda())
        std::printf("%-24s %9.2f\n", "a bare launch", bare_launch_microseconds(calls));
    std::printf("%-24s %9.2f\n", "native", microseconds_per_call(calls, native, [&](int) {
                    eval({{mats[2], mats[0] + mats[1]}}, native);
                }));
    std::printf("%-24s %9.2f\n", "adapter", microseconds_per_call(calls, native, eager));
    std::printf(
        "%-24s %9.2f\n", "in a replay of 20",
        microseconds_per_call(calls / in_graph, native, [&](int) { graph.replay(stream); }) / in_graph);
}

/// Two additions, through an image that is kept, that each turn's first call allocates, or that it is made
/// with.
void time_temporaries(Size size, const cuda::Stream& stream) {
    const int calls = size.area() < 1 << 20 ? 500 : 100;
    const Stream native = stream.native();
    const GpuMat a(eval(noise(size, 1, 1, 1, 250), native));
    GpuMat kept;
    GpuMat sum;
    const auto add_twice = [&](GpuMat& between) {
        cuda::add(a, a, between, cv::noArray(), -1, stream);
        cuda::add(between, a, sum, cv::noArray(), -1, stream);
    };
    const auto time = [&](const IndexedCall& turn) { return microseconds_per_call(calls, native, turn); };
    const double through_kept = time([&](int) { add_twice(kept); });
    const double through_local = time([&](int) {
        GpuMat local;
        add_twice(local);
    });
    const double through_sized = time([&](int) {
        GpuMat local(a.size(), a.type());
        add_twice(local);
    });
    std::printf("%-24s %9.2f %9.2f %9.2f\n", (to_string(size) + (stream ? "" : ", no stream")).c_str(),
                through_kept, through_local, through_sized);
}

void time_chain(const Case& which, Chain chain, Size size, const cuda::Stream& stream) {
    const Stream native = stream.native();
    std::vector<Buffers> sets = make_sets(which, size, native);
    std::vector<GpuImages> images;
    images.reserve(sets.size());
    for (const Buffers& s : sets) images.push_back({GpuMat(s.a), GpuMat(s.b), GpuMat(s.mask)});
    const auto in_scope = [&](int i) {
        const cuda::FusedScope fused(stream);
        chain(images[i % images.size()], stream);
    };
    const auto calls = static_cast<int>(std::max<std::size_t>(sets.size(), 40));
    for (int i = 0; i < calls; ++i) in_scope(i);
    const std::uint64_t before = counters().launches;
    in_scope(0);
    const std::uint64_t launches = counters().launches - before;
    if (fetch(norm_diff(images[0].out[0].native(), sets[0].out[0]), native)[0] != 0)
        throw std::runtime_error(which.name + " gives another result in a scope");
    const double fused = microseconds_per_call(calls, native, in_scope);
    const double direct =
        microseconds_per_call(calls, native, [&](int i) { which.call(sets[i % sets.size()], native); });
    std::printf("%-24s %8d %9.1f %9.1f %7.2f\n", which.name.c_str(), static_cast<int>(launches), fused,
                direct, fused / direct);
}

}  // namespace

void compare_adapter(Size size) {
    const cuda::Stream stream;
    time_small_calls(stream);
    std::printf("\n%-24s %9s %9s %9s\n", "Two adds, us, through", "kept", "local", "sized");
    for (const cuda::Stream& on : {stream, cuda::Stream::Null()}) {
        for (const Size extent : {Size{128, 128}, size}) time_temporaries(extent, on);
    }
    std::printf("\n%-24s %8s %9s %9s %7s\n", ("FusedScope, " + to_string(size)).c_str(), "launches", "us",
                "native", "/native");
    const std::array<std::pair<std::string_view, Chain>, 4> chains{{{"chain_motion", motion},
                                                                    {"chain_preprocess", preprocess},
                                                                    {"chain_psnr", psnr},
                                                                    {"chain_edges", edges}}};
    for (const Case& which : cases()) {
        for (const auto& [name, chain] : chains) {
            if (which.name.starts_with(name)) time_chain(which, chain, size, stream);
        }
    }
}

}  // namespace pixfuse::bench
#else
void pixfuse::bench::compare_adapter(Size /*size*/) {
    std::printf("\nThe adapter is not timed, as this program was built without OpenCV.\n");
}
#endif
