#include <pixfuse/opencv/detail/queue.hpp>

#include <tuple>

#include "bindings.hpp"
#include "opencv/plan.hpp"
#include "submission.hpp"

// Each rule becomes a function of pixfuse._core._rules that gives a Plan.
namespace pixfuse::python {
namespace {

using M = const Mat&;
using Either = const rules::Operand&;

void put(Plan& plan, const rules::Result& result) {
    plan.results.push_back(result);
}
void put(Plan& plan, const rules::Reduced& reduced) {
    plan.results.push_back(reduced.output);
    plan.value = reduced.value;
}
void put(Plan& plan, const std::vector<rules::Result>& results) {
    plan.results = results;
}

std::vector<rules::Result> both(const Expr& first, const Expr& second) {
    return {first, second};
}

template <class R, class... Parameters>
void define(nb::module_& module, const char* name, R (*rule)(Parameters...)) {
    module.def(name, [name, rule](const nb::args& given) {
        if (given.size() != sizeof...(Parameters)) refuse_type(name, "the number of arguments is wrong");
        Call call(name);
        auto next = [&given, index = 0]() mutable -> nb::handle { return given[index++]; };
        const std::tuple<std::decay_t<Parameters>...> arguments{
            Parameter<std::decay_t<Parameters>>::read(call, next())...};
        Plan plan{name, std::move(call.uses.reads), call.reads_gpu_mat};
        put(plan, std::apply(rule, arguments));
        return plan;
    });
}

template <rules::Binary operation>
rules::Result binary(Either a, Either b, M mask, double scale, DepthCode depth) {
    return rules::binary(operation, a, b, {mask, scale, depth});
}

template <Expr (*function)(const Expr&, std::optional<Depth>)>
rules::Result unary(M x) {
    return function(x, {});
}

void bind_elementwise(nb::module_& m) {
    define(m, "add", binary<rules::Binary::add>);
    define(m, "subtract", binary<rules::Binary::subtract>);
    define(m, "multiply", binary<rules::Binary::multiply>);
    define(m, "divide", binary<rules::Binary::divide>);
    define(m, "absdiff", binary<rules::Binary::absdiff>);
    define(m, "min", binary<rules::Binary::min>);
    define(m, "max", binary<rules::Binary::max>);
    define(m, "bitwise_and", binary<rules::Binary::bitwise_and>);
    define(m, "bitwise_or", binary<rules::Binary::bitwise_or>);
    define(m, "bitwise_xor", binary<rules::Binary::bitwise_xor>);
    define(m, "bitwise_not", rules::bitwise_not);
    define(m, "compare", rules::compare);
    define(
        m, "addWeighted", +[](M a, double alpha, M b, double beta, double gamma, DepthCode depth) {
            return rules::add_weighted(a, alpha, b, beta, gamma, depth);
        });
    define(m, "shift", rules::shift);
    define(m, "inRange", rules::in_range);
    define(m, "abs", unary<pixfuse::abs>);
    define(m, "sqr", unary<sqr>);
    define(m, "sqrt", unary<pixfuse::sqrt>);
    define(m, "exp", unary<pixfuse::exp>);
    define(m, "log", unary<pixfuse::log>);
    define(
        m, "pow", +[](M x, double power) { return rules::Result(pow(x, power)); });
    define(m, "copyTo", rules::copy);
    define(m, "setTo", rules::fill);
    define(
        m, "convertTo", +[](M x, DepthCode depth, double alpha, double beta) {
            return rules::convert(x, depth, alpha, beta);
        });
    define(m, "convertFp16", rules::convert_fp16);
}

/// Two planes, or with an empty `y` the channels of `x`.
Cartesian vectors(const char* name, M x, M y) {
    return !y.empty() || x.empty() ? rules::planes(name, x, y) : rules::planes(name, x);
}

void bind_polar(nb::module_& m) {
    define(
        m, "magnitude",
        +[](M a, M b) { return rules::Result(rules::magnitude(vectors("magnitude", a, b))); });
    define(
        m, "magnitudeSqr", +[](M a, M b) {
            const auto [x, y] = vectors("magnitudeSqr", a, b);
            return rules::Result(magnitude_sqr(x, y));
        });
    define(
        m, "phase", +[](M a, M b, bool degrees) {
            const auto [x, y] = vectors("phase", a, b);
            return rules::Result(phase(x, y, rules::angle_unit(degrees)));
        });
    define(
        m, "cartToPolar", +[](M a, M b, bool degrees) {
            const Polar polar = rules::cart_to_polar(vectors("cartToPolar", a, b), degrees);
            return both(polar.magnitude, polar.angle);
        });
    define(
        m, "polarToCart", +[](M length, M angle, bool degrees) {
            const Cartesian planes =
                angle.empty() && !length.empty() ? [&] {
                    const auto [radius, turn] = vectors("polarToCart", length, angle);
                    return polar_to_cart(radius, turn, rules::angle_unit(degrees));
                }()
                                                 : rules::polar_to_cart(length, angle, degrees);
            return both(planes.x, planes.y);
        });
    define(m, "mulSpectrums", rules::multiply_spectra);
}

void bind_layout(nb::module_& m) {
    define(
        m, "merge", +[](const std::vector<Mat>& parts) { return rules::Result(merge(parts)); });
    define(
        m, "split", +[](M x) {
            const std::vector<Expr> planes = split(x);
            return std::vector<rules::Result>(planes.begin(), planes.end());
        });
    define(
        m, "transpose", +[](M x) { return rules::Result(transpose(x)); });
    define(m, "flip", rules::flip);
    define(m, "copyMakeBorder", rules::make_border);
    define(
        m, "LookUpTable", +[](M x, M table) { return rules::look_up(x, rules::make_table(table)); });
}

void bind_statistics(nb::module_& m) {
    define(
        m, "sum", +[](M x, M mask) { return rules::total(rules::Total::sum, x, mask); });
    define(
        m, "absSum", +[](M x, M mask) { return rules::total(rules::Total::abs_sum, x, mask); });
    define(
        m, "sqrSum", +[](M x, M mask) { return rules::total(rules::Total::sqr_sum, x, mask); });
    define(m, "norm", rules::norm);
    define(m, "normDiff", rules::norm_diff);
    define(m, "minMax", rules::min_max);
    define(
        m, "minMaxLoc", +[](M x, M mask) {
            const Expr found = rules::located_extrema(x, mask);
            return rules::Reduced{found, found};
        });
    define(
        m, "findMinMaxLoc", +[](M x, M mask) {
            const auto results = rules::find_min_max_loc(x, mask);
            return std::vector(results.begin(), results.end());
        });
    define(m, "countNonZero", rules::count_non_zero);
    define(m, "meanStdDev", rules::mean_stddev);
    define(
        m, "reduce", +[](M x, int dimension, int operation, DepthCode depth) {
            return rules::reduce(x, dimension, operation, depth);
        });
    define(
        m, "normalize", +[](M x, double alpha, double beta, int type, DepthCode depth, M mask) {
            return rules::normalize(x, alpha, beta, type, depth, mask);
        });
    define(m, "integral", rules::integral);
    define(
        m, "sqrIntegral", +[](M x) { return rules::Result(sqr_integral(x)); });
    define(
        m, "rectStdDev",
        +[](M sums, M squares, Rect rect) { return rules::Result(rect_stddev(sums, squares, rect)); });
}

/// The source's depth and channels, and the result's depth; then the anchor, and the two borders.
rules::Filtering filtering(const Weights& types, const Weights& placing) {
    const auto whole = [](const Weights& numbers, int index) { return static_cast<int>(numbers.at(index)); };
    return {{static_cast<Depth>(whole(types, 0)), whole(types, 1)},
            static_cast<Depth>(whole(types, 2)),
            whole(placing, 0),
            whole(placing, 1),
            whole(placing, 2),
            whole(placing, 3)};
}

void bind_image_processing(nb::module_& m) {
    using W = const Weights&;
    define(m, "cvtColor", rules::convert_color);
    define(m, "resize", rules::resize);
    define(
        m, "separableFilter", +[](M x, W types, W placing, W across, W down) {
            return rules::separable_filter(filtering(types, placing), across, down)(x);
        });
    define(
        m, "gaussianFilter", +[](M x, W types, W placing, Size taps, double sigma_x, double sigma_y) {
            return rules::gaussian_filter(filtering(types, placing), taps, sigma_x, sigma_y)(x);
        });
    define(
        m, "boxFilter", +[](M x, W types, W placing, Size taps, const Scalar& border) {
            return rules::box_filter(filtering(types, placing), taps, border)(x);
        });
    define(
        m, "sobelFilter", +[](M x, W types, W placing, int order_x, int order_y, int taps, double scale) {
            return rules::sobel_filter(filtering(types, placing), order_x, order_y, taps, scale)(x);
        });
}

/// A plan whose second result, if it has one, is the level that the device finds; and the level otherwise.
nb::tuple plan_threshold(Given<Mat> source, double level, double value, int type, nb::handle stream) {
    Call call("threshold");
    const Mat x = source.read(call);
    const LaneRef named = named_lane(call.name, stream);
    const LaneRef lane = named ? named : null_lane();
    std::optional<rules::Thresholded> made;
    const auto apply_rule = [&] {
        made = rules::threshold(x, level, value, type, rules::Queue(lane->stream));
    };
    if (type > static_cast<int>(Threshold::to_zero_inverse)) {
        Submission::run(lane, call.uses, apply_rule);  // It may read the pixels to find the level.
    } else {
        apply_rule();
    }
    Plan plan{call.name, std::move(call.uses.reads), call.reads_gpu_mat, {made->image}};
    if (made->level.defined()) plan.results.emplace_back(made->level);
    return nb::make_tuple(std::move(plan), made->level.defined() ? nb::none() : nb::cast(made->known_level));
}

}  // namespace

void bind_opencv(nb::module_& module) {
    nb::module_ m = module.def_submodule("_rules");
    nb::class_<Plan>(m, "Plan", nb::pooled())
        .def("write", &Plan::write, nb::arg("destinations"), nb::arg("stream").none())
        .def("fetch", &Plan::fetch, nb::arg("stream") = nb::none())
        .def("interleave", [](Plan& self) {
            self.results = {merge({self.results.at(0).value, self.results.at(1).value})};
        });
    bind_buffers(m);
    bind_elementwise(m);
    bind_polar(m);
    bind_layout(m);
    bind_statistics(m);
    bind_image_processing(m);
    define(m, "gemm", rules::gemm);
    define(m, "dft", rules::dft);
    define(m, "convolve", rules::convolve);
    m.def("threshold", plan_threshold, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace pixfuse::python
