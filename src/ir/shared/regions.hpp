#pragma once

// What measure_labels gathers. The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// It starts as 0. All are integers, so the order in which pixels are added does not show.
struct RegionTotals {
    unsigned long long x_sum;
    unsigned long long y_sum;
    unsigned area;
    // These four only grow: the greatest ~x, ~y, x and y.
    unsigned not_left;
    unsigned not_top;
    unsigned right;
    unsigned bottom;

    /// Any of the three may be null.
    void write(int* its_area, int* box, double* centroid) const {
        if (its_area != nullptr) *its_area = static_cast<int>(area);
        if (box != nullptr) {
            box[0] = area == 0 ? 0 : static_cast<int>(~not_left);
            box[1] = area == 0 ? 0 : static_cast<int>(~not_top);
            box[2] = area == 0 ? 0 : static_cast<int>(right - ~not_left + 1);
            box[3] = area == 0 ? 0 : static_cast<int>(bottom - ~not_top + 1);
        }
        if (centroid != nullptr) {
            centroid[0] = area == 0 ? 0 : static_cast<double>(x_sum) / area;
            centroid[1] = area == 0 ? 0 : static_cast<double>(y_sum) / area;
        }
    }
};

}  // namespace pixfuse::ir
