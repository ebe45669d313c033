#include "bench.hpp"

// The cases as NPP's functions, where NPP is installed.
#ifdef PIXFUSE_BENCH_NPP
#include <npp.h>

#include <cmath>
#include <map>

#include "nvidia.hpp"

namespace pixfuse::bench {
namespace {

/// Null if NPP is missing.
void* npp_symbol(const char* name) {
    for (const char* part : {"ial", "icc", "idei", "if", "ig", "im", "ist", "itc"}) {
        const std::string file = std::string("libnpp") + part + ".so." + std::to_string(NPP_VER_MAJOR);
        void* library = dlopen(file.c_str(), RTLD_NOW);
        if (void* symbol = library != nullptr ? dlsym(library, name) : nullptr) return symbol;
    }
    return nullptr;
}

bool has_npp(const Stream& stream) {
    return stream.device().is_cuda() && npp_symbol("nppiAdd_8u_C1RSfs_Ctx") != nullptr;
}

NppStreamContext context_of(const Stream& stream) {
    use_context_of(stream);
    const auto attribute = [&](cudaDeviceAttr which) {
        int value = 0;
        call_nvidia(driver(), "cuDeviceGetAttribute", &value, static_cast<int>(which),
                    stream.device().index());
        return value;
    };
    return {static_cast<cudaStream_t>(stream.native_handle()),
            stream.device().index(),
            attribute(cudaDevAttrMultiProcessorCount),
            attribute(cudaDevAttrMaxThreadsPerMultiProcessor),
            attribute(cudaDevAttrMaxThreadsPerBlock),
            static_cast<std::size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlock)),
            attribute(cudaDevAttrComputeCapabilityMajor),
            attribute(cudaDevAttrComputeCapabilityMinor),
            cudaStreamNonBlocking};
}

/// A Mat's pixels as whichever pointer is wanted.
struct Pixels {
    void* data;

    template <class T>
    operator T*() const {
        return static_cast<T*>(data);
    }
};

NppiSize size_of(const Mat& mat) {
    return {mat.width(), mat.height()};
}

NppiRect whole(const Mat& mat) {
    return {0, 0, mat.width(), mat.height()};
}

template <class T>
std::array<T*, 3> pointers(const Mat& a, const Mat& b, const Mat& c) {
    return {a.row<T>(0), b.row<T>(0), c.row<T>(0)};
}

