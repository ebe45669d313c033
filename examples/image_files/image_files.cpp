#include "image_files/image_files.hpp"

#include <cerrno>
#include <cstring>
#include <memory>
#include <random>

#include "image_files/codecs.hpp"

namespace image_files {
namespace {

struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

File open(const std::filesystem::path& path, const char* mode) {
    File file(std::fopen(path.string().c_str(), mode));
    if (!file) throw std::runtime_error(std::strerror(errno));
    return file;
}

}  // namespace

pixfuse::Mat allocate(std::int64_t width, std::int64_t height, pixfuse::Type type) {
    if (width * height > max_pixels) {
        throw std::runtime_error(std::to_string(width) + "x" + std::to_string(height) +
                                 " is past the limit of " + std::to_string(max_pixels) + " pixels");
    }
    return {{static_cast<int>(width), static_cast<int>(height)}, type};
}

pixfuse::Mat read(const std::filesystem::path& path) try {
    const File file = open(path, "rb");
    const int first = std::fgetc(file.get());
    if (first == EOF)
        throw std::runtime_error(std::ferror(file.get()) != 0 ? std::strerror(errno) : "the file is empty");
    std::ungetc(first, file.get());
    if (first == 0x89) return decode_png(file.get());
    if (first == 0xFF) return decode_jpeg(file.get());
    throw std::runtime_error("it is neither a PNG nor a JPEG");
} catch (const std::runtime_error& error) {
    throw std::runtime_error("can't read " + path.string() + ": " + error.what());
}

void write_png(const std::filesystem::path& path, const pixfuse::Mat& grey) {
    namespace fs = std::filesystem;
    // A device or a pipe must be written where it is, not replaced.
    const bool replace = !fs::exists(path) || fs::is_regular_file(path);
    const fs::path draft =
        replace ? fs::path(path.string() + "." + std::to_string(std::random_device()()) + ".tmp") : path;
    try {
        File file = open(draft, "wb");
        encode_png(file.get(), grey);
        if (std::fclose(file.release()) != 0) throw std::runtime_error(std::strerror(errno));
        if (replace) fs::rename(draft, path);
    } catch (const std::runtime_error& error) {
        std::error_code ignored;
        if (replace) fs::remove(draft, ignored);
        throw std::runtime_error("can't write " + path.string() + ": " + error.what());
    }
}

}  // namespace image_files
