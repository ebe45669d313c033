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

/// The pixels of a cell's line, one for each step along its longer axis.
struct Line {
    Line(int cell_distance, Direction normal, int width, int height)
        : is_flat(fabs(normal.y) >= fabs(normal.x)),
          distance(static_cast<float>(cell_distance)),
          along(is_flat ? normal.x : normal.y),
          aside(is_flat ? normal.y : normal.x),
          room(static_cast<float>(is_flat ? height : width)),
          steps(is_flat ? width : height) {}

    /// The other coordinate, which only rises or only falls.
    float aside_at(int step) const { return rint((distance - static_cast<float>(step) * along) / aside); }
    bool is_inside(int step) const { return step < steps && aside_at(step) >= 0 && aside_at(step) < room; }
    Spot spot_at(int step) const {
        const auto other = static_cast<int>(aside_at(step));
        return is_flat ? Spot{step, other} : Spot{other, step};
    }

    bool is_flat;
    float distance;
    float along;
    float aside;
    float room;
    int steps;
};

/// The payload of trace_segments. in[1] is the normals, in[2] a list of cells of vote_lines, and in[3] its
/// count.
struct Tracing {
    int middle;
    int least_length;
    int longest_gap;

    /// Gives `found` each Segment of the line.
    template <class IsSet, class Found>
    void walk(const Line& line, IsSet is_set, Found found) const {
        int first = -1;
        int last = 0;
        const auto end_segment = [&] {
            if (first >= 0 && last - first >= least_length)
                found(Segment{line.spot_at(first), line.spot_at(last)});
        };
        for (int step = 0; step < line.steps; ++step) {
            if (!line.is_inside(step) || !is_set(line.spot_at(step))) continue;
            if (first < 0 || step - last - 1 > longest_gap) {
                end_segment();
                first = step;
            }
            last = step;
        }
        end_segment();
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
            const auto place_at = [&](int radius) {
                const auto away = static_cast<float>(radius);
                return Direction{(static_cast<float>(spot.x) + away * dx) * cells_per_pixel,
                                 (static_cast<float>(spot.y) + away * dy) * cells_per_pixel};
            };
            const auto is_inside = [&](Direction at) {
                return at.x >= 0 && at.x < static_cast<float>(across) && at.y >= 0 &&
                       at.y < static_cast<float>(down);
            };
            if (!is_inside(place_at(least))) continue;
            int last = is_inside(place_at(greatest)) ? greatest : least;
            while (last < greatest && is_inside(place_at(last + 1))) ++last;
            for (int radius = least; radius <= last; ++radius)
                vote(Spot{static_cast<int>(place_at(radius).x), static_cast<int>(place_at(radius).y)});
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