#define NPP(name, ...)                                                                            \
    {                                                                                             \
        static const auto function =                                                              \
            reinterpret_cast<decltype(&nppi##name##_Ctx)>(npp_symbol("nppi" #name "_Ctx"));       \
        if (function(__VA_ARGS__, context) < 0) throw std::runtime_error("nppi" #name " failed"); \
    }
#define AT(mat)      \
    Pixels {         \
        (mat).data() \
    }
#define STEP(mat) static_cast<int>((mat).step())
#define IMAGE(mat) AT(mat), STEP(mat)
#define CALL(...) \
    [](const Buffers& s, [[maybe_unused]] const Helpers& h, const NppStreamContext& context) NPP(__VA_ARGS__)
#define BINARY(name, ...) \
    CALL(name, IMAGE(s.b), IMAGE(s.a), IMAGE(s.out[0]), size_of(s.a) __VA_OPT__(, ) __VA_ARGS__)
#define UNARY(name, ...) CALL(name, IMAGE(s.a), IMAGE(s.out[0]), size_of(s.a) __VA_OPT__(, ) __VA_ARGS__)
#define BORDERED(name, ...)                                       \
    CALL(name, IMAGE(s.a), size_of(s.a), {0, 0}, IMAGE(s.out[0]), \
         size_of(s.out[0]) __VA_OPT__(, ) __VA_ARGS__, NPP_BORDER_REPLICATE)
#define RESIZE(how)                                                                               \
    CALL(Resize_8u_C3R, IMAGE(s.a), size_of(s.a), whole(s.a), IMAGE(s.out[0]), size_of(s.out[0]), \
         whole(s.out[0]), how)
#define WARP(name, matrix)                                                                     \
    CALL(name, AT(s.a), size_of(s.a), STEP(s.a), whole(s.a), IMAGE(s.out[0]), whole(s.out[0]), \
         reinterpret_cast<const double(*)[3]>((matrix).values().data()), NPPI_INTER_LINEAR)

/// What NPP needs on the device.
struct Helpers {
    const float* gaussian(int taps) const { return gaussians.at(taps).row<float>(0); }

    Mat scratch;
    std::map<int, Mat> gaussians;  ///< By their count of taps.
    Mat turned_kernel;             ///< NPP convolves.
    Mat ellipse;
};

struct Peer {
    void (*call)(const Buffers&, const Helpers&, const NppStreamContext&);
    bool comparable = true;  ///< Whether its first output has our layout, weights and sampling.
    bool only_shrinks = false;
};

constexpr std::array<Npp8u, 3> subtrahend{10, 20, 30};

// clang-format off
const std::map<std::string, Peer>& peers() {
    static const std::map<std::string, Peer> all{
        {"add_u8c1", {BINARY(Add_8u_C1RSfs, 0)}},
        {"add_u8c3", {BINARY(Add_8u_C3RSfs, 0)}},
        {"add_u8c3_roi", {BINARY(Add_8u_C3RSfs, 0)}},
        {"add_f32c1", {BINARY(Add_32f_C1R)}},
        {"subtract_scalar_u8c3", {CALL(SubC_8u_C3RSfs, IMAGE(s.a), subtrahend.data(), IMAGE(s.out[0]), size_of(s.a), 0)}},
        {"multiply_u8c3", {BINARY(MulScale_8u_C3R)}},
        {"divide_f32c1", {BINARY(Div_32f_C1R)}},
        {"absdiff_u8c3", {BINARY(AbsDiff_8u_C3R)}},
        {"bitwise_and_u8c3", {BINARY(And_8u_C3R)}},
        {"lshift_u16c1", {CALL(LShiftC_16u_C1R, IMAGE(s.a), 2, IMAGE(s.out[0]), size_of(s.a))}},
        {"compare_f32c1", {BINARY(Compare_32f_C1R, NPP_CMP_LESS)}},
        {"threshold_u8c1", {CALL(CompareC_8u_C1R, IMAGE(s.a), 100, IMAGE(s.out[0]), size_of(s.a), NPP_CMP_GREATER)}},
        {"lut_u8c3", {UNARY(LUTPalette_8u_C3R, pointers<const Npp8u>(s.table, s.table, s.table).data(), 8)}},
        {"convert_u8c3_f32", {UNARY(Scale_8u32f_C3R, 0, 1)}},
        {"log_f32c1", {UNARY(Ln_32f_C1R)}},
        {"split_u8c3", {CALL(Copy_8u_C3P3R, IMAGE(s.a), pointers<Npp8u>(s.out[0], s.out[1], s.out[2]).data(), STEP(s.out[0]), size_of(s.a))}},
        {"merge_u8c3", {CALL(Copy_8u_P3C3R, pointers<const Npp8u>(s.a, s.b, s.c).data(), STEP(s.a), IMAGE(s.out[0]), size_of(s.a))}},
        {"flip_x_u8c3", {UNARY(Mirror_8u_C3R, NPP_VERTICAL_AXIS)}},
        {"transpose_u8c1", {UNARY(Transpose_8u_C1R)}},
        {"transpose_f32c1", {UNARY(Transpose_32f_C1R)}},
        {"sum_u8c3", {CALL(Sum_8u_C3R, IMAGE(s.a), size_of(s.a), AT(h.scratch), AT(s.out[0]))}},
        {"sum_f32c1", {CALL(Sum_32f_C1R, IMAGE(s.a), size_of(s.a), AT(h.scratch), AT(s.out[0]))}},
        {"norm_l2_diff_u8c1", {CALL(NormDiff_L2_8u_C1R, IMAGE(s.a), IMAGE(s.b), size_of(s.a), AT(s.out[0]), AT(h.scratch))}},
        {"mean_stddev_u8c1", {CALL(Mean_StdDev_8u_C1R, IMAGE(s.a), size_of(s.a), AT(h.scratch), AT(s.out[0]), s.out[0].row<double>(0) + 1)}},
        {"min_max_loc_f32c1", {CALL(MinMaxIndx_32f_C1R, IMAGE(s.a), size_of(s.a), AT(s.out[0]), s.out[0].row<float>(0) + 1, AT(s.out[1]), s.out[1].row<NppiPoint>(0) + 1, AT(h.scratch)), false}},
        {"count_non_zero_u8c1", {CALL(CountInRange_8u_C1R, IMAGE(s.a), size_of(s.a), AT(s.out[0]), 1, 255, AT(h.scratch)), false}},
        {"integral_u8c1", {UNARY(Integral_8u32s_C1R, 0)}},
        {"convolve_5x5_f32c1", {CALL(Filter_32f_C1R, IMAGE(s.a), IMAGE(s.out[0]), size_of(s.out[0]), AT(h.turned_kernel), {5, 5}, {0, 0}), false}},
        {"imgproc_grey_u8c3", {UNARY(ColorToGray_8u_C3C1R, std::array{0.114F, 0.587F, 0.299F}.data())}},
        {"imgproc_gaussian_f32c1", {BORDERED(FilterGaussAdvancedBorder_32f_C1R, 11, h.gaussian(11))}},
        {"imgproc_gaussian_u8c3", {BORDERED(FilterGaussAdvancedBorder_8u_C3R, 5, h.gaussian(5))}},
        {"imgproc_gaussian_31_u8c3", {BORDERED(FilterGaussAdvancedBorder_8u_C3R, 31, h.gaussian(31))}},
        {"imgproc_gaussian_3_u8c1", {BORDERED(FilterGaussAdvancedBorder_8u_C1R, 3, h.gaussian(3))}},
        {"imgproc_box_21_u8c1", {BORDERED(FilterBoxBorder_8u_C1R, {21, 21}, {10, 10})}},
        {"imgproc_laplacian_3_u8c1", {BORDERED(FilterLaplaceBorder_8u_C1R, NPP_MASK_SIZE_3_X_3), false}},
        {"imgproc_linear_5_u8c1", {BORDERED(FilterBorder32f_8u_C1R, AT(h.turned_kernel), {5, 5}, {2, 2})}},
        {"imgproc_erode_3_u8c1", {BORDERED(Erode3x3Border_8u_C1R)}},
        {"imgproc_dilate_15_u8c1", {BORDERED(FilterMaxBorder_8u_C1R, {15, 15}, {7, 7})}},
        {"imgproc_open_disc_5_u8c1", {BORDERED(MorphOpenBorder_8u_C1R, AT(h.ellipse), {5, 5}, {2, 2}, AT(h.scratch))}},
        {"imgproc_median_3_u8c1", {BORDERED(FilterMedianBorder_8u_C1R, {3, 3}, {1, 1}, AT(h.scratch))}},
        {"imgproc_median_5_u8c1", {BORDERED(FilterMedianBorder_8u_C1R, {5, 5}, {2, 2}, AT(h.scratch))}},
        {"imgproc_median_11_u8c1", {BORDERED(FilterMedianBorder_8u_C1R, {11, 11}, {5, 5}, AT(h.scratch))}},
        {"imgproc_bilateral_5_u8c3", {BORDERED(FilterBilateralGaussBorder_8u_C3R, 2, 1, 900, 9), false}},
        {"imgproc_bilateral_9_u8c3", {BORDERED(FilterBilateralGaussBorder_8u_C3R, 4, 1, 900, 9), false}},
        {"imgproc_pyr_down_u8c3", {BORDERED(FilterGaussPyramidLayerDownBorder_8u_C3R, 2, 5, h.gaussian(5)), false}},
        {"imgproc_resize_u8c3", {RESIZE(NPPI_INTER_LINEAR), false}},
        {"imgproc_resize_two_thirds_u8c3", {RESIZE(NPPI_INTER_LINEAR), false}},
        {"imgproc_resize_double_u8c3", {RESIZE(NPPI_INTER_LINEAR), false}},
        {"imgproc_resize_cubic_u8c3", {RESIZE(NPPI_INTER_CUBIC), false}},
        {"imgproc_resize_area_u8c3", {RESIZE(NPPI_INTER_SUPER), false}},
        {"imgproc_resize_area_224_u8c3", {RESIZE(NPPI_INTER_SUPER), false, true}},
        {"imgproc_warp_affine_u8c3", {WARP(WarpAffine_8u_C3R, turn_of(s.a.size())), false}},
        {"imgproc_warp_perspective_u8c3", {WARP(WarpPerspective_8u_C3R, tilt()), false}},
        {"imgproc_remap_u8c3", {CALL(Remap_8u_C3R, AT(s.a), size_of(s.a), STEP(s.a), whole(s.a), IMAGE(s.maps[0]), IMAGE(s.maps[1]), IMAGE(s.out[0]), size_of(s.a), NPPI_INTER_LINEAR), false}},
    };
    return all;
}
// clang-format on

Helpers make_helpers(const Stream& stream) {
    const auto uploaded = [&](const Matrix& matrix, Depth depth) {
        const Mat host(matrix.size(), Depth::f64);
        std::ranges::copy(matrix.values(), host.row<double>(0));
        return eval(convert(host, depth), stream);
    };
    Helpers helpers{eval(fill({1 << 26, 1}, Depth::u8, 0), stream),
                    {},
                    eval(flip(uploaded(uneven_kernel(), Depth::f32), Flip::both), stream),
                    uploaded(ellipse_5(), Depth::u8)};
    for (const auto& [taps, sigma] : std::map<int, double>{{3, 0.6}, {5, 1}, {11, 1.5}, {31, 6.2}}) {
        const Expr bell = exp(sqr((coordinates({taps, 1}).x - taps / 2) / sigma) * -0.5);
        helpers.gaussians[taps] = eval(bell / sum(bell), stream);
    }
    return helpers;
}

/// NPP's filters have only one border.
Mat without_edges(const Mat& image) {
    constexpr int edge = 16;
    if (std::min(image.width(), image.height()) <= 2 * edge) return image;
    return image.view({edge, edge, image.width() - 2 * edge, image.height() - 2 * edge});
}

}  // namespace

IndexedCall npp_case(const Case& which, const std::vector<Buffers>& sets, const Stream& stream) {
    const auto found = peers().find(which.name);
    if (found == peers().end() || !has_npp(stream)) return {};
    if (found->second.only_shrinks && sets[0].out[0].height() >= sets[0].a.height()) return {};
    IndexedCall call = [&sets, helpers = make_helpers(stream), call = found->second.call,
                        context = context_of(stream)](int i) {
        call(sets[i % sets.size()], helpers, context);
    };
    const Mat output = without_edges(sets[0].out[0]);
    const Mat ours = eval(output, stream);
    copy(fill(output.size(), output.type(), 0), output, stream);
    call(0);
    const double tolerance = output.depth() == Depth::u8 ? 2 : 1e-3 * fetch(norm(ours, Norm::inf), stream)[0];
    if (found->second.comparable && fetch(norm_diff(ours, output, Norm::inf), stream)[0] > tolerance)
        throw std::runtime_error("NPP gives another result for " + which.name);
    return call;
}

// It resizes first, straight into the padded image, which is the least work.
NetworkCall npp_network_input(const NetworkInput& how, const Stream& stream) {
    if (!has_npp(stream)) return {};
    const auto image = [&](Depth depth) {
        return Mat({how.side, how.side}, {depth, 3}, Memory::device, stream.device());
    };
    return [how, bytes = image(Depth::u8), floats = image(Depth::f32), context = context_of(stream)](
               const Mat& bgr, const Mat& planes) {
        const Mat inner = bytes.view({0, 0, how.inner.width, how.inner.height});
        constexpr std::array<Npp8u, 3> grey{NetworkInput::grey, NetworkInput::grey, NetworkInput::grey};
        constexpr std::array order{2, 1, 0};
        const std::array rows{planes.row<float>(0), planes.row<float>(how.side),
                              planes.row<float>(2 * how.side)};
        NPP(Set_8u_C3R, grey.data(), IMAGE(bytes), size_of(bytes))
        NPP(Resize_8u_C3R, IMAGE(bgr), size_of(bgr), whole(bgr), IMAGE(inner), size_of(inner), whole(inner),
            NPPI_INTER_LINEAR)
        NPP(SwapChannels_8u_C3IR, IMAGE(inner), size_of(inner), order.data())
        NPP(Convert_8u32f_C3R, IMAGE(bytes), IMAGE(floats), size_of(bytes))
        NPP(SubC_32f_C3IR, NetworkInput::mean.data(), IMAGE(floats), size_of(floats))
        NPP(DivC_32f_C3IR, NetworkInput::deviation.data(), IMAGE(floats), size_of(floats))
        NPP(Copy_32f_C3P3R, IMAGE(floats), rows.data(), STEP(planes), size_of(floats))
    };
}

}  // namespace pixfuse::bench
#else
namespace pixfuse::bench {

IndexedCall npp_case(const Case& /*which*/, const std::vector<Buffers>& /*sets*/, const Stream& /*stream*/) {
    return {};
}

NetworkCall npp_network_input(const NetworkInput& /*how*/, const Stream& /*stream*/) {
    return {};
}

}  // namespace pixfuse::bench
#endif
