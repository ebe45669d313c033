#include <algorithm>
#include <cstring>

#include "cpu/loops/windows.hpp"
#include "cpu/mapped.hpp"
#include "cpu/row_blend.hpp"
#include "cpu/row_buffer.hpp"
#include "ir/shared/bilateral.hpp"

// The folds over a window, a row of the result at a time.
namespace pixfuse::cpu {
namespace {

using detail::Arguments;
using ir::Instruction;
using ir::Op;
using Bytes = RowBuffer<std::byte>;

/// With room for loops to run past the end.
Bytes row_of(std::size_t pixels, Type type) {
    return Bytes((pixels + loop_granule) * size_of(type));
}

/// So that it arrives while the row before it is folded.
void prefetch_row(const std::byte* row, std::size_t bytes) {
    for (std::size_t at = 0; at < std::min(bytes, 2 * usual_prefetch_bytes); at += cache_line_bytes)
        __builtin_prefetch(row + at, 0, 2);
}

/// What all folds share: the rows of the source that the window covers, with their borders.
class WindowRows : public Stencil {
protected:
    WindowRows(const Instruction& i, const Arguments& arguments, const std::byte* outside)
        : grid(arguments.payloads[i.payload].as<ir::WindowGrid>()),
          type(i.type),
          pixels(arguments.domain.width),
          elements(pixels * type.channels),
          padded_pixels(pixels + static_cast<std::size_t>(grid.width - 1) * grid.step_x),
          result(row_of(pixels, type)),
          source_(arguments.views[i.view]),
          outside_(outside),
          slots_(std::min((grid.height - 1) * grid.step_y + 1, source_.size.height + 1)),
          rows_(grid.height) {
        if (i.view_depth != type.depth) prepare = conversion_loop(Op::convert, i.view_depth, type.depth);
    }

    /// Makes cell (i, j) the next that cells_for() lists.
    void add_cell(int i, int j) {
        const std::size_t step =
            size_of(Type(type.depth, split != nullptr ? 1 : type.channels)) * grid.step_x;
        places_.push_back({j, i * step});
    }

    /// Adds, in row order, those for which `takes_part(i, j)`.
    template <class Predicate>
    void add_cells(Predicate takes_part) {
        for (int j = 0; j < grid.height; ++j) {
            for (int i = 0; i < grid.width; ++i) {
                if (takes_part(i, j)) add_cell(i, j);
            }
        }
    }

    /// The pixels in each cell, for row y of the result. They stay until another y is asked for.
    CellRows cells_for(int y) {
        const bool slides = follows_latest(y) && grid.step_y == 1;
        if (slides) std::shift_left(rows_.begin(), rows_.end(), 1);
        for (int j = slides ? grid.height - 1 : 0; j < grid.height; ++j) rows_[j] = cell_row(y, j);
        cells_.resize(places_.size());
        std::ranges::transform(places_, cells_.begin(),
                               [this](Place place) { return rows_[place.row] + place.offset; });
        return cells_;
    }

    std::size_t plane_elements() const { return padded_pixels + loop_granule; }

    ir::WindowGrid grid;
    Type type;
    std::size_t pixels;
    std::size_t elements;
    std::size_t padded_pixels;
    Bytes result;
    Loop prepare = nullptr;     ///< What each row goes through first.
    SplitLoop split = nullptr;  ///< If the rows are to be planar.

private:
    struct Slot {
        int shown = -2;  ///< The row of the source; -1 is a constant border's.
        Bytes pixels;
    };

    struct Place {
        int row;
        std::size_t offset;
    };

    const std::byte* cell_row(int y, int j) {
        const int unmapped = y - grid.top + j * grid.step_y;
        const int shown = ir::tap_index(grid.border_y, unmapped, source_.size.height);
        const auto count = static_cast<int>(slots_.size());
        Slot& slot = slots_[count > source_.size.height ? shown + 1 : (unmapped % count + count) % count];
        if (slot.shown != shown) fill(slot.pixels, shown);
        slot.shown = shown;
        return slot.pixels.data();
    }

