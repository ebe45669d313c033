#pragma once

#include <cstdio>
#include <pixfuse/mat.hpp>

// These throw std::runtime_error with the cause alone.
namespace image_files {

pixfuse::Mat decode_png(std::FILE* file);
pixfuse::Mat decode_jpeg(std::FILE* file);
void encode_png(std::FILE* file, const pixfuse::Mat& grey);

/// A host image for a file's pixels, unless there are more than max_pixels.
pixfuse::Mat allocate(std::int64_t width, std::int64_t height, pixfuse::Type type);

}  // namespace image_files
