#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <future>
#include <map>

#include "bench.hpp"

// Whether speed is general: every element-wise operation and reduction, at about 8 megapixels.
namespace pixfuse::bench {
namespace {

constexpr double listed_above = 1.5;
constexpr std::size_t arena_bytes = std::size_t{768} << 20;

struct Operation {
    const char* name;
    int inputs;
    bool reduces;
    /// A reduction uses the mask itself.
    Expr (*build)(const Expr& a, const Expr& b, const Expr& mask);
};

#define BUILD(...)                                                     \
    []([[maybe_unused]] const Expr& a, [[maybe_unused]] const Expr& b, \
       [[maybe_unused]] const Expr& mask) -> Expr { return __VA_ARGS__; }

// clang-format off
const Operation operations[] = {
    {"add", 2, false, BUILD(a + b)},
    {"subtract_scalar", 1, false, BUILD(a - 3)},
    {"multiply", 2, false, BUILD(a * b)},
    {"divide", 2, false, BUILD(a / b)},
    {"absdiff", 2, false, BUILD(absdiff(a, b))},
    {"abs", 1, false, BUILD(abs(a))},
    {"min", 2, false, BUILD(min(a, b))},
    {"add_weighted", 2, false, BUILD(add_weighted(a, 0.7, b, 0.3, 5))},
    {"sqr", 1, false, BUILD(sqr(a))},
    {"sqrt", 1, false, BUILD(sqrt(a))},
    {"exp", 1, false, BUILD(exp(a))},
    {"log", 1, false, BUILD(log(a))},
    {"pow", 1, false, BUILD(pow(a, 0.8))},
    {"compare", 2, false, BUILD(a > b)},
    {"in_range", 1, false, BUILD(in_range(a, 10, 90))},
    {"threshold", 1, false, BUILD(threshold(a, 50, 100))},
    {"select", 2, false, BUILD(select(a > 50, a, b))},
    {"bitwise_xor", 2, false, BUILD(a ^ b)},
    {"shift_right", 1, false, BUILD(a >> 2)},
    {"convert", 1, false, BUILD(convert(a, a.depth() == Depth::f32 ? Depth::u8 : Depth::f32, 0.5))},
    {"fill", 0, false, BUILD(fill(a.size(), a.type(), 7))},
    {"magnitude", 2, false, BUILD(magnitude(a, b))},
    {"phase", 2, false, BUILD(phase(a, b))},
    {"polar_to_cart", 2, false, BUILD(polar_to_cart(a, b, Angle::degrees).x)},
    {"sum", 1, true, BUILD(sum(a, mask))},
    {"sqr_sum", 1, true, BUILD(sqr_sum(a, mask))},
    {"norm_l1_diff", 2, true, BUILD(norm_diff(a, b, Norm::l1, mask))},
    {"norm_inf", 1, true, BUILD(norm(a, Norm::inf, mask))},
    {"count_non_zero", 1, true, BUILD(count_non_zero(a, mask))},
    {"min_max", 1, true, BUILD([](const Extrema& e) { return merge({e.min, e.max}); }(min_max(a, mask)))},
    {"mean_stddev", 1, true, BUILD([](const MeanStddev& m) { return merge({m.mean, m.stddev}); }(mean_stddev(a, mask)))},
};
// clang-format on

struct Layout {
    const char* name;
    Size size;
    int margin;  ///< Pixels beside each row. With any, each image starts at another odd offset.
    bool masked;
};

constexpr std::array<Layout, 6> layouts{{{"1919_wide", {1919, 4321}, 0, false},
                                         {"4095_wide", {4095, 2025}, 1, false},
                                         {"offset_views", {3840, 2160}, 16, false},
                                         {"masked", {3840, 2160}, 0, true},
                                         {"tall", {50, 165'888}, 0, false},
                                         {"wide", {1'036'801, 8}, 16, false}}};

/// Images are cut from these in turn, so that no cache holds them.
struct Arenas {
    std::map<Depth, Mat> inputs;
    Mat masks;
    Mat outputs;
};

class Trial {
public:
    Trial(const Operation& operation, Type type, const Layout& layout)
        : operation_(operation), type_(type), layout_(layout) {}

    std::string name() const {
        return std::string(operation_.name) + "," + to_string(type_) + "," + layout_.name;
    }

    /// Queues call number `turn`, and returns the bytes that it must move.
    double call(int turn, const Arenas& arenas, const Stream& stream) const {
        const Mat a = cut(arenas.inputs.at(type_.depth), type_, 2 * turn, 3);
        const Mat b = cut(arenas.inputs.at(type_.depth), type_, 2 * turn + 1, 5);
        const Expr mask = layout_.masked ? Expr(cut(arenas.masks, Depth::u8, turn, 0)) : Expr();
        const Expr value = operation_.build(a, b, mask);
        std::size_t bytes = operation_.inputs * size_of(type_) + (layout_.masked ? 1 : 0);
        if (operation_.reduces) {
            eval({{Mat::wrap(arenas.outputs.data(), {1, 1}, value.type(), 0, Memory::device, stream.device()),
                   value}},
                 stream);
        } else {
            eval({{cut(arenas.outputs, value.type(), turn, 7), value, mask}}, stream);
            bytes += size_of(value.type()) * (layout_.masked ? 2 : 1);
        }
        return static_cast<double>(bytes * layout_.size.area());
    }

private:
    Mat cut(const Mat& arena, Type type, int turn, int left) const {
        const std::size_t step = (layout_.size.width + layout_.margin) * size_of(type);
        const std::size_t bytes = (step * layout_.size.height / 512 + 1) * 512;
        const std::size_t start =
            turn % (arena_bytes / bytes) * bytes + (layout_.margin > left ? left * size_of(type) : 0);
        return Mat::wrap(arena.row<std::byte>(0) + start, layout_.size, type, step, Memory::device,
                         arena.device());
    }

    const Operation& operation_;
    Type type_;
    const Layout& layout_;
};

Arenas make_arenas(const Stream& stream) {
    const auto repeated = [&](unsigned seed, int low, int high, Depth depth) {
        constexpr int side = 1024;
        const int rows = static_cast<int>(arena_bytes / size_of(depth) / side);
        return eval(pad(convert(noise({side, side}, 1, seed, low, high), depth), {.bottom = rows - side},
                        Border::wrap),
                    stream);
    };
    Arenas arenas{{}, repeated(7, 0, 1, Depth::u8), repeated(7, 0, 1, Depth::u8)};
    for (int code = 0; code <= static_cast<int>(Depth::bf16); ++code)
        arenas.inputs[static_cast<Depth>(code)] = repeated(8, 1, 80, static_cast<Depth>(code));
    stream.synchronize();
    return arenas;
}

std::vector<Trial> list_trials(const std::function<bool(const std::string&)>& wanted) {
    std::vector<Trial> trials;
    for (const Operation& operation : operations) {
        for (int code = 0; code <= static_cast<int>(Depth::bf16); ++code) {
            const auto depth = static_cast<Depth>(code);
            if (is_float(depth) && std::string_view(operation.name) == "shift_right") continue;
            for (const int channels : {1, 3, 4}) {
                for (const Layout& layout : layouts) {
                    if (const Trial trial(operation, {depth, channels}, layout); wanted(trial.name()))
                        trials.push_back(trial);
                }
            }
        }
    }
    return trials;
}

/// There are thousands of kernels, so all cores compile them first.
void warm_up(const std::vector<Trial>& trials, const Arenas& arenas, Device device) {
    std::atomic<std::size_t> next = 0;
    const auto work = [&] {
        const Stream stream(device);
        for (std::size_t i = next++; i < trials.size(); i = next++)
            trials[i * 7919 % trials.size()].call(0, arenas, stream);
        stream.synchronize();
    };
    std::vector<std::future<void>> workers(std::thread::hardware_concurrency());
    for (auto& worker : workers) worker = std::async(std::launch::async, work);
    for (auto& worker : workers) worker.get();
}

}  // namespace

void sweep(const std::function<bool(const std::string&)>& wanted, double bandwidth, const Stream& stream,
           std::ostream& csv) {
    const std::vector<Trial> trials = list_trials(wanted);
    const Arenas arenas = make_arenas(stream);
    if (stream.device().is_cuda()) warm_up(trials, arenas, stream.device());
    csv << "operation,type,layout,pixfuse_us,limit_us\n";
    int listed = 0;
    double logarithms = 0;
    for (const Trial& trial : trials) {
        const double limit = trial.call(0, arenas, stream) / bandwidth + launch_microseconds;
        const int calls = std::clamp(static_cast<int>(400 / limit), 3, 40);
        double time = HUGE_VAL;
        for (int run = 0; run < 2; ++run) {
            stream.synchronize();
            const auto start = std::chrono::steady_clock::now();
            for (int i = 1; i <= calls; ++i) trial.call(run * calls + i, arenas, stream);
            stream.synchronize();
            time = std::min(
                time,
                std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
                    calls);
        }
        csv << trial.name() << ',' << std::round(time * 10) / 10 << ',' << std::round(limit * 10) / 10
            << '\n';
        logarithms += std::log(time / limit);
        if (time <= listed_above * limit) continue;
        ++listed;
        std::printf("%-40s %9.1f %9.1f %7.2f\n", trial.name().c_str(), time, limit, time / limit);
    }
    std::printf("%d of %zu cases are above %.1f times their limit; the geometric mean is %.2f\n", listed,
                trials.size(), listed_above, std::exp(logarithms / static_cast<double>(trials.size())));
}

}  // namespace pixfuse::bench
