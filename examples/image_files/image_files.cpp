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

/// The end of a chain of symbolic links, which need not exist. The chain must not be a loop.
std::filesystem::path behind_links(std::filesystem::path path) {
    while (is_symlink(path)) path = path.parent_path() / read_symlink(path);
    return path;
}

void write_file(const std::filesystem::path& path, const pixfuse::Mat& image) {
    File file = open(path, "wb");
    encode_png(file.get(), image);
    if (std::fclose(file.release()) != 0) throw std::runtime_error(std::strerror(errno));
}

}  // namespace

pixfuse::Size checked_size(std::int64_t width, std::int64_t height) {
    if (width * height > max_pixels) {
        throw std::runtime_error(std::to_string(width) + "x" + std::to_string(height) +
                                 " is past the limit of " + std::to_string(max_pixels) + " pixels");
    }
    return {static_cast<int>(width), static_cast<int>(height)};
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

void write_png(const std::filesystem::path& path, const pixfuse::Mat& image) try {
    namespace fs = std::filesystem;
    const fs::file_status old = fs::status(path);  // It throws on a loop of links.
    // A device or a pipe must be written where it is, not replaced.
    if (exists(old) && !is_regular_file(old)) return write_file(path, image);
    const fs::path target = behind_links(path);
    const fs::path draft = target.string() + "." + std::to_string(std::random_device()()) + ".tmp";
    try {
        write_file(draft, image);
        if (exists(old)) permissions(draft, old.permissions());
        rename(draft, target);
    } catch (...) {
        std::error_code ignored;
        remove(draft, ignored);
        throw;
    }
} catch (const std::runtime_error& error) {
    throw std::runtime_error("can't write " + path.string() + ": " + error.what());
}

}  // namespace image_files
