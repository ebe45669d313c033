#include <numeric>

#include "support/backend_test.hpp"
#include "support/every_operation.hpp"

// A batch gives what its items give one by one, and planar channels what interleaved ones do.
namespace pixfuse::test {
namespace {

constexpr std::array both_orders{Channels::interleaved, Channels::planar};

class Batching : public OnDevice {
protected:
    /// A view, with gaps between its rows, planes and items, at an odd place.
    Mat stacked(std::span<const Mat> items, Channels channels, Memory memory = Memory::device,
                int gap = 1) const {
        const auto [width, height] = items[0].size();
        const auto count = static_cast<int>(items.size());
        Mat batch = Mat::batch(count + gap, {width + 3 * gap, height + gap}, items[0].type(), channels,
                               memory, device())
                        .item(gap, count)
                        .view({gap, 0, width, height});
        for (int i = 0; i < count; ++i) copy(items[i], batch.item(i), stream());
        return batch;
    }

    static std::vector<Mat> images(int count, Size size, Type type, unsigned seed) {
        std::vector<Mat> made;
        made.reserve(count);
        // Whole numbers, so that sums do not depend on their order.
        for (int i = 0; i < count; ++i) {
            const Mat bytes = random_image(size, {Depth::u8, type.channels}, seed * 100 + i, 1, 250);
            made.push_back(make_image(size, type, [&](int x, int y, int c) { return at(bytes, x, y, c); }));
        }
        return made;
    }

    testing::AssertionResult has_items(const Expr& batch, int count,
                                       const std::function<Expr(int)>& item) const {
        if (batch.items() != count) return testing::AssertionFailure() << batch.items() << " items";
        const Mat all = get(batch);
        for (int i = 0; i < count; ++i) {
            if (auto same = identical(all.item(i), get(item(i))); !same) return same << " in item " << i;
        }
        return testing::AssertionSuccess();
    }
};

class EachItem : public Batching, public testing::WithParamInterface<std::tuple<Device, std::size_t>> {
protected:
    void SetUp() override { open(std::get<0>(GetParam())); }

