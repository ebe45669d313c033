#include <png.h>

#include <bit>
#include <stdexcept>

#include "image_files/codecs.hpp"

namespace image_files {
namespace {

/// libpng reports errors by longjmp. So what needs destroying lives in a struct, outside the function that
/// jumps.
void on_png_error(png_structp png, png_const_charp message) {
    *static_cast<std::string*>(png_get_error_ptr(png)) = message;
    png_longjmp(png, 1);
}

void on_png_warning(png_structp /*png*/, png_const_charp /*message*/) {}

/// By default libpng refuses a side of more than a million pixels.
void allow_any_size(png_structp png) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
}

struct PngDecoder {
    std::string error;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &error, on_png_error, on_png_warning);
    png_infop info = png_create_info_struct(png);
    pixfuse::Mat image;

    ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

    bool decode(std::FILE* file) {
        if (setjmp(png_jmpbuf(png)) != 0) return false;
        png_init_io(png, file);
        allow_any_size(png);
        png_read_info(png, info);
        const pixfuse::Size size =
            checked_size(png_get_image_width(png, info), png_get_image_height(png, info));
        png_set_expand(png);
        if (std::endian::native == std::endian::little) png_set_swap(png);
        const int passes = png_set_interlace_handling(png);
        png_read_update_info(png, info);
        const pixfuse::Depth depth =
            png_get_bit_depth(png, info) == 16 ? pixfuse::Depth::u16 : pixfuse::Depth::u8;
        image = pixfuse::Mat(size, {depth, png_get_channels(png, info)});
        for (int pass = 0; pass < passes; ++pass) {
            for (int y = 0; y < image.height(); ++y) png_read_row(png, image.row<png_byte>(y), nullptr);
        }
        return true;
    }

    std::span<const unsigned char> exif() const {
        png_uint_32 size = 0;
        png_bytep data = nullptr;
        png_get_eXIf_1(png, info, &size, &data);
        return {data, size};
    }
};

struct PngEncoder {
    std::string error;
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &error, on_png_error, on_png_warning);
    png_infop info = png_create_info_struct(png);

    ~PngEncoder() { png_destroy_write_struct(&png, &info); }

    bool encode(std::FILE* file, const pixfuse::Mat& image) {
        static constexpr std::array kinds{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                          PNG_COLOR_TYPE_RGB_ALPHA};
        if (setjmp(png_jmpbuf(png)) != 0) return false;
        png_init_io(png, file);
        allow_any_size(png);
        png_set_IHDR(png, info, image.width(), image.height(), image.depth() == pixfuse::Depth::u16 ? 16 : 8,
                     kinds.at(image.channels() - 1), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                     PNG_FILTER_TYPE_DEFAULT);
        png_write_info(png, info);
        if (std::endian::native == std::endian::little) png_set_swap(png);
        for (int y = 0; y < image.height(); ++y) png_write_row(png, image.row<png_byte>(y));
        png_write_end(png, nullptr);
        return true;
    }
};

}  // namespace

pixfuse::Mat decode_png(std::FILE* file) {
    PngDecoder decoder;
    if (decoder.decode(file)) return upright(decoder.image, decoder.exif());
    throw std::runtime_error(std::feof(file) != 0 ? "the PNG is cut short"
                                                  : "the PNG is damaged (" + decoder.error + ")");
}

void encode_png(std::FILE* file, const pixfuse::Mat& image) {
    PngEncoder encoder;
    if (!encoder.encode(file, image)) throw std::runtime_error(encoder.error);
}

}  // namespace image_files
