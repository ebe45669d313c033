#pragma once

#include <functional>
#include <ostream>
#include <pixfuse/pixfuse.hpp>
#include <string>
#include <vector>

// docs/performance.md gives the method.
namespace pixfuse::bench {

/// One set of buffers. Inputs are random; outputs start empty, and are reused from call to call.
struct Buffers {
    Mat a;
    Mat b;
    Mat c;
    Mat mask;
    Mat table;
    std::array<Mat, 3> out;
    std::array<Mat, 2> maps;  ///< A case that needs them makes them in its first call.
};

struct Case {
    enum Layout {
        whole,
        offset_views,  ///< a, b and the output start 3, 5 and 7 pixels into wider images.
        host_inputs,   ///< Pageable.
        host_output,
        host_all,
    };

    enum Picture { of_noise, scene, edges_of_scene, mask_of_scene };

    std::string name;
    Type type;  ///< Of the inputs.
    double bytes_per_pixel;
    std::function<void(Buffers&, const Stream&)> call;
    Layout layout = whole;
    Picture picture = of_noise;
    /// How far a result may be from the CPU back end's, and how much of it may be further. Without a
    /// tolerance integers are equal, and floats within 1e-5 of the largest.
    double tolerance = 0;
    double share_that_may_differ = 0;

    Case within(double distance, double but_for_share = 0) && {
        tolerance = distance;
        share_that_may_differ = but_for_share;
        return std::move(*this);
    }

    /// Whether it counts in the mean: transforms, convolutions, transfers, chains and image processing do
    /// not.
    bool is_single_operation() const {
        return layout < host_inputs && !name.starts_with("dft_") && !name.starts_with("convolve_") &&
               !name.starts_with("chain_") && !name.starts_with("imgproc_");
    }
};

#define ONE_OUTPUT(...) [](Buffers& s, const Stream& stream) { eval({{s.out[0], __VA_ARGS__}}, stream); }

const std::vector<Case>& cases();
/// Those of filters, geometry, and chains of filters.
std::vector<Case> imaging_cases();
/// Those of colour, histograms, edges, shapes and objects.
std::vector<Case> analysis_cases();
/// Those of batches and planar channels.
std::vector<Case> batch_cases();
/// Those of backgrounds, flow, stereo and features.
std::vector<Case> motion_cases();
/// Shaded discs and boxes, with a little noise, or what Canny or a threshold makes of them.
Expr rendered(Case::Picture picture, Size size, int channels);

// What the imaging cases and their peers share.
Matrix uneven_kernel();
Matrix ellipse_5();
Matrix turn_of(Size size);
Matrix tilt();

/// Random bytes from `low` to `high`, on the host.
const Mat& noise(Size size, int channels, unsigned seed, int low, int high);

struct Measurement {
    double microseconds;
    std::uint64_t launches;
    double beside_microseconds = 0;  ///< Of NPP on a GPU, or of OpenCV on a CPU; 0 where it did not run.
};

/// Makes the call with the given number.
using IndexedCall = std::function<void(int)>;

/// Copying a `model` is quicker than uploading the noise again.
Buffers make_buffers(const Case& which, Size size, const Stream& stream, const Buffers* model = nullptr);
/// Enough sets that no cache holds them, each after one call.
std::vector<Buffers> make_sets(const Case& which, Size size, const Stream& stream);

/// Checks the case's result against the CPU back end's, then times it. Throws if they differ.
Measurement measure(const Case& which, Size size, const Stream& stream);

/// The time of one of calls `first` to `first + calls`.
double time_run(int first, int calls, const Stream& stream, const IndexedCall& call);
/// The median time of one of `calls` calls in a row, with one wait at the end, over seven runs.
double microseconds_per_call(int calls, const Stream& stream, const IndexedCall& call);

/// The version of OpenCV, or nothing if the benchmark was built without it. The two below are then empty.
std::string set_up_cpu_opencv(int threads);
/// The case in OpenCV, on the same memory. Throws if its result is not the one in the last set.
IndexedCall cpu_opencv_case(const Case& which, const std::vector<Buffers>& sets);
IndexedCall cpu_opencv_gemm(const Mat& a, const Mat& b, const Mat& product);

/// The case in NPP, on the same memory. Empty if NPP is missing or lacks it. Throws if its result differs.
IndexedCall npp_case(const Case& which, const std::vector<Buffers>& sets, const Stream& stream);

/// A frame to RGB, resized to `inner`, padded below and right to a square, and normalised into three planes.
struct NetworkInput {
    Size inner;
    int side;
    static constexpr std::array<float, 3> mean{124, 116, 104};
    static constexpr std::array<float, 3> deviation{58, 57, 59};
    static constexpr int grey = 114;
};
using NetworkCall = std::function<void(const Mat& bgr, const Mat& planes)>;
/// The same steps in NPP. Empty if that is missing.
NetworkCall npp_network_input(const NetworkInput& how, const Stream& stream);

/// In bytes per microsecond.
struct Bandwidth {
    double device;  ///< Read and written by a large copy.
    double pinned;  ///< Of a large upload.
};

Bandwidth measure_bandwidth(Device device);

/// Prints gemm beside bare cuBLAS or OpenCV, and the two methods of convolution beside each other.
void compare_gemm(const Stream& stream);
void compare_convolutions(Size size, const Stream& stream);
/// The best peer's, or 0.
using RecordedTime = std::function<double(const Case&, Size)>;
void compare_adapter(Size size, const RecordedTime& recorded);
void compare_network_input(const Stream& stream);

/// Prints how long each single operation takes when it is first called in this process.
void time_first_calls(const Stream& stream);

/// Times every element-wise operation and reduction that `wanted` accepts, in many types and layouts. It
/// lists those above 1.5 times their limit, and writes them all to `csv`.
void sweep(const std::function<bool(const std::string&)>& wanted, double bandwidth, const Stream& stream,
           std::ostream& csv);

/// Times the filters, resizes and warps that `wanted` accepts, in many types and at many arguments. It lists
/// the steps of an argument that cost several times more, and writes all times to `csv`.
void sweep_imaging(const std::function<bool(const std::string&)>& wanted, Size size, const Stream& stream,
                   std::ostream& csv);

inline constexpr double launch_microseconds = 2;

}  // namespace pixfuse::bench
