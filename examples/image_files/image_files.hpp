#pragma once

#include <filesystem>
#include <pixfuse/mat.hpp>

// PNG and JPEG for the examples. pixfuse itself reads no files.
namespace image_files {

/// The most pixels of a file that is read.
inline constexpr std::int64_t max_pixels = std::int64_t{1} << 30;

/// A host image with 8U or 16U samples: grey, grey and alpha, RGB or RGBA. Palettes and samples of fewer
/// than 8 bits are expanded, and an EXIF orientation is applied. Gamma and colour profiles are ignored.
/// Throws std::runtime_error, which names the file and the cause.
pixfuse::Mat read(const std::filesystem::path& path);

/// Writes a host image of the kinds that read() gives. The file appears whole or not at all. A symbolic link
/// is followed.
void write_png(const std::filesystem::path& path, const pixfuse::Mat& image);

}  // namespace image_files
