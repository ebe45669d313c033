#include <libexif/exif-data.h>

#include <memory>
#include <pixfuse/pixfuse.hpp>
#include <vector>

#include "image_files/codecs.hpp"

namespace image_files {
namespace {

/// EXIF's code, of which 1 is upright.
int orientation_in(std::span<const unsigned char> exif) {
    std::vector<unsigned char> bytes(exif_signature.begin(), exif_signature.end());
    bytes.insert(bytes.end(), exif.begin(), exif.end());
    const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
        exif_data_new_from_data(bytes.data(), static_cast<unsigned>(bytes.size())), exif_data_unref);
    const ExifEntry* entry =
        data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < sizeof(ExifShort)) return 1;
    return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

pixfuse::Mat upright(const pixfuse::Mat& image, std::span<const unsigned char> exif) {
    using pixfuse::Flip;
    const int code = orientation_in(exif);
    if (code < 2 || code > 8) return image;
    // Codes 5 to 8 are a transposition, followed by what codes 1 to 4 do.
    constexpr std::array flips{Flip::horizontal, Flip::both, Flip::vertical};
    pixfuse::Expr turned = code > 4 ? pixfuse::transpose(image) : pixfuse::Expr(image);
    if (const int flip = (code - 1) % 4; flip > 0) turned = pixfuse::flip(turned, flips[flip - 1]);
    return pixfuse::download(turned, pixfuse::Stream(pixfuse::Device::cpu()));
}

}  // namespace image_files
