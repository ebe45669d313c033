#include <cmath>

#include "support/backend_test.hpp"
#include "support/neighbourhoods.hpp"

// Resizes and pyramids, against their definitions. tests/opencv compares them with OpenCV.
namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(ResizeRules);

TEST_P(ResizeRules, NarrowPixelsAreRepeatedAtEveryScale) {
    for (const Type type : {Type(Depth::u8), Type(Depth::u8, 2), Type(Depth::u16)}) {
        const Mat host = random_image({144, 5}, type, 1, 0, 255);
        for (const int width : {576, 288, 180, 144, 96, 72, 36}) {
            const Size size{width, 20};
            const auto nearest = [&](int x, int y, int c) {
                return at(host, static_cast<int>(x * (1 / (width / 144.0))), y / 4, c);
            };
            for (const Mat& image : {upload(host), upload_view(host, 1)})
                EXPECT_TRUE(matches(get(resize(image, size, Interpolation::nearest)), size, type, nearest))
                    << width;
        }
    }
}

TEST_P(ResizeRules, RowsOfWholeWordsGiveWhatOthersDo) {
    using enum Interpolation;
    const Mat host = random_image({400, 45}, {Depth::u8, 3}, 1, 0, 255);
    for (const auto& [how, antialias] :
         {std::pair{linear, false}, {cubic, false}, {area, false}, {cubic, true}}) {
        for (const Size size : {Size{268, 31}, Size{68, 7}, Size{4, 1}}) {
            const Mat expected = download(resize(host, size, how, antialias), Stream(Device::cpu()));
            for (const Mat& image : {upload(host), upload_view(host, 1)})
                EXPECT_TRUE(identical(get(resize(image, size, how, antialias)), expected)) << to_string(size);
        }
    }
}

}  // namespace
}  // namespace pixfuse::test