    void fill(Bytes& row, int shown) {
        if (row.empty()) row = row_of(padded_pixels, type);
        if (interleaved_.empty() && split != nullptr) interleaved_ = row_of(padded_pixels, type);
        if (unprepared_.empty() && prepare != nullptr) unprepared_ = row_of(padded_pixels, source_.type);
        std::byte* const prepared = split != nullptr ? interleaved_.data() : row.data();
        pad(shown, prepare != nullptr ? unprepared_.data() : prepared);
        Tile tile{
            .out = prepared, .in = {unprepared_.data()}, .pixels = padded_pixels, .channels = type.channels};
        if (prepare != nullptr) prepare(tile);
        if (split == nullptr) return;
        std::array<std::byte*, 4> planes{};
        for (int c = 0; c < type.channels; ++c) planes[c] = &row[c * plane_elements() * size_of(type.depth)];
        tile.in[0] = prepared;
        split(tile, planes);
    }

    void pad(int shown, std::byte* out) const {
        const std::size_t bytes = size_of(source_.type);
        if (shown < 0) return fill_pattern(out, padded_pixels * bytes, outside_, bytes);
        const int end = static_cast<int>(padded_pixels) - grid.left;
        for (int x = -grid.left, count = 0; x < end; x += count, out += count * bytes) {
            const int column = ir::tap_index(grid.border_x, x, source_.size.width);
            count = x >= 0 && column == x ? std::min(end, source_.size.width) - x : 1;
            std::memcpy(out, column < 0 ? outside_ : source_.row(shown) + column * bytes, count * bytes);
        }
        if (shown + 1 < source_.size.height) prefetch_row(source_.row(shown + 1), source_.row_bytes());
    }

    detail::View source_;
    const std::byte* outside_;
    std::vector<Slot> slots_;
    std::vector<const std::byte*> rows_;  ///< Of the first cell in each row of the window.
    std::vector<Place> places_;
    std::vector<const std::byte*> cells_;
    Bytes unprepared_;
    Bytes interleaved_;
};

template <class T>
std::vector<T> chained(const Instruction& i, const Arguments& arguments) {
    std::vector<T> values(i.weight_payloads * sizeof(ir::Payload) / sizeof(T));
    if (!values.empty())
        std::memcpy(values.data(), &arguments.payloads[i.weights], values.size() * sizeof(T));
    return values;
}

template <class T>
class WindowSum final : public WindowRows {
public:
    WindowSum(const Instruction& i, const Arguments& arguments, const std::byte* outside)
        : WindowRows(i, arguments, outside),
          weights_(chained<T>(i, arguments)),
          blend_(i.variant.window_form().guarded) {
        if (weights_.empty()) weights_.assign(1 + grid.width * grid.height, 1);
        add_cells([](int, int) { return true; });
    }

private:
    std::byte* compute(int y) override {
        const CellRows cells = cells_for(y);
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            if (weights_[1 + cell] != 0)
                blend_.add(weights_[1 + cell], reinterpret_cast<const T*>(cells[cell]));
        }
        blend_.finish({reinterpret_cast<T*>(result.data()), detail::round_up(elements, loop_granule)},
                      weights_[0]);
        return result.data();
    }

