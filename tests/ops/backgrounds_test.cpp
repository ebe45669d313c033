#include <algorithm>
#include <cmath>

#include "support/backend_test.hpp"

namespace pixfuse::test {
namespace {

ON_EVERY_BACKEND(Backgrounds);

/// One grey pixel's mixture, by the papers' steps and in long double.
class ModelledPixel {
public:
    int by_mog2(Real x, Real rate) {
        const Real pruned = rate * 0.05L;
        for (Mode& mode : modes_) mode.weight = (1 - rate) * mode.weight - pruned;
        const auto joined = first_within(x, 9);
        const auto close = first_within(x, 16);
        const bool is_background = close != modes_.end() && weight_before(close) < 0.9L;
        const bool has_joined = joined != modes_.end();
        if (has_joined) {
            joined->weight += rate;
            const Real share = rate / joined->weight;
            const Real away = x - joined->mean;
            joined->mean += share * away;
            joined->variance =
                std::clamp<Real>(joined->variance + share * (away * away - joined->variance), 4, 75);
        }
        std::erase_if(modes_, [&](const Mode& mode) { return mode.weight < pruned; });
        rank_by_weight();
        scale_by((has_joined ? 1 : 1 - rate) / weight_before(modes_.end()));
        if (!has_joined) add({modes_.empty() ? 1 : rate, x, 15});
        rank_by_weight();
        if (is_background) return 0;
        // In grey, every shade of a mode is in line with it.
        for (auto mode = modes_.begin(); mode != modes_.end() && weight_before(mode) <= 0.9L; ++mode) {
            if (x <= mode->mean && x >= mode->mean / 2) return 127;
        }
        return 255;
    }

    int by_mog(Real x, Real rate) {
        auto own = first_within(x, 6.25L);
        if (own == modes_.end()) {
            add({0.05L, x, 900, 0.05L / 30});
            own = modes_.end() - 1;
        } else {
            const Real away = x - own->mean;
            own->mean += rate * away;
            own->variance = std::max<Real>(own->variance + rate * (away * away - own->variance), 225);
            own->key = own->weight / std::sqrt(own->variance);
            own->weight += rate * (1 - own->weight);
            for (; own != modes_.begin() && own->key > own[-1].key; --own) std::iter_swap(own, own - 1);
        }
        scale_by(1 / weight_before(modes_.end()));
        return weight_before(own) <= 0.7L ? 0 : 255;
    }

    Real background(Real ratio) {
        Real sum = 0;
        auto mode = modes_.begin();
        for (; mode != modes_.end() && weight_before(mode) <= ratio; ++mode) sum += mode->weight * mode->mean;
        return sum / weight_before(mode);
    }

private:
    struct Mode {
        Real weight;
        Real mean;
        Real variance;
        Real key = 0;
    };
    using Place = std::vector<Mode>::iterator;

    Place first_within(Real x, Real variances) {
        return std::ranges::find_if(
            modes_, [&](const Mode& m) { return (x - m.mean) * (x - m.mean) < variances * m.variance; });
    }
    Real weight_before(Place end) {
        Real sum = 0;
        for (auto mode = modes_.begin(); mode != end; ++mode) sum += mode->weight;
        return sum;
    }
    void scale_by(Real factor) {
        for (Mode& mode : modes_) mode = {mode.weight * factor, mode.mean, mode.variance, mode.key * factor};
    }
    void rank_by_weight() { std::ranges::stable_sort(modes_, std::greater(), &Mode::weight); }
    void add(const Mode& mode) {
        if (modes_.size() == 3) modes_.pop_back();
        modes_.push_back(mode);
    }

