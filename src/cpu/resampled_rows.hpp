#pragma once

#include <vector>

#include "cpu/loops/resampling.hpp"
#include "cpu/row_buffer.hpp"
#include "cpu/row_cache.hpp"
#include "ir/shared/stencils.hpp"

namespace pixfuse::cpu {

/// Whether a pixel has more taps as the image shrinks.
constexpr bool widens(ir::Sampling sampling) {
    return sampling == ir::Sampling::area || ir::is_antialiased(sampling);
}

/// Calls `visit` with the ir::Taps or ir::KernelTaps of one pixel of a resize, along one axis.
template <class T, class Visit>
auto with_taps(ir::Sampling sampling, int index, ir::Scale scale, int size, Visit visit) {
    return ir::has_kernel_taps(sampling) ? visit(ir::kernel_taps<T>(sampling, index, scale, size))
                                         : visit(ir::resampling_taps<T>(sampling, index, scale, size));
}

/// The first pass of a resize: the rows of its source, at the width of its result.
template <class T>
class ResampledRows {
public:
    /// Any `rows_kept` taps of one row of the result stay valid together.
    ResampledRows(const ir::Instruction& resize, const ir::Scaling& scaling, Columns wanted, int rows_kept,
                  std::unique_ptr<SourceRows> source);

    /// For a tap of row y of the result, which reads row `source_y`.
    const T* row(int y, int tap, int source_y);

private:
    /// The rows that are needed are numbered in order, and each has its place in a ring.
    struct Place {
        std::int64_t number = -1;
        std::shared_ptr<detail::Block> memory;
    };

    using Tap = typename Stretch<T>::Tap;

    void list_taps(Columns wanted);
    /// Tells whether the taps suit the PickingLoop.
    bool list_picks();
    /// Fills the lanes from one channel of a pixel on, and tells whether their bytes lie near enough to the
    /// start.
    bool pick(const Tap* tap, std::size_t channel, PickedTap& picked) const;
    void list_stretches();
    int source_row_of(std::int64_t number) const;
    int group_size() const { return picks_.empty() ? rows_at_once : picked_rows_at_once; }
    void resample_group(std::int64_t first);

    ResamplingLoops<T> loops_ = resampling_loops(T{});
    PickingLoop picking_ = picking_loop();
    ir::ResizeForm form_;
    ir::Scaling scaling_;
    std::size_t channels_;
    std::size_t first_element_;
    std::size_t pixels_;  ///< Rounded up, so that loops need no tail.
    /// The rows of the result share no source row, and skip some. So they number their taps instead.
    bool skips_rows_;
    std::int64_t last_number_;
    CachedSource source_;
    std::vector<Place> ring_;
    int taps_per_pixel_ = 0;
    std::vector<Tap> taps_;
    /// A resize has either these or stretches.
    std::vector<PickedTap> picks_;
    std::vector<Stretch<T>> stretches_;
    RowBuffer<T> room_;
};

}  // namespace pixfuse::cpu
