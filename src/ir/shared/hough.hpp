#pragma once

#include "ir/shared/lists.hpp"

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

// What the Hough transforms do for one pixel or one line. The CPU back end includes this file and NVRTC
// compiles it. Each primitive's in[0] is the 8U edges, and votes are 32S.
namespace pixfuse::ir {

#ifndef __CUDACC_RTC__
using std::fabs;
using std::rint;
using std::sqrt;
#endif

struct Direction {
    float x;
    float y;
};

/// vote_lines has a row for each normal of in[1], which is scaled by 1 / rho. Its middle column is for the
/// line through (0, 0).
inline int line_distance(Spot spot, Direction normal) {
    return static_cast<int>(
        rint(static_cast<float>(spot.x) * normal.x + static_cast<float>(spot.y) * normal.y));
}

struct Segment {
    Spot from;
    Spot to;
};

/// The payload of trace_segments. in[1] is the normals, in[2] a list of cells of vote_lines, and in[3] its
/// count.
struct Tracing {
    int middle;
    int least_length;
    int longest_gap;

    /// Walks a cell's line along its longer axis, and gives `found` each Segment.
    template <class IsSet, class Found>
    void walk(int column, Direction normal, int width, int height, IsSet is_set, Found found) const {
        const bool is_flat = fabs(normal.y) >= fabs(normal.x);
        const float along = is_flat ? normal.x : normal.y;
        const float aside = is_flat ? normal.y : normal.x;
        const auto room = static_cast<float>(is_flat ? height : width);
        const int steps = is_flat ? width : height;
        Segment run{};
        int first = -1;
        int last = 0;
        for (int step = 0; step <= steps; ++step) {
            if (first >= 0 && (step == steps || step - last - 1 > longest_gap)) {
                if (last - first >= least_length) found(run);
                first = -1;
            }
            const float other =
                rint((static_cast<float>(column - middle) - static_cast<float>(step) * along) / aside);
            if (step == steps || !(other >= 0 && other < room)) continue;
            const Spot spot =
                is_flat ? Spot{step, static_cast<int>(other)} : Spot{static_cast<int>(other), step};
            if (!is_set(spot)) continue;
            if (first < 0) {
                first = step;
                run.from = spot;
            }
            last = step;
            run.to = spot;
        }
    }
};

/// The payload of vote_centres, whose in[1] is the 32FC2 gradient, and of vote_radii, which has a row for
/// each 32FC2 centre in in[1], whose count is in[2].
struct Radii {
    int least;
    int greatest;
    float cells_per_pixel;

    /// Gives `vote` the cell of each radius, both ways along the gradient.
    template <class Vote>
    void cast(Spot spot, Direction gradient, int across, int down, Vote vote) const {
        const float length = sqrt(gradient.x * gradient.x + gradient.y * gradient.y);
        for (int way = 0; way < 2; ++way) {
            const float dx = (way == 0 ? gradient.x : -gradient.x) / length;
            const float dy = (way == 0 ? gradient.y : -gradient.y) / length;
            for (int radius = least; radius <= greatest; ++radius) {
                const auto away = static_cast<float>(radius);
                const float x = (static_cast<float>(spot.x) + away * dx) * cells_per_pixel;
                const float y = (static_cast<float>(spot.y) + away * dy) * cells_per_pixel;
                if (!(x >= 0 && x < static_cast<float>(across) && y >= 0 && y < static_cast<float>(down)))
                    break;
                vote(Spot{static_cast<int>(x), static_cast<int>(y)});
            }
        }
    }

    /// The column of vote_radii, or -1.
    int column_of(Spot spot, Direction centre) const {
        const float dx = static_cast<float>(spot.x) - centre.x;
        const float dy = static_cast<float>(spot.y) - centre.y;
        const auto radius = static_cast<int>(rint(sqrt(dx * dx + dy * dy)));
        return radius >= least && radius <= greatest ? radius - least : -1;
    }
};

}  // namespace pixfuse::ir