    std::vector<Mode> modes_;
};

/// Each pixel jumps among a few levels. Their fractions keep it off the models' ties.
Mat restless_frame(Size size, int time) {
    const Mat choice = random_image(size, Depth::f32, time, 0, 1);
    const Mat noise = random_image(size, Depth::f32, 1000 + time, -9, 9);
    return make_image(size, Depth::f32, [&](int x, int y, int) {
        return 330 - 83 * std::floor(4 * std::pow(at(choice, x, y), 1 + x % 5)) + at(noise, x, y);
    });
}

TEST_P(Backgrounds, FollowTheirPapers) {
    constexpr Size size{37, 8};
    for (const bool is_mog : {false, true}) {
        std::vector<ModelledPixel> pixels(size.area());
        Mat mask;
        Mat model;
        for (int time = 0; time < 40; ++time) {
            const Mat frame = restless_frame(size, time);
            const double rate = 0.37 / std::sqrt(time + 1.3);
            const Mat seen = upload_view(frame, 3);
            const Segmented next =
                is_mog ? mog(seen, rate, model, {.modes = 3}) : mog2(seen, rate, model, {.modes = 3});
            eval({{mask, next.mask}, {model, next.model}}, stream());
            const Mat expected = make_image(size, Depth::u8, [&](int x, int y, int) {
                ModelledPixel& pixel = pixels[y * size.width + x];
                return is_mog ? pixel.by_mog(at(frame, x, y), rate) : pixel.by_mog2(at(frame, x, y), rate);
            });
            ASSERT_TRUE(identical(get(mask), expected))
                << "frame " << time << (is_mog ? " of MOG" : " of MOG2");
        }
        EXPECT_TRUE(matches(
            get(background_image(model, restless_frame(size, 0), 0.8, 3)), size, Depth::f32,
            [&](int x, int y, int) { return pixels[y * size.width + x].background(0.8L); },
            [](int, int, int) { return 1e-3; }));
    }
}

TEST_P(Backgrounds, AModelIsAValueButCanBeUpdatedInPlace) {
    const auto frame = [&](unsigned seed) {
        return upload(random_image({70, 9}, {Depth::u8, 4}, seed, 90, 110));
    };
    const Mat first = eval(mog2(frame(1), 0.1).model, stream());
    const Mat before = get(first);
    const Mat next = frame(2);
    const Mat second = get(mog2(next, 0.1, first).model);
    EXPECT_TRUE(identical(get(first), before));
    EXPECT_TRUE(identical(get(mog2(next, 0.1, mog2(frame(1), 0.1).model).model), second));
    EXPECT_TRUE(identical(get(mog2(next, 0, first).model), before));
    EXPECT_TRUE(identical(get(mog2(next, 1, first).model), get(mog2(next, 0.5).model)));

    const Expr computed_rate = mean(fill({3, 3}, Depth::u8, 1)) / 10;
    EXPECT_TRUE(identical(get(mog2(next, computed_rate, first).model), second));

    // Nothing copies the model.
    EXPECT_EQ(cost_of([&] { eval({{first, mog2(next, 0.1, first).model}}, stream()); }).launches, 1);
    EXPECT_TRUE(identical(get(first), second));
    // The background is of the model as it was.
    Mat background;
    const Mat expected = get(background_image(first, next));
    eval({{first, mog2(frame(3), 0.6, first).model}, {background, background_image(first, next)}}, stream());
    EXPECT_TRUE(identical(get(background), expected));
    EXPECT_EQ(numbers(mean(channel(background, 3))), std::vector{255.0});
}

// A CPU takes the pixels of a wide row a vector at a time, and a row of one pixel by itself.
TEST_P(Backgrounds, LearnTheSameBitsInAnyShape) {
    constexpr int length = 70;
    for (const Mog2Options& options :
         {Mog2Options{.modes = 3}, {.threshold = 4, .modes = 1, .least_variance = 90, .pruning = 0.9}}) {
        Mat of_row;
        Mat of_column;
        for (int time = 0; time < 25; ++time) {
            const Mat grey = restless_frame({length, 1}, time);
            const Mat frame = get(merge({grey, time == 9 ? grey / 0 : grey / 2, 5}));
            const double rate = time == 12 ? 0 : time == 20 ? 1 : 0.6 / (1 + time % 7);
            const Segmented row = mog2(frame, rate, of_row, options);
            const Segmented column = mog2(get(transpose(frame)), rate, of_column, options);
            ASSERT_TRUE(identical(get(row.mask), get(transpose(column.mask)))) << time;
            eval({{of_row, row.model}, {of_column, column.model}}, stream());
            const Mat fields = get(of_column);
            ASSERT_TRUE(matches(get(of_row), of_row.size(), Depth::f32, [&](int x, int mode, int) {
                return at(fields, x / length, mode * length + x % length);
            })) << time;
        }
    }
}

TEST_P(Backgrounds, ComputeTheirFramesInTheSameLaunch) {
    constexpr Size size{70, 18};
    const auto picture = [&](unsigned seed) { return random_image(size, {Depth::u8, 3}, seed, 90, 130); };
    const Mat table = upload(random_image({256, 1}, Depth::u8, 9, 100, 140));
    const Mat gain = eval(mean(picture(9)) / 100, stream());
    const std::array<std::function<Expr(const Expr&)>, 7> frames{
        [](const Expr& x) { return convert_color(x, Color::bgr, Color::grey); },
        [](const Expr& x) { return convert_color(x, Color::bgr, Color::hsv); },
        [](const Expr& x) {
            return from_nv12(channel(x, 1), VideoMatrix::bt709, VideoRange::limited, Color::bgra);
        },
        [](const Expr& x) { return convert(x, Depth::u16) * 3; },
        [&](const Expr& x) { return lookup(flip(x, Flip::both), table); },
        [&](const Expr& x) { return sqrt(convert(channel(x * as_scalar(gain), 1, 2), Depth::f32)) * 10; },
        [](const Expr& x) {
            return resize(x, {33, 7}, Interpolation::nearest);
        }};
    for (const auto& frame_of : frames) {
        SCOPED_TRACE(&frame_of - frames.data());
        const bool is_mog = (&frame_of - frames.data()) % 2 == 1;
        const auto learn = [&](const Expr& frame, const Expr& model) {
            return is_mog ? mog(frame, 0.3, model) : mog2(frame, 0.3, model);
        };
        Mat mask;
        Mat model;
        for (unsigned time = 0; time < 3; ++time) {
            const Expr frame = frame_of(upload_view(picture(time), 3));
            const Segmented apart = learn(eval(frame, stream()), model);
            const std::array expected{get(apart.mask), get(apart.model)};
            const Segmented next = learn(frame, model);
            EXPECT_EQ(explain({next.mask, next.model}, {.device = device()}).temporary_bytes, 0);
            const Counters cost = cost_of([&] { eval({{mask, next.mask}, {model, next.model}}, stream()); });
            EXPECT_EQ(cost.launches, 1);
            EXPECT_EQ(cost.allocations, time == 0 ? 2 : 0);
            EXPECT_TRUE(identical(get(mask), expected[0]));
            EXPECT_TRUE(identical(get(model), expected[1]));
        }
    }
}

TEST_P(Backgrounds, TakeFramesThatMustGoThroughMemory) {
    const Mat picture = upload(random_image({41, 9}, {Depth::u8, 10}, 1, 90, 130));
    const Mat grey = eval(channel(picture, 0), stream());
    const Mat model = eval(mog2(grey, 0.5).model, stream());
    for (const Expr& frame : {channel(picture, 9), gaussian_blur(convert(grey, Depth::u16), {3, 3}, 1),
                              grey * (100 / mean(grey)), crop(model, {41, 0, 41, 9}) + 1})
        EXPECT_TRUE(identical(get(mog2(frame, 0.5, model).model), get(mog2(get(frame), 0.5, model).model)));

    // The mask may take the place of what the frame is computed from.
    const Expr mask = mog2(flip(grey, Flip::both), 0.5, model).mask;
    const Mat expected = get(mask);
    copy(mask, grey, stream());
    EXPECT_TRUE(identical(get(grey), expected));
}

TEST_P(Backgrounds, ANaNDoesNotSpoilAPixel) {
    const Expr plain = fill({2, 2}, Depth::f32, 100);
    for (const bool is_mog : {false, true}) {
        Segmented state;
        for (const Expr& frame : {plain * NAN, plain / 0, plain, plain * NAN, plain})
            state = is_mog ? mog(frame, 0.5, state.model) : mog2(frame, 0.5, state.model);
        EXPECT_EQ(number(count_non_zero(state.mask)), 0);
        EXPECT_EQ(number(mean(background_image(state.model, plain))), 100);
    }
}

TEST_P(Backgrounds, RefuseWhatDoesNotFit) {
    const Expr frame = fill({4, 3}, Depth::u8, 1);
    const Expr model = mog2(frame, 0.1).model;
    EXPECT_REFUSED(mog2(fill({4, 4}, Depth::u8, 1), 0.1, model), "leave it out to start over");
    EXPECT_REFUSED(mog(frame, 0.1, model), "leave it out to start over");
    EXPECT_REFUSED(mog2(frame, -1), "the rate must be 0 to 1");
    EXPECT_REFUSED(mog(frame, 0.1, {}, {.modes = 0}), "the modes must be 1 to 64");
    EXPECT_REFUSED(background_image(frame, frame), "is no model");
    EXPECT_REFUSED(background_image(model, crop(frame, {0, 0, 4, 1})), "is no model");
    EXPECT_EQ(get(mog2(fill({0, 3}, Depth::u8, 1), 0.1).mask).size(), (Size{0, 3}));
}

}  // namespace
}  // namespace pixfuse::test
