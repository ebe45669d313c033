#pragma once

// cv::cuda's names, on any build of OpenCV: replace cv::cuda by pixfuse::opencv. docs/porting.md lists what
// differs.
//
// Rounding is that of docs/numerics.md. Any input or output may be a host or a device array, and they may
// overlap. A call without a stream blocks. One with a stream only queues its work, unless it returns a value
// or an argument is in pageable host memory. Errors are cv::Exception.
#include <pixfuse/opencv/algebra.hpp>
#include <pixfuse/opencv/arithmetic.hpp>
#include <pixfuse/opencv/background.hpp>
#include <pixfuse/opencv/buffers.hpp>
#include <pixfuse/opencv/detectors.hpp>
#include <pixfuse/opencv/device_info.hpp>
#include <pixfuse/opencv/filters.hpp>
#include <pixfuse/opencv/flow.hpp>
#include <pixfuse/opencv/fusion.hpp>
#include <pixfuse/opencv/gpu_mat.hpp>
#include <pixfuse/opencv/histograms.hpp>
#include <pixfuse/opencv/host_mem.hpp>
#include <pixfuse/opencv/imgproc.hpp>
#include <pixfuse/opencv/keypoints.hpp>
#include <pixfuse/opencv/layout.hpp>
#include <pixfuse/opencv/logic.hpp>
#include <pixfuse/opencv/matcher.hpp>
#include <pixfuse/opencv/objects.hpp>
#include <pixfuse/opencv/polar.hpp>
#include <pixfuse/opencv/reductions.hpp>
#include <pixfuse/opencv/stereo.hpp>
#include <pixfuse/opencv/stream.hpp>
#include <pixfuse/opencv/warping.hpp>

// OpenCV's CUDA headers bring the constants of this module, which an installation may lack.
#if __has_include(<opencv2/imgproc.hpp>)
#include <opencv2/imgproc.hpp>
#endif
