#pragma once

#include <pixfuse/expr.hpp>

#include <cstdint>

// Colour, by OpenCV's definitions. It all fuses.
namespace pixfuse {

/// White and full alpha are 255 in 8U, 65535 in 16U and 1 in floats.
enum class Color : std::uint8_t {
    grey,
    bgr,
    rgb,
    bgra,
    rgba,
    hsv,       ///< The hue is in degrees, or half of that in 8U. There is none for 16U.
    ycrcb,     ///< Full-range BT.601, as in JPEG.
    hsv_full,  ///< As hsv, but a turn of an 8U hue is 256 on the way in, and 255 on the way back.
    yuv,       ///< Analogue BT.601. For a video's frames there is from_nv12().
    xyz,       ///< CIE 1931, of linear primaries.
    hls,       ///< The hue is as in hsv.
    hls_full,  ///< A turn of an 8U hue is 255.
    // None of these has a 16U form. On the way back, the primaries are clipped to black and white.
    lab,            ///< CIE 1976, of sRGB. 8U holds 2.55 L, a + 128 and b + 128.
    lab_of_linear,  ///< Of primaries that have no gamma.
    luv,            ///< 8U holds 2.55 L, (u + 134) * 255 / 354 and (v + 140) * 255 / 262.
    luv_of_linear,
    oklab,  ///< Of sRGB. 8U holds 255 L, 255 a + 128 and 255 b + 128.
};

/// x in another colour space. It takes 8U, 16U or floats; changing the order of channels takes any depth.
/// Alpha is kept where both have it. Integer grey, YCrCb, YUV and XYZ, and the way to HSV, have OpenCV's
/// fixed-point results. The others round their definition once.
PIXFUSE_API Expr convert_color(const Expr& x, Color source, Color to);

/// A curve from light to the numbers that stand for it.
enum class Gamma : std::uint8_t { srgb, bt709 };

/// From linear light, in every channel and in x's depth.
/// @any_layout
PIXFUSE_API Expr encode_gamma(const Expr& x, Gamma gamma = Gamma::srgb);
/// To linear light. In 8U that merges dark levels, so convert to a float first.
/// @any_layout
PIXFUSE_API Expr decode_gamma(const Expr& x, Gamma gamma = Gamma::srgb);

/// The colours of a sensor's top left 2x2 pixels, in row order.
enum class Bayer : std::uint8_t { rggb, grbg, bggr, gbrg };

enum class Demosaic : std::uint8_t {
    bilinear,    ///< A missing colour is the mean of its 2 or 4 nearest samples. A half rounds up.
    edge_aware,  ///< Likewise, but green is that of the row or the column, whichever changes less.
    malvar,      ///< The 5x5 filters of Malvar, He and Cutler, which are sharper.
    vng,         ///< Chang, Cheung and Pang's variable number of gradients: it follows edges in 8 directions.
};

/// The colour image of a sensor's one channel, which has at least 2x2 pixels.
PIXFUSE_API Expr demosaic(const Expr& x, Bayer pattern, Color to = Color::bgr,
                          Demosaic method = Demosaic::bilinear);

// A frame's pixels don't tell how they were encoded. Its stream or its decoder does.

/// The standard whose weights made luma and chroma from red, green and blue.
enum class VideoMatrix : std::uint8_t {
    bt601,   ///< Standard definition, and JPEG.
    bt709,   ///< High definition.
    bt2020,  ///< Ultra-high definition, with non-constant luminance.
};

enum class VideoRange : std::uint8_t {
    limited,  ///< Luma runs from 16 to 235, and chroma from 16 to 240. Luma below 16 counts as 16.
    full,     ///< Both run from 0 to 255.
};

// Planes are 8U or 16U, and so is the image, which has the full range and the video's primaries and gamma.
// `bits` says how many of a sample's top bits are used, as 10 in P010; 0 is all. Shift lower ones up first.

/// A video decoder's frame. `chroma` has U and V, at half of the luma's width and height, rounded up. Either
/// may also be the luma's, as in NV16 and NV24.
PIXFUSE_API Expr from_nv12(const Expr& luma, const Expr& chroma, VideoMatrix matrix, VideoRange range,
                           Color to = Color::bgr, int bits = 0);
/// The frame has one channel: the rows of luma, and then half as many of chroma.
PIXFUSE_API Expr from_nv12(const Expr& frame, VideoMatrix matrix, VideoRange range, Color to = Color::bgr,
                           int bits = 0);
/// As from_nv12(), with a plane for each of U and V, as in I420, I422 and I444.
PIXFUSE_API Expr from_yuv_planes(const Expr& luma, const Expr& u, const Expr& v, VideoMatrix matrix,
                                 VideoRange range, Color to = Color::bgr, int bits = 0);

struct Nv12 {
    Expr luma;
    Expr chroma;
};

/// The planes for a video encoder. The chroma is the mean of each 2x2 pixels.
PIXFUSE_API Nv12 to_nv12(const Expr& x, Color source, VideoMatrix matrix, VideoRange range, int bits = 0);

}  // namespace pixfuse
