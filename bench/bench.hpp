#pragma once

#include <functional>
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
};

struct Case {
    enum Layout {
        whole,
        offset_views,  ///< a, b and the output start 3, 5 and 7 pixels into wider images.
        host_inputs,   ///< Pageable.
        host_output,
        host_all,
    };

    std::string name;
    Type type;  ///< Of the inputs.
    int bytes_per_pixel;
    std::function<void(Buffers&, const Stream&)> call;
    Layout layout = whole;

    /// Whether it counts in the mean: transforms, convolutions, transfers and chains do not.
    bool is_single_operation() const {
        return layout < host_inputs && !name.starts_with("dft_") && !name.starts_with("convolve_") &&
               !name.starts_with("chain_");
    }
};

const std::vector<Case>& cases();

/// Random bytes from `low` to `high`, on the host.
const Mat& noise(Size size, int channels, unsigned seed, int low, int high);

struct Measurement {
    double microseconds;
    std::uint64_t launches;
    double cpu_opencv_microseconds = 0;  ///< 0 where it did not run.
};

/// The processor's clock counts all the threads of this process, and not the time that others take.
enum class Clock { wall, processor };

/// Makes the call with the given number.
using IndexedCall = std::function<void(int)>;

/// Checks the case's result against the CPU back end's, then times it. Throws if they differ.
Measurement measure(const Case& which, Size size, const Stream& stream, Clock clock);

/// The median time of one of `calls` calls in a row, with one wait at the end, over seven runs.
double microseconds_per_call(int calls, const Stream& stream, const IndexedCall& call);

/// The version of OpenCV, or nothing if the benchmark was built without it. The two below are then empty.
std::string set_up_cpu_opencv(int threads);
/// The case in OpenCV, on the same memory. Throws if its result is not the one in the last set.
IndexedCall cpu_opencv_case(const Case& which, const std::vector<Buffers>& sets);
IndexedCall cpu_opencv_gemm(const Mat& a, const Mat& b, const Mat& product);

/// In bytes per microsecond.
struct Bandwidth {
    double device;  ///< Read and written by a large copy.
    double pinned;  ///< Of a large upload.
};

Bandwidth measure_bandwidth(Device device);

/// Prints gemm beside bare cuBLAS or OpenCV, and the two methods of convolution beside each other.
void compare_gemm(const Stream& stream);
void compare_convolutions(Size size, const Stream& stream);

}  // namespace pixfuse::bench
