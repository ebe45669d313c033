#include <gtest/gtest.h>

#include "cuda/jit/compiler.hpp"

namespace pixfuse::cuda {
namespace {

TEST(Targets, NeverPassToOrFromAJetson) {
    const std::array nvrtc_12_8{75, 80, 86, 87, 89, 90, 100, 101, 120};
    const auto target = [&](int gpu) { return choose_target(nvrtc_12_8, gpu); };
    EXPECT_EQ(target(87), (CodeTarget{87, true}));
    EXPECT_EQ(target(88), (CodeTarget{86, true}));
    EXPECT_EQ(target(101), (CodeTarget{101, true}));
    EXPECT_EQ(target(103), (CodeTarget{100, true}));
    EXPECT_EQ(target(110), (CodeTarget{100, false}));
    EXPECT_EQ(target(121), (CodeTarget{120, true}));
    EXPECT_EQ(target(130), (CodeTarget{120, false}));
    EXPECT_EQ(target(70), CodeTarget{});
    EXPECT_EQ(choose_target(std::array{75, 80, 86}, 87), (CodeTarget{86, false}));
}

}  // namespace
}  // namespace pixfuse::cuda
