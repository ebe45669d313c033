#pragma once

#include <cstdio>
#include <pixfuse/mat.hpp>
#include <span>
#include <string_view>

// These throw std::runtime_error with the cause alone.
namespace image_files {

pixfuse::Mat decode_png(std::FILE* file);
pixfuse::Mat decode_jpeg(std::FILE* file);
void encode_png(std::FILE* file, const pixfuse::Mat& image);

/// The size that a file's header gives, unless that has more than max_pixels.
pixfuse::Size checked_size(std::int64_t width, std::int64_t height);

/// What stands before the EXIF data in a JPEG.
inline constexpr std::string_view exif_signature("Exif\0\0", 6);

/// The image, flipped and turned as the orientation in its EXIF data says. Damaged data says nothing.
pixfuse::Mat upright(const pixfuse::Mat& image, std::span<const unsigned char> exif);

}  // namespace image_files