    std::vector<T> weights_;
    RowBlend<T> blend_;
};

class WindowExtreme final : public WindowRows {
public:
    WindowExtreme(const Instruction& i, const Arguments& arguments, const std::byte* outside)
        : WindowRows(i, arguments, outside), fold_(extremum_loop(i.op == Op::window_max, type.depth)) {
        const std::vector list = chained<std::uint32_t>(i, arguments);
        if (!list.empty()) {
            for (const std::uint32_t word : std::span(list).subspan(1, list[0]))
                add_cell(ir::ListedCell::unpack(word).i, ir::ListedCell::unpack(word).j);
            return;
        }
        const ir::WindowForm form = i.variant.window_form();
        add_cells([&](int column, int row) { return form.is_full() ? column == 0 : form.has(column, row); });
        if (!form.is_full() || grid.width == 1) return;
        columns_ = row_of(padded_pixels, type);
        pieces_ = row_of(padded_pixels, type);
    }

private:
    std::byte* compute(int y) override {
        const CellRows cells = cells_for(y);
        if (columns_.empty()) {
            fold_(cells, elements, result.data());
            return result.data();
        }
        if (grid.height > 1) fold_(cells, padded_pixels * type.channels, columns_.data());
        const std::byte* columns = grid.height > 1 ? columns_.data() : cells[0];
        if (grid.width < long_run) return fold_along(columns, grid.width, 1, pixels, result);
        const auto [step, count, rest] = ir::Pieces(grid.width);
        const std::size_t starts = pixels + static_cast<std::size_t>(count - 1) * step * grid.step_x;
        return fold_along(fold_along(columns, step + rest, 1, starts, pieces_), count, step, pixels, result);
    }

    std::byte* fold_along(const std::byte* row, int count, int step, std::size_t length, const Bytes& out) {
        along_.resize(count);
        for (int i = 0; i < count; ++i) along_[i] = row + size_of(type) * i * step * grid.step_x;
        fold_(along_, length * type.channels, out.data());
        return out.data();
    }

    static constexpr int long_run = 12;

    std::vector<const std::byte*> along_;
    FoldLoop fold_;
    Bytes columns_;  ///< A full rectangle is folded down its columns first.
    Bytes pieces_;
};

class SquareMedian final : public WindowRows {
public:
    SquareMedian(const Instruction& i, const Arguments& arguments, const std::byte* outside)
        : WindowRows(i, arguments, outside),
          fold_(median_loop(type.depth)),
          from_keys_(key_loop(type.depth, false)) {
        add_cells([](int, int) { return true; });
        prepare = key_loop(type.depth, true);
    }

private:
    std::byte* compute(int y) override {
        fold_(cells_for(y), elements, result.data());
        if (from_keys_ != nullptr)
            from_keys_({.out = result.data(), .in = {result.data()}, .pixels = elements});
        return result.data();
    }

    FoldLoop fold_;
    Loop from_keys_;
};

class BilateralRows final : public WindowRows {
public:
    BilateralRows(const Instruction& i, const Arguments& arguments, const std::byte* outside)
        : WindowRows(i, arguments, outside),
          factors_(chained<float>(i, arguments)),
          loop_(bilateral_loop(i.view_depth, type.depth)) {
        split = split_loop(type);
        const int radius = grid.width / 2;
        add_cell(radius, radius);
        add_cells([&](int column, int row) {
            const int dx = column - radius;
            const int dy = row - radius;
            if (!ir::is_in_ring(dx, dy, radius)) return false;
            for_distances_.push_back(ir::distance_weight(dx * dx + dy * dy, factors_[1]));
            return true;
        });
    }

private:
    std::byte* compute(int y) override {
        const CellRows cells = cells_for(y);
        loop_({cells.subspan(1), for_distances_.data(), factors_[0], cells[0], plane_elements(),
               type.channels, pixels, result.data()});
        return result.data();
    }

    std::vector<float> factors_;
    std::vector<float> for_distances_;
    BilateralLoop loop_;
};

}  // namespace

std::unique_ptr<Stencil> make_window(const Instruction& window, const Arguments& arguments,
                                     const std::byte* outside) {
    switch (window.op) {
        case Op::window_sum: return make_in<WindowSum>(window.type.depth, window, arguments, outside);
        case Op::window_median: return std::make_unique<SquareMedian>(window, arguments, outside);
        case Op::bilateral: return std::make_unique<BilateralRows>(window, arguments, outside);
        default: return std::make_unique<WindowExtreme>(window, arguments, outside);
    }
}

}  // namespace pixfuse::cpu
