#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <random>
#include <utility>

#include "bench.hpp"

namespace pixfuse::bench {
namespace {

constexpr std::int64_t rotated_bytes = 400'000'000;  // Far more than any L2 holds.
constexpr int runs = 7;
constexpr std::int64_t small_area = std::int64_t{256} * 256;

void check(const Case& which, Size size, const Buffers& actual, const Stream& stream) {
    const Stream cpu(Device::cpu());
    Buffers expected = make_buffers(which, size, cpu);
    which.call(expected, cpu);
    for (std::size_t i = 0; i < actual.out.size() && !expected.out[i].empty(); ++i) {
        const Mat& want = expected.out[i];
        const double tolerance =
            which.tolerance == 0 && is_float(want.depth())
                ? 1e-5 * fetch(reduce_items(norm(want, Norm::inf), Reduction::max), cpu)[0]
                : which.tolerance;
        const Mat got = download(actual.out[i], stream);
        const auto is_nan = [](const Mat& x) { return compare(x, x, Comparison::not_equal); };
        const Expr agrees = (absdiff(got, want, Depth::f64) <= tolerance) | (is_nan(got) & is_nan(want));
        if (fetch(reduce_items(count_non_zero(~agrees), Reduction::sum), cpu)[0] >
            static_cast<double>(want.size().area()) * which.share_that_may_differ)
            throw std::runtime_error(which.name + " gives a wrong result");
    }
}

double microseconds_now() {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

/// The time of one of calls `first` to `first + calls`.
double time_run(int first, int calls, const Stream& stream, const IndexedCall& call) {
    stream.synchronize();
    const double start = microseconds_now();
    for (int i = 0; i < calls; ++i) call(first + i);
    stream.synchronize();
    return (microseconds_now() - start) / calls;
}

/// A CPU is shared with other programs, so the two take turns at short runs, and each keeps its best.
std::pair<double, double> best_in_turns(int calls, const Stream& stream, const IndexedCall& ours,
                                        const IndexedCall& theirs) {
    constexpr int most_turns = 40;
    constexpr double enough_microseconds = 2e6;
    std::pair best(HUGE_VAL, theirs ? HUGE_VAL : 0);
    const double deadline = microseconds_now() + enough_microseconds;
    for (int turn = 0, made = 0; turn < runs || (turn < most_turns && microseconds_now() < deadline);
         ++turn) {
        best.first = std::min(best.first, time_run(std::exchange(made, made + calls), calls, stream, ours));
        if (!theirs) continue;
        best.second =
            std::min(best.second, time_run(std::exchange(made, made + calls), calls, stream, theirs));
    }
    return best;
}

}  // namespace

// Making them takes longer than most cases, so they are kept.
const Mat& noise(Size size, int channels, unsigned seed, int low, int high) {
    static std::map<std::tuple<int, int, int, unsigned>, Mat> made;
    Mat& image = made[{size.width, size.height, channels, seed}];
    if (image.empty()) {
        image = Mat(size, {Depth::u8, channels});
        std::mt19937 random(seed);
        std::generate_n(image.row<std::uint8_t>(0), size.area() * channels, [&] {
            return low + (static_cast<std::uint64_t>(random()) * (high - low + 1) >> 32);
        });
    }
    return image;
}

double microseconds_per_call(int calls, const Stream& stream, const IndexedCall& call) {
    std::array<double, runs> times{};
    for (int run = 0; run < runs; ++run) times[run] = time_run(run * calls, calls, stream, call);
    std::sort(times.begin(), times.end());
    return times[runs / 2];
}

Buffers make_buffers(const Case& which, Size size, const Stream& stream, const Buffers* model) {
    const auto place = [&](const Expr& value, int left) {
        if (which.layout == Case::host_inputs || which.layout == Case::host_all)
            return download(value, stream);
        if (which.layout != Case::offset_views) return eval(value, stream);
        Mat view = Mat({size.width + 16, size.height}, value.type(), Memory::device, stream.device())
                       .view({left, 0, size.width, size.height});
        eval({{view, value}}, stream);
        return view;
    };
    const auto input = [&](unsigned seed, Mat Buffers::*member) {
        if (model != nullptr) return Expr(model->*member);
        if (which.picture != Case::of_noise) return rendered(which.picture, size, which.type.channels);
        return convert(noise(size, which.type.channels, seed, 1, 250), which.type.depth);
    };
    Buffers set{place(input(1, &Buffers::a), 3),
                place(input(2, &Buffers::b), 5),
                place(input(3, &Buffers::c), 0),
                place(model != nullptr ? model->mask : noise(size, 1, 4, 0, 1), 0),
                eval(noise({256, 1}, 1, 5, 0, 255), stream),
                {}};
    if (which.layout == Case::offset_views) set.out[0] = place(set.a, 7);
    if (which.layout == Case::host_output || which.layout == Case::host_all)
        set.out[0] = Mat(size, which.type);
    return set;
}

std::vector<Buffers> make_sets(const Case& which, Size size, const Stream& stream) {
    const std::int64_t count =
        size.area() <= small_area
            ? 2
            : std::max<std::int64_t>(
                  rotated_bytes / std::llround(static_cast<double>(size.area()) * which.bytes_per_pixel), 2);
    std::vector<Buffers> sets{make_buffers(which, size, stream)};
    while (std::ssize(sets) < count) sets.push_back(make_buffers(which, size, stream, &sets.front()));
    for (Buffers& set : sets) which.call(set, stream);
    return sets;
}

Measurement measure(const Case& which, Size size, const Stream& stream) {
    const bool small = size.area() <= small_area;
    std::vector<Buffers> sets = make_sets(which, size, stream);
    const std::int64_t count = std::ssize(sets);
    const std::uint64_t before = counters().launches;
    which.call(sets.back(), stream);
    const std::uint64_t launches = counters().launches - before;
    check(which, size, sets.back(), stream);
    const IndexedCall ours = [&](int i) { which.call(sets[i % count], stream); };
    if (stream.device().is_cuda()) {
        const int calls = small ? 500 : std::max(40, static_cast<int>(count));
        const double time = microseconds_per_call(calls, stream, ours);
        const IndexedCall npp = npp_case(which, sets, stream);
        return {time, launches, npp ? microseconds_per_call(calls, stream, npp) : 0};
    }
    stream.synchronize();
    const int calls = small ? 100 : std::max(2, static_cast<int>(count / 6));
    const auto [best, peer_best] = best_in_turns(calls, stream, ours, cpu_opencv_case(which, sets));
    return {best, launches, peer_best};
}

}  // namespace pixfuse::bench
