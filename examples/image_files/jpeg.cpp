#include "image_files/codecs.hpp"

// jpeglib.h needs FILE declared first.
#include <jpeglib.h>

#include <jerror.h>

#include <array>
#include <csetjmp>
#include <stdexcept>
#include <vector>

namespace image_files {
namespace {

/// libjpeg reports errors by longjmp, so what needs destroying lives here, outside the function that jumps.
struct JpegDecoder {
    jpeg_decompress_struct jpeg{};
    jpeg_error_mgr errors{};
    std::jmp_buf on_error{};
    std::array<char, JMSG_LENGTH_MAX> message{};
    pixfuse::Mat image;
    std::vector<unsigned char> exif;

    ~JpegDecoder() { jpeg_destroy_decompress(&jpeg); }

    static void fail(j_common_ptr jpeg) {
        auto& decoder = *static_cast<JpegDecoder*>(jpeg->client_data);
        jpeg->err->format_message(jpeg, decoder.message.data());
        std::longjmp(decoder.on_error, 1);
    }

    /// libjpeg only warns of lost pixels, and makes them up. So a warning is an error, unless sound files
    /// cause it too.
    static void warn(j_common_ptr jpeg, int level) {
        const int code = jpeg->err->msg_code;
        // Cameras pad their frames with spare bytes. But any bytes are valid arithmetic code, so there some
        // left over are the only sign of damage.
        const bool is_padding = code == JWRN_EXTRANEOUS_DATA &&
                                static_cast<JpegDecoder*>(jpeg->client_data)->jpeg.arith_code == FALSE;
        const bool is_odd_header =
            code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL;
        if (level < 0 && !is_padding && !is_odd_header) fail(jpeg);
    }

    void keep_exif() {
        for (const auto* marker = jpeg.marker_list; marker != nullptr && exif.empty();
             marker = marker->next) {
            const std::string_view content(reinterpret_cast<const char*>(marker->data), marker->data_length);
            if (content.starts_with(exif_signature))
                exif.assign(content.begin() + exif_signature.size(), content.end());
        }
    }

    bool decode(std::FILE* file) {
        jpeg.err = jpeg_std_error(&errors);
        jpeg.client_data = this;
        errors.error_exit = fail;
        errors.emit_message = warn;
        if (setjmp(on_error) != 0) return false;
        jpeg_create_decompress(&jpeg);
        jpeg_stdio_src(&jpeg, file);
        jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
        jpeg_read_header(&jpeg, TRUE);
        keep_exif();
        if (jpeg.num_components == 4) throw std::runtime_error("the JPEG is CMYK; save it as RGB");
        image = pixfuse::Mat(checked_size(jpeg.image_width, jpeg.image_height),
                             {pixfuse::Depth::u8, jpeg.num_components});
        jpeg_start_decompress(&jpeg);
        for (int y = 0; y < image.height(); ++y) {
            auto* row = image.row<JSAMPLE>(y);
            jpeg_read_scanlines(&jpeg, &row, 1);
        }
        jpeg_finish_decompress(&jpeg);
        return true;
    }
};

}  // namespace

pixfuse::Mat decode_jpeg(std::FILE* file) {
    JpegDecoder decoder;
    if (decoder.decode(file)) return upright(decoder.image, decoder.exif);
    throw std::runtime_error("the JPEG is damaged (" + std::string(decoder.message.data()) + ")");
}

}  // namespace image_files
