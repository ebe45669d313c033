#pragma once

#include <pixfuse/lists.hpp>
#include <pixfuse/opencv/detail/rules.hpp>

// Not for users: it may change in any release. As rules.hpp, for the analysis of cudaimgproc.
namespace pixfuse::opencv::rules {

template <class Member>
struct MemberOf;
template <class Owner, class Type>
struct MemberOf<Type Owner::*> {
    using State = Owner;
    using Value = Type;
};

/// The two rules of a property. Its value is checked when it is used.
template <auto member>
typename MemberOf<decltype(member)>::Value get(const typename MemberOf<decltype(member)>::State* state) {
    return state->*member;
}
template <auto member>
void set(typename MemberOf<decltype(member)>::State* state,
         typename MemberOf<decltype(member)>::Value value) {
    state->*member = value;
}

/// An output whose size only the device knows.
struct Listed {
    Found found;
    bool are_lines = false;  ///< Their votes go into a second row.
};
/// Waits for the count. The output is one row of the entries, or empty.
PIXFUSE_API Result settle(const Listed& list, const CvStream& queue);

PIXFUSE_API Result count_bytes(const Mat& x, const Mat& mask);
PIXFUSE_API Result even_levels(int count, int lower, int upper);
/// `channel` is one of four, or -1 for an image of one.
PIXFUSE_API Result count_even(const Mat& x, int channel, int bins, int lower, int upper);
PIXFUSE_API Result count_between(const Mat& x, int channel, const Mat& levels);

struct Clahe {
    double clip_limit;
    Size tiles;
    int bit_shift;
};
PIXFUSE_API Clahe make_clahe(double clip_limit, Size tiles);
PIXFUSE_API Result apply_clahe(const Clahe* settings, const Mat& x);

struct Canny {
    double low;
    double high;
    int taps;
    bool euclidean;
};
PIXFUSE_API Canny make_canny(double low, double high, int taps, bool euclidean);
PIXFUSE_API Result detect_edges(const Canny* settings, const Mat& x);
PIXFUSE_API Result edges_of_gradient(const Canny* settings, const Mat& dx, const Mat& dy);

struct Cornerness {
    Type source;
    int block;
    int taps;
    int border;
    bool harris;
    double k;
};
PIXFUSE_API Cornerness make_cornerness(Type source, int block, int taps, int border, bool harris, double k);
PIXFUSE_API Result cornerness_of(const Cornerness* settings, const Mat& x);

struct Corners {
    Cornerness measure;
    int capacity;
    double quality;
    double min_distance;
};
PIXFUSE_API Corners make_corners(Type source, int capacity, double quality, double min_distance, int block,
                                 bool harris, double k);
PIXFUSE_API Listed detect_corners(const Corners* settings, const Mat& x, const Mat& mask);

struct Lines {
    float rho;
    float theta;
    int threshold;
    bool sorts;
    int capacity;
};
PIXFUSE_API Lines make_lines(float rho, float theta, int threshold, bool sorts, int capacity);
PIXFUSE_API Listed detect_lines(const Lines* settings, const Mat& edges);
/// The lines and the votes of what that gave.
PIXFUSE_API std::array<Result, 2> unpack_lines(const Mat& packed);

struct Segments {
    float rho;
    float theta;
    int min_length;
    int max_gap;
    int capacity;
    int threshold;
};
PIXFUSE_API Segments make_segments(float rho, float theta, int min_length, int max_gap, int capacity,
                                   int threshold);
PIXFUSE_API Listed detect_segments(const Segments* settings, const Mat& edges);

struct Circles {
    float cell;
    float min_distance;
    int edge_level;
    int threshold;
    int min_radius;
    int max_radius;
    int capacity;
};
PIXFUSE_API Circles make_circles(float cell, float min_distance, int edge_level, int threshold,
                                 int min_radius, int max_radius, int capacity);
PIXFUSE_API Listed detect_circles(const Circles* settings, const Mat& x);

struct Matching {
    Type source;
    int method;
};
PIXFUSE_API Matching make_matching(Type source, int method, Size block);
PIXFUSE_API Result match(const Matching* settings, const Mat& image, const Mat& patch);

PIXFUSE_API Result components(const Mat& x, int connectivity, int label_type);
PIXFUSE_API Reduced spatial_moments(const Mat& x, bool binary, int order, int depth);

}  // namespace pixfuse::opencv::rules
