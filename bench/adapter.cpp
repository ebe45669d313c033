#include <cstdio>

#include "bench.hpp"
#include "nvidia.hpp"

// What the cv::cuda adapter costs beside the native API, where OpenCV is installed.
#ifdef PIXFUSE_BENCH_OPENCV
#include "adapter_cases.hpp"

namespace pixfuse::bench {
namespace {

namespace cuda = pixfuse::opencv;
using cuda::GpuMat;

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

std::vector<GpuImages> images_of(const Case& which, const std::vector<Buffers>& sets) {
    std::vector<GpuImages> images;
    images.reserve(sets.size());
    for (const Buffers& set : sets) images.emplace_back(set, which.layout);
    return images;
}

/// Where the adapter's first result has the native one's shape, it must have its values. But a convolution
/// has another part of the full one.
void check_result(const Case& which, const GpuImages& images, const Buffers& set, const Stream& stream) {
    const Mat result = (images.out[0].empty() ? GpuMat(images.on_host[2]) : images.out[0]).native();
    if (which.name.starts_with("convolve_") || result.size() != set.out[0].size() ||
        result.type() != set.out[0].type())
        return;
    if (fetch(norm_diff(result, set.out[0]) / norm(result), stream)[0] > 1e-5)
        throw std::runtime_error(which.name + " gives another result through the adapter");
}

void time_small_cases(const RecordedTime& recorded, cuda::Stream& stream) {
    const Size size{128, 128};
    const Stream native = stream.native();
    std::printf("\n%-32s %9s %9s %8s\n", "The adapter at 128x128", "us", "peer", "speed-up");
    for (const Case& which : cases()) {
        const AdapterCall call = adapter_case(which.name);
        if (call == nullptr) continue;
        const std::vector<Buffers> sets = make_sets(which, size, native);
        native.synchronize();
        std::vector<GpuImages> images = images_of(which, sets);
        for (GpuImages& each : images) call(each, stream);
        native.synchronize();
        check_result(which, images[0], sets[0], native);
        const double time =
            microseconds_per_call(500, native, [&](int i) { call(images[i % images.size()], stream); });
        std::printf("%-32s %9.2f", which.name.c_str(), time);
        if (const double peer = recorded(which, size); peer > 0)
            std::printf(" %9.1f %8.2f", peer, peer / time);
        std::printf("\n");
    }
}

void time_chain(const Case& which, AdapterCall chain, Size size, cuda::Stream& stream) {
    const Stream native = stream.native();
    std::vector<Buffers> sets = make_sets(which, size, native);
    std::vector<GpuImages> images = images_of(which, sets);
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

void compare_adapter(Size size, const RecordedTime& recorded) {
    cuda::Stream stream;
    time_small_cases(recorded, stream);
    time_small_calls(stream);
    std::printf("\n%-24s %9s %9s %9s\n", "Two adds, us, through", "kept", "local", "sized");
    for (const cuda::Stream& on : {stream, cuda::Stream::Null()}) {
        for (const Size extent : {Size{128, 128}, size}) time_temporaries(extent, on);
    }
    std::printf("\n%-24s %8s %9s %9s %7s\n", ("FusedScope, " + to_string(size)).c_str(), "launches", "us",
                "native", "/native");
    for (const Case& which : cases()) {
        const AdapterCall chain = adapter_case(which.name);
        if (chain != nullptr && which.name.starts_with("chain_")) time_chain(which, chain, size, stream);
    }
}

}  // namespace pixfuse::bench
#else
void pixfuse::bench::compare_adapter(Size /*size*/, const RecordedTime& /*recorded*/) {
    std::printf("\nThe adapter is not timed, as this program was built without OpenCV.\n");
}
#endif
