#pragma once

#include <pixfuse/opencv/gpu_mat.hpp>

// Matrix products, spectra and convolution. On a GPU, gemm needs cuBLAS, and transforms need cuFFT.
namespace pixfuse::opencv {

inline void gemm(cv::InputArray src1, cv::InputArray src2, double alpha, cv::InputArray src3, double beta,
                 cv::OutputArray dst, int flags = 0, const Stream& stream = Stream::Null()) {
    detail::run(stream, dst, [&] {
        return rules::gemm(detail::image(src1), detail::image(src2), alpha, detail::image(src3), beta, flags);
    });
}

/// Spectra have two channels; packed ones are refused.
inline void mulAndScaleSpectrums(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, int /*flags*/,
                                 float scale, bool conjB = false, const Stream& stream = Stream::Null()) {
    const auto rule = [](cv::InputArray x, cv::InputArray y, float factor, bool conjugate) {
        return rules::multiply_spectra(detail::image(x), detail::image(y), factor, conjugate);
    };
    detail::run_pure(stream, dst, rule, src1, src2, scale, conjB);
}
inline void mulSpectrums(cv::InputArray src1, cv::InputArray src2, cv::OutputArray dst, int flags,
                         bool conjB = false, const Stream& stream = Stream::Null()) {
    opencv::mulAndScaleSpectrums(src1, src2, dst, flags, 1, conjB, stream);
}

/// `dft_size` is the signal's. A real source gives the half spectrum unless DFT_COMPLEX_OUTPUT is set. The
/// source is never changed, and a GpuMat `dst` is made continuous.
inline void dft(cv::InputArray src, cv::OutputArray dst, cv::Size dft_size, int flags = 0,
                const Stream& stream = Stream::Null()) {
    detail::run(stream, dst,
                [&] { return rules::dft(detail::image(src), detail::size_of(dft_size), flags, false); });
}

class DFT : public cv::Algorithm {
public:
    virtual void compute(cv::InputArray image, cv::OutputArray result, Stream& stream = Stream::Null()) = 0;
};

/// As dft(), which is as fast. The flags must have DFT_COMPLEX_INPUT for a complex source.
inline cv::Ptr<DFT> createDFT(cv::Size dft_size, int flags) {
    struct Transform final : DFT {
        Transform(Size signal, int options) : size(signal), flags(options) {}

        void compute(cv::InputArray image, cv::OutputArray result, Stream& stream) override {
            detail::run(stream, result, [&] { return rules::dft(detail::image(image), size, flags, true); });
        }

        Size size;
        int flags;
    };
    return cv::makePtr<Transform>(detail::size_of(dft_size), flags);
}

class Convolution : public cv::Algorithm {
public:
    /// The result is smaller than the image by the template's size less 1. It is the valid part of the
    /// correlation, or without `ccorr` the top left of the full convolution.
    virtual void convolve(cv::InputArray image, cv::InputArray templ, cv::OutputArray result,
                          bool ccorr = false, Stream& stream = Stream::Null()) = 0;
};

/// There are no tiles, so the block size has no effect.
inline cv::Ptr<Convolution> createConvolution(cv::Size /*user_block_size*/ = {}) {
    struct Filter final : Convolution {
        void convolve(cv::InputArray image, cv::InputArray templ, cv::OutputArray result, bool ccorr,
                      Stream& stream) override {
            detail::run(stream, result,
                        [&] { return rules::convolve(detail::image(image), detail::image(templ), ccorr); });
        }
    };
    return cv::makePtr<Filter>();
}

}  // namespace pixfuse::opencv
