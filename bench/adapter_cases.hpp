#pragma once

#include <pixfuse/opencv.hpp>

#include "bench.hpp"

namespace pixfuse::bench {

/// A case's Buffers, as a program for cv::cuda has them.
struct GpuImages {
    GpuImages(const Buffers& buffers, Case::Layout layout);

    opencv::GpuMat a;
    opencv::GpuMat b;
    opencv::GpuMat mask;
    std::array<opencv::GpuMat, 3> planes;  ///< a, b and a third.
    std::vector<opencv::GpuMat> out = std::vector<opencv::GpuMat>(3);
    std::array<cv::Mat, 3> on_host;  ///< In place of a, b and the output, where the case has those there.
    cv::Ptr<opencv::LookUpTable> table;
    cv::Ptr<opencv::DFT> transform;
    cv::Ptr<opencv::Convolution> convolution = opencv::createConvolution();
};

using AdapterCall = void (*)(GpuImages&, opencv::Stream&);

/// The arithmetic cases in cv::cuda's spelling. Null for any other.
AdapterCall adapter_case(std::string_view name);

}  // namespace pixfuse::bench
