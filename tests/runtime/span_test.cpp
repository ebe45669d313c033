#include <gmock/gmock.h>

#include <pixfuse/pixfuse.hpp>
#include <valarray>

namespace {

using testing::ElementsAre;

std::vector<double> numbers_in(const pixfuse::Scalar& scalar) {
    const std::span<const double> values = scalar.values();
    return {values.begin(), values.end()};
}

TEST(Span, TakesWhatAStdSpanDoes) {
    using pixfuse::Scalar;
    std::vector<double> numbers{1, 2};
    const double plain[] = {1, 2};
    for (const Scalar& scalar :
         {Scalar(numbers), Scalar(plain), Scalar(std::array{1.0, 2.0}), Scalar(std::span(numbers)),
          Scalar(std::span(plain)), Scalar(std::valarray{1.0, 2.0}), Scalar({numbers.data(), 2}),
          Scalar({numbers.begin(), 2}), Scalar({numbers.begin(), numbers.end()})}) {
        EXPECT_THAT(numbers_in(scalar), ElementsAre(1, 2));
    }
}

TEST(Span, TakesNoZeroForAPointer) {
    EXPECT_THAT(numbers_in(pixfuse::Scalar({0, 2})), ElementsAre(0, 2));
}

static_assert(std::is_convertible_v<pixfuse::Span<const double>, std::span<const double>>);
static_assert(!std::is_convertible_v<std::vector<float>, pixfuse::Span<const double>>);

}  // namespace
