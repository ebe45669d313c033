#pragma once

#include <pixfuse/opencv/detail/entry.hpp>

// Matrix products, spectra and convolution. On a GPU, gemm needs cuBLAS, and transforms need cuFFT.
namespace pixfuse::opencv {

/// alpha * src1 * src2 + beta * src3, as matrices. src3 may be absent.
inline void gemm(cv::InputArray src1, cv::InputArray src2, double alpha, cv::InputArray src3, double beta,
                 cv::OutputArray dst, int flags = 0, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::gemm, src1, src2, alpha, src3, beta, flags);
}

/// The complex product, times scale. Spectra have two channels; packed ones are refused. The flags have no
/// effect.
inline void mulAndScaleSpectrums(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, int /*flags*/,
                                 float scale, bool conjB = false, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::multiply_spectra, src1, src2, scale, conjB);
}
/// As mulAndScaleSpectrums(), without a scale.
inline void mulSpectrums(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, int /*flags*/,
                         bool conjB = false, const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::multiply_spectra, src1, src2, 1, conjB);
}

/// `dft_size` is the signal's. A real source gives the half spectrum unless DFT_COMPLEX_OUTPUT is set. The
/// source is never changed, and a GpuMat `dst` is made continuous.
inline void dft(cv::InputArray src, cv::OutputArray dst, cv::Size dft_size, int flags = 0,
                const Stream& stream = Stream::Null()) {
    detail::apply(stream, dst, rules::dft, src, dft_size, flags);
}

/// A transform of one size.
class DFT : public detail::Stateful<rules::DFT> {
public:
    using Stateful::Stateful;

    /// The transform of the image.
    virtual void compute(cv::InputArray image, cv::OutputArray result, Stream& stream = Stream::Null()) {
        detail::apply(stream, result, rules::compute_dft, state(), image);
    }
};

/// As dft(), which is as fast. The flags must have DFT_COMPLEX_INPUT for a complex source.
inline cv::Ptr<DFT> createDFT(cv::Size dft_size, int flags) {
    return detail::create<DFT>(rules::make_dft, dft_size, flags);
}

/// Convolves or correlates images.
class Convolution : public detail::Stateful<rules::Convolution> {
public:
    using Stateful::Stateful;

    /// The result is smaller than the image by the template's size less 1. It is the valid part of the
    /// correlation, or without `ccorr` the top left of the full convolution.
    virtual void convolve(cv::InputArray image, cv::InputArray templ, cv::OutputArray result,
                          bool ccorr = false, Stream& stream = Stream::Null()) {
        detail::apply(stream, result, rules::convolve, state(), image, templ, ccorr);
    }
};

/// There are no tiles, so the block size has no effect.
inline cv::Ptr<Convolution> createConvolution(cv::Size /*user_block_size*/ = {}) {
    return detail::create<Convolution>(rules::make_convolution);
}

}  // namespace pixfuse::opencv
