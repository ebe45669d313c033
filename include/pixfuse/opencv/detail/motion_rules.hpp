#pragma once

#include <pixfuse/opencv/detail/queue.hpp>

#include <functional>

// Not for users: it may change in any release. As rules.hpp, for cudabgsegm and cudaoptflow.
namespace pixfuse::opencv::rules {

/// An output, and an object's next state, which are written together.
struct Updated {
    Result output;
    Result state;
    Mat in_place;                          ///< The image for the state. If it is empty, a new one is made.
    std::function<void(const Mat&)> keep;  ///< Gets that image, once the work is queued.
};

inline Output output_for_state(const Updated& updated, const CvStream& queue) {
    const Result& state = updated.state;
    const bool is_new = updated.in_place.empty();
    return {&state, is_new ? queue.allocate(state.size, state.type, false) : updated.in_place, is_new};
}

/// What a background subtractor has seen since it last started over.
struct Learned {
    Mat model;
    Size size;
    Type type;
    int modes = 0;
    std::int64_t frames = 0;
};

struct Mog2 {
    int history;
    double threshold;
    bool detects_shadows;
    int shadow_value;
    double darkest_shadow;
    int modes;
    double background_ratio;
    double joining_threshold;
    double first_variance;
    double least_variance;
    double greatest_variance;
    double pruning;
    Learned learned;
};
PIXFUSE_API Mog2 make_mog2(int history, double threshold, bool detects_shadows);
PIXFUSE_API Updated apply_mog2(Mog2* state, const Mat& frame, double rate);
PIXFUSE_API Result background_of_mog2(const Mog2* state);

struct Mog {
    int history;
    int modes;
    double background_ratio;
    double noise;
    Learned learned;
};
PIXFUSE_API Mog make_mog(int history, int modes, double background_ratio, double noise);
PIXFUSE_API Updated apply_mog(Mog* state, const Mat& frame, double rate);
PIXFUSE_API Result background_of_mog(const Mog* state);

struct Farneback {
    int levels;
    double scale;
    bool halving;
    int window;
    int iterations;
    int radius;
    double sigma;
    int flags;
};
PIXFUSE_API Farneback make_farneback(int levels, double scale, bool halving, int window, int iterations,
                                     int radius, double sigma, int flags);
PIXFUSE_API Result flow_by_farneback(const Farneback* settings, const Mat& earlier, const Mat& later,
                                     const Mat& guess);

struct TvL1 {
    double time_step;
    double data_weight;
    double coupling;
    int scales;
    int warps;
    double tolerance;
    int iterations;
    double scale;
    double lighting;
    bool uses_guess;
};
PIXFUSE_API TvL1 make_tv_l1(double time_step, double data_weight, double coupling, int scales, int warps,
                            double tolerance, int iterations, double scale, double lighting, bool uses_guess);
PIXFUSE_API Result flow_by_tv_l1(const TvL1* settings, const Mat& earlier, const Mat& later,
                                 const Mat& guess);

/// Each of cv::cuda's classes has a type of its own for its state.
template <bool is_dense>
struct LucasKanade {
    Size window;
    int levels;
    int iterations;
    bool uses_guess;
};
using DenseLk = LucasKanade<true>;
using SparseLk = LucasKanade<false>;
PIXFUSE_API DenseLk make_dense_lk(Size window, int levels, int iterations, bool uses_guess);
PIXFUSE_API Result flow_by_lk(const DenseLk* settings, const Mat& earlier, const Mat& later,
                              const Mat& guess);
PIXFUSE_API SparseLk make_sparse_lk(Size window, int levels, int iterations, bool uses_guess);
/// The points, their status and their errors.
PIXFUSE_API std::vector<Result> track(const SparseLk* settings, const Mat& earlier, const Mat& later,
                                      const Mat& points, const Mat& guess);

}  // namespace pixfuse::opencv::rules
