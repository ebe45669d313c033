#include <pixfuse/opencv/detail/queue.hpp>

#include <tuple>

#include "bindings.hpp"
#include "opencv/rule.hpp"
#include "submission.hpp"

// The rules that hand-written functions of pixfuse.opencv call.
namespace pixfuse::python {
namespace {

using M = const Mat&;

std::vector<rules::Result> both(const Expr& first, const Expr& second) {
    return {first, second};
}

void bind_elementwise(nb::module_& m) {
    define(m, "inRange", rules::in_range);
    define(m, "copyTo", rules::copy);
    define(m, "setTo", rules::fill);
    define(
        m, "convertTo", +[](M x, DepthCode depth, double alpha, double beta) {
            return rules::convert(x, depth, alpha, beta);
        });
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
        m, "buildWarpMaps", +[](const Matrix& matrix, int rows, bool inverse, Size size) {
            const auto [x, y] = rules::warp_maps(matrix, rows, inverse, size);
            return both(x, y);
        });
    define(
        m, "LookUpTable", +[](M x, M table) { return rules::look_up(x, rules::make_table(table)); });
    define(
        m, "checkTable", +[](M table) {
            rules::look_up(Mat({}, {Depth::u8, table.channels()}), rules::make_table(table));
        });
}

void bind_statistics(nb::module_& m) {
    define(
        m, "sum", +[](M x, M mask) { return rules::total(x, mask, rules::Total::sum); });
    define(
        m, "absSum", +[](M x, M mask) { return rules::total(x, mask, rules::Total::abs_sum); });
    define(
        m, "sqrSum", +[](M x, M mask) { return rules::total(x, mask, rules::Total::sqr_sum); });
    define(m, "norm", rules::norm);
    define(m, "normDiff", rules::norm_diff);
    define(m, "minMax", rules::min_max);
    define(
        m, "minMaxLoc", +[](M x, M mask) {
            const Expr found = rules::located_extrema(x, mask);
            return rules::Reduced{found, found};
        });
    define(m, "findMinMaxLoc", rules::find_min_max_loc);
    define(m, "countNonZero", rules::count_non_zero);
    define(m, "meanStdDev", rules::mean_stddev);
}

void bind_analysis(nb::module_& m) {
    define(m, "calcHist", rules::count_bytes);
    define(m, "evenLevels", rules::even_levels);
    define(m, "histEven", rules::count_even);
    define(m, "histRange", rules::count_between);
    define(m, "connectedComponents", rules::components);
    define(m, "detectEdges", rules::detect_edges);
    define(m, "detectEdgesOfGradient", rules::edges_of_gradient);
    define(m, "downloadResults", rules::unpack_lines);
    define(m, "track", rules::track);
    define(m, "matchPaths", rules::disparity_by_paths);
    define(m, "detectFast", rules::detect_fast);
    define(m, "detectOrb", rules::detect_orb);
    define(m, "describeOrb", rules::describe_orb);
    define(m, "matchNearest", rules::match_nearest);
    define(m, "matchWithin", rules::match_within);
}

/// An outcome whose second result, if it has one, is the level that the device finds; and the level
/// otherwise.
nb::tuple threshold_outcome(Given<Mat> source, double level, double value, int type, nb::handle stream) {
    Call call("threshold");
    const Mat x = source.read(call);
    const StreamRef named = named_stream(call.name, stream);
    const StreamRef bound = named ? named : null_stream();
    std::optional<rules::Thresholded> made;
    const auto apply_rule = [&] {
        made = rules::threshold(x, level, value, type, rules::CvStream(bound->stream));
    };
    if (type > static_cast<int>(Threshold::to_zero_inverse)) {
        Submission::run(bound, call.uses, apply_rule);  // The rule may read the pixels to find the level.
    } else {
        apply_rule();
    }
    Outcome outcome{call.name, std::move(call.uses.reads), call.reads_gpu_mat, {made->image}};
    if (made->level.defined()) outcome.results.emplace_back(made->level);
    return nb::make_tuple(std::move(outcome),
                          made->level.defined() ? nb::none() : nb::cast(made->known_level));
}

}  // namespace

void bind_opencv(nb::module_& module) {
    nb::module_ m = module.def_submodule("_rules");
    nb::class_<Outcome>(m, "Outcome", nb::pooled())
        .def("write", &Outcome::write, nb::arg("destinations"), nb::arg("stream").none())
        .def("fetch", &Outcome::fetch, nb::arg("stream") = nb::none())
        .def("interleave", [](Outcome& self) {
            self.results = {merge({self.results.at(0).value, self.results.at(1).value})};
        });
    bind_buffers(m);
    bind_entries(m);
    bind_elementwise(m);
    bind_polar(m);
    bind_layout(m);
    bind_statistics(m);
    bind_analysis(m);
    m.def("threshold", threshold_outcome, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace pixfuse::python
