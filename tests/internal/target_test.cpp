#include <gtest/gtest.h>

#include "cuda/jit/compiler.hpp"

namespace pixfuse::cuda {
namespace {

TEST(Targets, NeverPassToOrFromAJetson) {
    const std::array nvrtc_12_8{75, 80, 86, 87, 89, 90, 100, 101, 120};
    const auto target = [&](int gpu) { return choose_target(nvrtc_12_8, gpu); };
    EXPECT_EQ(target(87), (Target{87, true}));
    EXPECT_EQ(target(88), (Target{86, true}));
    EXPECT_EQ(target(101), (Target{101, true}));
    EXPECT_EQ(target(103), (Target{100, true}));
    EXPECT_EQ(target(110), (Target{100, false}));
    EXPECT_EQ(target(121), (Target{120, true}));
    EXPECT_EQ(target(130), (Target{120, false}));
    EXPECT_EQ(target(70), Target{});
    EXPECT_EQ(choose_target(std::array{75, 80, 86}, 87), (Target{86, false}));
}

}  // namespace
}  // namespace pixfuse::cuda
