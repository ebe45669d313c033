#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Matrix products, Fourier transforms and convolution. Two channels are a complex number. The order of
// their sums differs between devices, and so may the last bits of their results.
namespace pixfuse {

/// alpha * a * b + beta * c, as matrices of one type: 32F or 64F, with one or two channels. To transpose an
/// operand, pass transpose(a): no copy is made. `c` may be absent, and is not read if beta is 0.
/// On a GPU it needs cuBLAS, and computes in the full depth, never in TF32.
/// @unfused
PIXFUSE_API Expr gemm(const Expr& a, const Expr& b, double alpha = 1, const Expr& c = {}, double beta = 1);

struct DftOptions {
    bool by_rows = false;  ///< One transform for each row, not one of the whole image.
    bool scaled = false;   ///< Divides by the number of elements in a transform.
};

// The transforms take 32F or 64F of any size, in n log n time, and never change their input. Forward
// transforms use exp(-i ...). On a GPU they need cuFFT.

/// The full, two-channel spectrum of a real or complex image.
/// @unfused
PIXFUSE_API Expr dft(const Expr& x, DftOptions options = {});
/// The inverse of dft(). A round trip needs `scaled` once.
/// @unfused
PIXFUSE_API Expr inverse_dft(const Expr& spectrum, DftOptions options = {});

/// Columns 0 to width / 2 of a real image's spectrum. The rest mirror them.
/// @unfused
PIXFUSE_API Expr real_dft(const Expr& x, DftOptions options = {});
/// The real image of `width` columns, from its half or full spectrum. If that is no real image's spectrum,
/// the result may differ between devices.
/// @unfused
PIXFUSE_API Expr inverse_real_dft(const Expr& spectrum, int width, DftOptions options = {});

/// Which part of a convolution is kept. The image counts as 0 outside itself.
enum class ConvolutionExtent : std::uint8_t {
    valid,  ///< Where the kernel lies inside the image: smaller by the kernel's size less 1.
    same,   ///< The image's size: the middle of `full`, starting (kernel - 1) / 2 in.
    full,   ///< Where the two touch: larger by the kernel's size less 1.
};

enum class ConvolutionMethod : std::uint8_t {
    /// The faster one for the sizes: fft for large kernels. A NaN or an infinity
    /// reaches only the outputs whose window holds it, but an image with one takes the direct method's time.
    automatic,
    direct,  ///< Its error does not grow with the kernel.
    fft,     ///< Its error scales with the largest values anywhere, and one NaN spoils the whole result.
};

/// Convolves each channel with a one-channel kernel. Operands may have any depth; the result is 64F if either
/// is 32S or 64F, and otherwise 32F. An empty image gives an empty result.
/// @unfused
PIXFUSE_API Expr convolve(const Expr& image, const Expr& kernel,
                          ConvolutionExtent extent = ConvolutionExtent::same,
                          ConvolutionMethod method = ConvolutionMethod::automatic);
/// As convolve(), but the kernel is not turned by half a turn.
/// @unfused
PIXFUSE_API Expr correlate(const Expr& image, const Expr& kernel,
                           ConvolutionExtent extent = ConvolutionExtent::same,
                           ConvolutionMethod method = ConvolutionMethod::automatic);

}  // namespace pixfuse
