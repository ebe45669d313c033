#include <cstdio>

#include "bench.hpp"
#include "nvidia.hpp"

namespace pixfuse::bench {
namespace {

Mat random_matrix(Size size, unsigned seed, const Stream& stream) {
    return eval(convert(noise(size, 1, seed, 1, 250), Depth::f32), stream);
}

/// The cuBLAS that pixfuse has loaded, if any.
void* loaded_cublas() {
    void* library = dlopen("libcublas.so.13", RTLD_NOW | RTLD_NOLOAD);
    return library != nullptr ? library : dlopen("libcublas.so.12", RTLD_NOW | RTLD_NOLOAD);
}

double bare_cublas_microseconds(const Mat& a, const Mat& b, const Mat& product, int calls,
                                const Stream& stream) {
    use_context_of(stream);
    void* library = loaded_cublas();
    void* handle = nullptr;
    call_nvidia(library, "cublasCreate_v2", &handle);
    call_nvidia(library, "cublasSetStream_v2", handle, stream.native_handle());
    const float one = 1;
    const float zero = 0;
    const int n = a.width();
    const double time = microseconds_per_call(calls, stream, [&](int) {
        call_nvidia(library, "cublasSgemm_v2", handle, 0, 0, n, n, n, &one, b.data(), n, a.data(), n, &zero,
                    product.data(), n);
    });
    call_nvidia(library, "cublasDestroy_v2", handle);
    return time;
}

}  // namespace

void compare_gemm(const Stream& stream) {
    const bool on_gpu = stream.device().is_cuda();
    std::printf("\n%-24s %9s %9s\n", "gemm, 32F, square", "us", on_gpu ? "cuBLAS" : "OpenCV");
    for (const int n : {128, 1024, on_gpu ? 4096 : 2048}) {
        const Mat a = random_matrix({n, n}, 1, stream);
        const Mat b = random_matrix({n, n}, 2, stream);
        const Mat ours = eval(gemm(a, b), stream);
        const int calls = n <= 128 ? 500 : on_gpu ? 40 : 2;
        std::printf("%-24d %9.1f", n, microseconds_per_call(calls, stream, [&](int) {
                        eval({{ours, gemm(a, b)}}, stream);
                    }));
        if (on_gpu) {
            const Mat theirs = eval(fill(a.size(), a.type(), 0), stream);
            std::printf(" %9.1f", bare_cublas_microseconds(a, b, theirs, calls, stream));
            if (fetch(norm_diff(ours, theirs) / norm(theirs), stream)[0] > 1e-6)
                throw std::runtime_error("gemm gives a wrong result");
        } else if (const IndexedCall theirs = cpu_opencv_gemm(a, b, ours)) {
            std::printf(" %9.1f", microseconds_per_call(calls, stream, theirs));
        }
        std::printf("\n");
    }
}

void compare_convolutions(Size size, const Stream& stream) {
    std::printf("\n%-24s %9s %9s\n", "convolve, 32F, same", "direct", "fft");
    const Mat image = random_matrix(size, 1, stream);
    Mat result;
    for (const int side : {9, 15, 21, 27, 33, 45}) {
        const Mat kernel = random_matrix({side, side}, 2, stream);
        std::printf("%-24s", to_string(kernel.size()).c_str());
        for (const ConvolutionMethod method : {ConvolutionMethod::direct, ConvolutionMethod::fft}) {
            const auto call = [&](int) {
                eval({{result, convolve(image, kernel, ConvolutionExtent::same, method)}}, stream);
            };
            std::printf(" %9.1f", microseconds_per_call(stream.device().is_cuda() ? 10 : 1, stream, call));
        }
        std::printf("\n");
    }
}

}  // namespace pixfuse::bench