    static const Usage& call() { return every_operation()[std::get<1>(GetParam())]; }
    static constexpr Size size{36, 36};
};

TEST_P(EachItem, IsTreatedAsASingleImage) {
    if (call().mixes_items) GTEST_SKIP() << "it works along the batch";
    const auto a = images(3, size, call().type, 1);
    const auto b = images(3, size, call().type, 2);
    const std::array masks{random_mask(size, 3), random_mask(size, 4), random_mask(size, 5)};
    const auto order = both_orders[std::get<1>(GetParam()) % 2];
    const Expr batch =
        call().build(stacked(a, order), stacked(b, order, Memory::host, 0), stacked(masks, order));
    const auto item = [&](int i) { return call().build(upload(a[i]), upload(b[i]), upload(masks[i])); };
    EXPECT_TRUE(has_items(batch, 3, item));
    if (device().is_cuda()) return;  // The rest is in the expression, and would only take more kernels.
    EXPECT_TRUE(has_items(take_items(batch, 1, 2), 2, [&](int i) { return item(i + 1); }));
    const Mat none = stacked(a, order).item(1, 0);
    EXPECT_EQ(get(call().build(none, none, stacked(masks, order).item(0, 0))).items(), 0);
}

// Many operations know their result for such an image without reading it.
TEST_P(EachItem, CountsHoweverSmallItIs) {
    if (call().mixes_items) GTEST_SKIP() << "it works along the batch";
    for (const int side : {0, 4}) {
        const auto built_on = [&](int items) {
            const Mat image =
                Mat::batch(items, {side, side}, call().type, Channels::interleaved, Memory::host);
            return call().build(
                image, image,
                Mat::batch(items, {side, side}, Depth::u8, Channels::interleaved, Memory::host));
        };
        try {
            static_cast<void>(built_on(1));
        } catch (const ArgumentError&) {
            EXPECT_THROW(static_cast<void>(built_on(3)), ArgumentError);
            continue;
        }
        EXPECT_EQ(built_on(3).items(), 3) << "with a side of " << side;
    }
}

TEST_P(EachItem, MayComeFromAnyOperandOfAnEmptyImage) {
    if (call().mixes_items) GTEST_SKIP() << "it works along the batch";
    const auto items_for = [&](int side, int second_items, int masks) {
        const auto batch = [side](int items, Type type) {
            return Mat::batch(items, {side, side}, type, Channels::interleaved, Memory::host);
        };
        return call()
            .build(batch(1, call().type), batch(second_items, call().type), batch(masks, Depth::u8))
            .items();
    };
    try {
        static_cast<void>(items_for(0, 1, 1));
    } catch (const ArgumentError&) {
        GTEST_SKIP() << "it takes no empty image";
    }
    EXPECT_EQ(items_for(0, 3, 1), items_for(size.width, 3, 1));
    EXPECT_EQ(items_for(0, 1, 3), items_for(size.width, 1, 3));
}

TEST_P(EachItem, MayHavePlanarChannels) {
    if (call().type.channels == 1 || call().mixes_items) GTEST_SKIP() << "it has no planes";
    const auto a = images(2, size, call().type, 1);
    const auto b = images(2, size, call().type, 2);
    const Mat mask = upload(random_mask(size, 3));
    const Expr value =
        call().build(stacked(a, Channels::planar, Memory::device, 0), stacked(b, Channels::planar), mask);
    Mat result = Mat::batch(0, {}, {}, Channels::planar, Memory::device, device());
    eval({{result, value}}, stream());
    EXPECT_EQ(result.planar(), value.channels() > 1);
    EXPECT_TRUE(has_items(result, 2, [&](int i) { return call().build(upload(a[i]), upload(b[i]), mask); }));
}

INSTANTIATE_TEST_SUITE_P(
    , EachItem, testing::Combine(backends(), testing::Range<std::size_t>(0, every_operation().size())),
    [](const auto& test) {
        return backend_name(std::get<0>(test.param)) + "_" + every_operation()[std::get<1>(test.param)].name;
    });

class Items : public Batching, public testing::WithParamInterface<Device> {
    void SetUp() override { open(GetParam()); }
};

INSTANTIATE_ON_EVERY_BACKEND(Items);

TEST_P(Items, LieInMemoryAsTheirStepsSay) {
    std::array<std::uint8_t, 40> bytes{};
    std::iota(bytes.begin(), bytes.end(), 0);
    const Mat nchw = Mat::wrap_batch(bytes.data(), 2, {2, 2}, {Depth::u8, 2}, {Channels::planar, 3, 20, 7});
    EXPECT_FALSE(nchw.continuous());
    const Mat nhwc = get(nchw);
    ASSERT_TRUE(nhwc.continuous());
    EXPECT_THAT(std::span(nhwc.row<std::uint8_t>(0), 16),
                testing::ElementsAre(0, 7, 1, 8, 3, 10, 4, 11, 20, 27, 21, 28, 23, 30, 24, 31));
    copy(nhwc + 100, Mat::wrap_batch(bytes.data(), 2, {2, 2}, {Depth::u8, 2}, {Channels::planar}), stream());
    EXPECT_THAT(std::span(bytes).first(17), testing::ElementsAre(100, 101, 103, 104, 107, 108, 110, 111, 120,
                                                                 121, 123, 124, 127, 128, 130, 131, 16));
}

TEST_P(Items, ShareOneLaunch) {
    const auto frames = images(5, {70, 41}, {Depth::u8, 3}, 1);
    const Mat dark = upload(frames[0]);
    for (const Channels order : both_orders) {
        const Mat batch = stacked(frames, order, Memory::device, 0);
        const std::array<std::function<Expr(const Expr&)>, 4> pipelines{
            [&](const Expr& x) { return absdiff(x, dark) > 20; },
            [](const Expr& x) {
                return gaussian_blur(x, {5, 5}, 1);
            },
            [](const Expr& x) {
                return convert(resize(x, {32, 32}), Depth::bf16, {0.5, 0.25, 0.125}, -1);
            },
            [](const Expr& x) { return mean(x); }};
        for (const auto& pipeline : pipelines) {
            Mat result = Mat::batch(0, {}, {}, order, Memory::device, device());
            EXPECT_EQ(cost_of([&] { eval({{result, pipeline(batch)}}, stream()); }).launches, 1);
            EXPECT_TRUE(has_items(result, 5, [&](int i) { return pipeline(upload(frames[i])); }));
        }
    }
}

TEST_P(Items, AreShrunkWithTheirChannelsInAnyOrder) {
    const auto frames = images(2, {70, 41}, {Depth::u8, 3}, 1);
    const Mat batch = stacked(frames, Channels::interleaved);
    for (const std::vector<int>& order : {std::vector{2, 1, 0}, {1, 1, 0}}) {
        const Expr small = resize(reorder_channels(batch, order), {17, 9});
        const Mat planes = Mat::batch(2, {17, 9}, {Depth::u8, 3}, Channels::planar, Memory::device, device());
        EXPECT_EQ(cost_of([&] { copy(small, planes, stream()); }).launches, 1);
        EXPECT_TRUE(has_items(planes, 2, [&](int i) {
            return resize(get(reorder_channels(frames[i], order)), {17, 9});
        }));
    }
}

TEST_P(Items, WhatFusesWithNothingTakesTheLaunchesOfOneItem) {
    const auto frames = images(6, {160, 48}, Depth::u8, 1);
    const Mat batch = stacked(frames, Channels::interleaved, Memory::device, 0);
    const std::array<std::function<Expr(const Expr&)>, 5> operations{
        [](const Expr& x) { return clahe(x); }, [](const Expr& x) { return median_blur(x, 15); },
        [](const Expr& x) {
            return box_blur(x, {71, 9});
        },
        [](const Expr& x) { return transpose(histogram(x)); },
        [](const Expr& x) { return connected_components(x > 140).labels; }};
    for (const auto& operation : operations) {
        const auto launches_for = [&](const Mat& x) {
            return cost_of([&] { static_cast<void>(eval(operation(x), stream())); }).launches;
        };
        EXPECT_EQ(launches_for(batch), launches_for(batch.item(0)));
        EXPECT_TRUE(has_items(operation(batch), 6, [&](int i) { return operation(upload(frames[i])); }));
    }
}

// Its libraries may add in other orders for a batch, so the numbers are compared loosely.
TEST_P(Items, ShareTheLaunchesOfProductsAndTransforms) {
    const auto frames = images(5, {35, 21}, Depth::f32, 1);
    const auto others = images(5, {7, 35}, Depth::f32, 2);
    const Mat fixed = upload(others[0]);
    const auto patch_of = [](const Expr& y) { return crop(y, {0, 0, 7, 9}); };
    const std::array<std::function<Expr(const Expr&, const Expr&)>, 9> operations{
        [](const Expr& x, const Expr& y) { return gemm(x, y); },
        [&](const Expr& x, const Expr&) { return gemm(x, fixed); },
        [&](const Expr& x, const Expr&) {
            return gemm(transpose(convert(fixed, Depth::f64)), transpose(convert(x, Depth::f64)));
        },
        [](const Expr& x, const Expr&) { return dft(x); },
        [](const Expr& x, const Expr&) { return real_dft(x, {.by_rows = true}); },
        [](const Expr& x, const Expr&) { return inverse_real_dft(real_dft(x), 35); },
        [&](const Expr& x, const Expr& y) {
            return convolve(x, patch_of(y), ConvolutionExtent::same, ConvolutionMethod::fft);
        },
        [&](const Expr& x, const Expr&) {
            return correlate(x, patch_of(fixed), ConvolutionExtent::full, ConvolutionMethod::fft);
        },
        [&](const Expr& x, const Expr& y) {
            return match_template(pad(x, {40, 40, 40, 40}, Border::wrap), pad(y, {.right = 25}, Border::wrap),
                                  Match::ccorr);
        }};
    for (const int gap : {0, 1}) {
        const Mat a = stacked(frames, Channels::interleaved, Memory::device, gap);
        const Mat b = stacked(others, Channels::interleaved, Memory::device, gap);
        for (const auto& operation : operations) {
            SCOPED_TRACE(&operation - operations.data());
            Mat all;
            const auto launches_for = [&](int count) {
                return cost_of([&] { all = eval(operation(a.item(0, count), b.item(0, count)), stream()); })
                    .launches;
            };
            const std::uint64_t for_two = launches_for(2);
            EXPECT_EQ(launches_for(5), for_two);
            for (int i = 0; i < 5; ++i) {
                const Expr one = operation(upload(frames[i]), upload(others[i]));
                EXPECT_LE(number(norm_diff(all.item(i), one, Norm::inf)),
                          1e-5 * number(norm(one, Norm::inf)));
            }
        }
    }
}

TEST_P(Items, ThoseOfAWideMedianShareTheirRounds) {
    const auto frames = images(3, {140, 9}, Depth::u16, 1);
    const Mat batch = stacked(frames, Channels::interleaved, Memory::device, 0);
    EXPECT_TRUE(
        has_items(median_blur(batch, 27), 3, [&](int i) { return median_blur(upload(frames[i]), 27); }));
}

TEST_P(Items, ManyOfThemEachHaveTheirOwnWorkingMemory) {
    constexpr int count = 1030;
    const Mat host = random_image({5, 3 * count}, Depth::u8, 1, 0, 1);
    const Mat batch = Mat::batch(count, {5, 3}, Depth::u8, Channels::interleaved, Memory::host);
    for (int i = 0; i < count; ++i) copy(host.view({0, 3 * i, 5, 3}), batch.item(i), Stream(Device::cpu()));
    const Mat totals = get(integral(batch));
    const Mat places = get(non_zero_pixels(batch, 15).count);
    for (int i = 0; i < count; ++i) {
        Real ones = 0;
        for (int pixel = 0; pixel < 15; ++pixel) ones += at(host, pixel % 5, 3 * i + pixel / 5);
        ASSERT_EQ(at(totals.item(i), 5, 3), ones) << i;
        ASSERT_EQ(at(places.item(i), 0, 0), ones) << i;
    }
}

TEST_P(Items, PlanesThatAreTreatedAlikeTakeNoPassToJoinThem) {
    const auto maps = images(2, {33, 9}, {Depth::f32, 40}, 1);
    const Mat batch = stacked(maps, Channels::planar, Memory::device, 0);
    const auto pipeline = [](const Expr& x) { return median_blur(x, 3) * 2 - x; };
    const auto expected = [&](int i) { return pipeline(upload(maps[i])); };
    const Mat result = stacked(maps, Channels::planar);
    EXPECT_EQ(cost_of([&] { copy(pipeline(batch), result, stream()); }).launches, 1);
    EXPECT_TRUE(has_items(result, 2, expected));
    copy(pipeline(batch), batch, stream());
    EXPECT_TRUE(has_items(batch, 2, expected));
}

TEST_P(Items, ASamplesPositionsAreNotItsPlanes) {
    const auto frames = images(1, {9, 9}, {Depth::f32, 2}, 1);
    const Mat planar = stacked(frames, Channels::planar);
    const auto warped = [](const Expr& x) { return sample(x, channel(x, 0) / 30, channel(x, 1) / 30); };
    const Mat result = stacked(frames, Channels::planar);
    copy(warped(planar), result, stream());
    EXPECT_TRUE(identical(get(result), get(warped(frames[0]))));
}

TEST_P(Items, MayOverlapTheirTarget) {
    const auto frames = images(6, {19, 5}, {Depth::u8, 3}, 1);
    for (const Channels order : both_orders) {
        for (const Memory memory : {Memory::host, Memory::pinned, Memory::device}) {
            Mat batch = stacked(frames, order, memory);
            copy(absdiff(batch.item(0, 5), batch.item(1, 5)), batch.item(1, 5), stream());
            EXPECT_TRUE(
                has_items(batch.item(1, 5), 5, [&](int i) { return absdiff(frames[i], frames[i + 1]); }));
            batch = stacked(frames, order, memory);
            copy(batch - batch.item(2), batch, stream());
            EXPECT_TRUE(has_items(batch, 6, [&](int i) { return frames[i] - frames[2]; }));

            const Mat left = batch.view({0, 0, 9, 5});
            EXPECT_NO_THROW(eval({{left, left + 1}, {batch.view({9, 0, 9, 5}), left + 2}}, stream()));
            EXPECT_REFUSED(eval({{left, left + 1},
                                 {batch.item(4).view({8, 4, 1, 1}), Scalar{1, 2, 3} + mean(frames[0]) > 0}},
                                stream()),
                           "outputs 0 and 1 overlap");
        }
    }
}

TEST_P(Items, WhatTheyShareIsComputedOnce) {
    const auto frames = images(4, {40, 30}, Depth::u8, 1);
    const Mat batch = stacked(frames, Channels::interleaved);
    const Expr flat = median_blur(upload(frames[1]), 3);
    const auto pipeline = [&](const Expr& x) {
        return erode(x - flat, Matrix::ones({3, 3})) * (mean(x) / mean(flat));
    };
    EXPECT_TRUE(has_items(pipeline(batch), 4, [&](int i) { return pipeline(upload(frames[i])); }));
    Mat each;
    Mat one;
    eval({{each, batch + flat}, {one, flat}}, stream());
    EXPECT_EQ(one.items(), 1);
    EXPECT_TRUE(has_items(each, 4, [&](int i) { return frames[i] + one; }));
}

TEST_P(Items, HaveParametersAndTablesOfTheirOwn) {
    const auto frames = images(3, {21, 7}, {Depth::u8, 2}, 1);
    const Mat batch = stacked(frames, Channels::interleaved);
    const Mat gains = make_image(Depth::f32, {0.5, 1, 2, 0.25, 0, 3}, 3);
    const auto gain = [&](int i, double factor) {
        return Scalar{factor * static_cast<double>(at(gains, 0, i)),
                      factor * static_cast<double>(at(gains, 1, i))};
    };
    EXPECT_TRUE(
        has_items(batch * per_item(upload_view(gains, 1)), 3, [&](int i) { return frames[i] * gain(i, 1); }));
    const Expr computed = per_item(upload(gains) * 2);
    EXPECT_TRUE(has_items(batch * computed, 3, [&](int i) { return frames[i] * gain(i, 2); }));
    EXPECT_TRUE(has_items(computed, 3, [&](int i) { return convert(gain(i, 2), Depth::f32); }));
    EXPECT_TRUE(
        has_items(take_items(computed, 1, 2), 2, [&](int i) { return convert(gain(i + 1, 2), Depth::f32); }));
    const auto tables = images(3, {256, 1}, Depth::u8, 2);
    EXPECT_TRUE(has_items(lookup(batch, stacked(tables, Channels::interleaved)), 3,
                          [&](int i) { return lookup(frames[i], tables[i]); }));
}

TEST_P(Items, ReduceAlongTheBatch) {
    const Size size{37, 5};
    const auto frames = images(19, size, {Depth::u16, 3}, 1);
    const auto fold = [&](Real start, const auto& with) -> Pixels {
        return [=, &frames](int x, int y, int c) {
            Real total = start;
            for (const Mat& frame : frames) total = with(total, at(frame, x, y, c));
            return total;
        };
    };
    const Pixels sums = fold(0, std::plus());
    for (const Channels order : both_orders) {
        const Mat batch = stacked(frames, order);
        EXPECT_TRUE(matches(get(reduce_items(batch, Reduction::sum)), size, {Depth::f64, 3}, sums));
        EXPECT_TRUE(matches(get(reduce_items(batch, Reduction::max)), size, {Depth::u16, 3},
                            fold(0, [](Real a, Real b) { return std::max(a, b); })));
        EXPECT_TRUE(matches(get(reduce_items(batch + 1, Reduction::mean, Depth::u8)), size, {Depth::u8, 3},
                            [&](int x, int y, int c) { return sums(x, y, c) / 19 + 1; }));
        EXPECT_EQ(numbers(reduce_items(sum(batch), Reduction::sum)),
                  numbers(sum(reduce_items(batch, Reduction::sum))));
        EXPECT_EQ(number(norm(reduce_items(batch.item(0, 0), Reduction::max))), 0);
    }
}

TEST_P(Items, MayBeMoreThanAGridHasRows) {
    constexpr int count = 65'600;
    const Mat numbers = make_image({1, count}, Depth::s32, [](int, int y, int) { return y; });
    const Mat doubled = get(convert(per_item(upload(numbers)), Depth::f32) * 2);
    ASSERT_EQ(doubled.items(), count);
    for (const int i : {0, 1, 65'534, 65'535, count - 1}) EXPECT_EQ(at(doubled.item(i), 0, 0), 2 * i);
}

TEST_P(Items, GoThroughScopesGraphsAndEvalBatch) {
    const auto frames = images(3, {20, 10}, {Depth::u8, 3}, 1);
    const std::vector<Expr> values(frames.begin(), frames.end());
    for (const Channels order : both_orders) {
        const Mat batch = Mat::batch(3, {20, 10}, {Depth::u8, 3}, order, Memory::device, device());
        eval_batch(values, batch, stream());
        const Graph graph = Graph::capture(stream(), [&] {
            const FusedScope scope(stream());
            copy(batch - 10, batch, stream());
            copy(batch.item(1) + 1, batch.item(1), stream());
            copy(~batch, batch, stream());
        });
        graph.replay(stream());
        EXPECT_TRUE(has_items(batch, 3, [&](int i) { return ~(frames[i] - 10 + (i == 1 ? 1 : 0)); }));
    }
}

TEST_P(Items, BadOnesAreRefused) {
    const Mat three = Mat::batch(3, {4, 2}, {Depth::u8, 2}, Channels::planar);
    const Mat two = three.item(0, 2);
    EXPECT_REFUSED(three + two, "add: counts of items differ (3 and 2)");
    EXPECT_REFUSED(merge({three, two}), "counts of items differ (3 and 2)");
    EXPECT_REFUSED(copy(three, two, stream()),
                   "the value is 3 items of 4x2 of 8UC2, but the output is 2 items of");
    EXPECT_REFUSED(copy(three.item(0), three.item(1), stream(), two), "counts of items differ");
    EXPECT_REFUSED(fetch(sum(two), stream()), "fetch: the value has 2 items");
    EXPECT_REFUSED(three.item(2, 2), "a batch of 3 does not have 2 item(s) from 2 on");
    EXPECT_REFUSED(take_items(three, -1), "take_items: a batch of 3");
    EXPECT_REFUSED(repeat_items(two, 4), "must have 1 item, not 2");
    EXPECT_REFUSED(per_item(two), "the rows of one image");
    EXPECT_REFUSED(three.reshape({8, 2}, 1), "the channels are planar");
    EXPECT_REFUSED(Mat({4, 2}, {Depth::u8, 2}).plane(1), "the channels are interleaved");
    EXPECT_REFUSED(Mat::batch(max_items + 1, {1, 1}, Depth::u8), "a batch has 0 to 16777216 items");
    EXPECT_REFUSED(Mat::batch(max_items, {1 << 30, 1 << 30}, Depth::u8), "do not fit in memory");
    EXPECT_REFUSED(Mat::wrap_batch(three.data(), 2, {4, 2}, Depth::u8, {.item = 7}),
                   "less than an item of 8");
    EXPECT_REFUSED(Mat::wrap_batch(three.data(), 1, {2, 2}, {Depth::u16, 2}, {Channels::planar, 0, 0, 9}),
                   "can't be 9 bytes");
    EXPECT_REFUSED(eval_batch(std::array{Expr(three.item(0))}, two, stream()),
                   "the target needs 2 value(s) of 4x2");
}

}  // namespace
}  // namespace pixfuse::test
