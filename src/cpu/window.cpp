#include <algorithm>
#include <bit>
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
    return Bytes((pixels + loop_granule) * size_of(type) + cache_line_bytes);
}

/// What all folds share: the rows of the source that the window covers, with their borders.
class WindowRows : public Stencil {
protected:
    WindowRows(const Instruction& i, const Arguments& arguments, Rings* rings, const std::byte* outside)
        : grid(arguments.payloads[i.payload].as<ir::WindowGrid>()),
          type(i.type),
          pixels(arguments.domain.width),
          padded_pixels(pixels + static_cast<std::size_t>(grid.width - 1) * grid.step_x),
          source_(arguments.views, i.view, rings),
          outside_(outside),
          slots_(std::min((grid.height - 1) * grid.step_y + 1, source_.view.size.height + 1)),
          rows_(grid.height) {
        if (i.view_depth != type.depth) prepare = conversion_loop(Op::convert, i.view_depth, type.depth);
        list_copies();
    }

    /// Makes cell (i, j) the next that cells_at() lists.
    void add_cell(int i, int j) { places_.push_back({j, i * pixel_step() * grid.step_x}); }

    /// Adds, in row order, those for which `takes_part(i, j)`.
    template <class Predicate>
    void add_cells(Predicate takes_part) {
        for (int j = 0; j < grid.height; ++j) {
            for (int i = 0; i < grid.width; ++i) {
                if (takes_part(i, j)) add_cell(i, j);
            }
        }
    }

    void begin_row(int y) override {
        const bool slides = follows_latest(y) && grid.step_y == 1;
        if (slides) std::shift_left(rows_.begin(), rows_.end(), 1);
        for (int j = slides ? grid.height - 1 : 0; j < grid.height; ++j) rows_[j] = cell_row(y, j);
    }

    /// The pixels in each cell, from column x of the result on.
    CellRows cells_at(std::int64_t x) {
        cells_.resize(places_.size());
        std::ranges::transform(places_, cells_.begin(), [this, start = x * pixel_step()](Place place) {
            return rows_[place.row] + place.offset + start;
        });
        return cells_;
    }

    /// What a fold from column x on should prefetch, if it has the source's depth.
    const std::byte* upcoming(std::int64_t x) const {
        return upcoming_ != nullptr ? upcoming_ + x * size_of(source_.view.type) : nullptr;
    }

    /// What a fold should prefetch if an earlier one has seen to the source: `room` is often part of an
    /// image.
    const std::byte* after(RowPart span, const std::byte* room) const {
        return room + span.count * size_of(type);
    }

    /// For loops that do not prefetch. GCC would drop a call that does nothing else.
    [[gnu::always_inline]] void prefetch_upcoming(RowPart span) const {
        const std::size_t bytes = upcoming_ != nullptr ? span.count * size_of(source_.view.type) : 0;
        for (std::size_t at = 0; at < std::min(bytes, 2 * usual_prefetch_bytes); at += cache_line_bytes)
            __builtin_prefetch(upcoming(span.x) + at, 0, 2);
    }

    std::size_t elements_in(RowPart span) const {
        return static_cast<std::size_t>(span.count) * type.channels;
    }
    std::size_t plane_elements() const { return padded_pixels + loop_granule; }

    ir::WindowGrid grid;
    Type type;
    std::size_t pixels;
    std::size_t padded_pixels;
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

    /// Pixels of a row of the source, or for column -1 a constant border's, and their place in a padded row.
    struct Copy {
        std::size_t to;
        int column;
        int count;
    };

    void list_copies() {
        const int width = source_.view.size.width;
        const int end = static_cast<int>(padded_pixels) - grid.left;
        for (int x = -grid.left; x < end; x += copies_.back().count) {
            const int column = ir::tap_index(grid.border_x, x, width);
            copies_.push_back({static_cast<std::size_t>(x + grid.left), column,
                               x >= 0 && column == x ? std::min(end, width) - x : 1});
        }
    }

    std::size_t pixel_step() const { return size_of(Type(type.depth, split != nullptr ? 1 : type.channels)); }

    std::byte* cell_row(int y, int j) {
        const int unmapped = y - grid.top + j * grid.step_y;
        const int shown = ir::tap_index(grid.border_y, unmapped, source_.view.size.height);
        const auto count = static_cast<int>(slots_.size());
        Slot& slot =
            slots_[count > source_.view.size.height ? shown + 1
                                                    : (y + static_cast<unsigned>(j * grid.step_y)) % count];
        if (slot.shown != shown) fill(slot.pixels, shown);
        slot.shown = shown;
        return slot.pixels.data();
    }

    void fill(Bytes& row, int shown) {
        if (row.empty()) row = row_of(padded_pixels, type);
        if (interleaved_.empty() && split != nullptr) interleaved_ = row_of(padded_pixels, type);
        if (unprepared_.empty() && prepare != nullptr) unprepared_ = row_of(padded_pixels, source_.view.type);
        std::byte* const prepared = split != nullptr ? interleaved_.data() : row.data();
        pad(shown, prepare != nullptr ? unprepared_.data() : prepared);
        if (prepare == nullptr && split == nullptr) return;
        Tile tile{
            .out = prepared, .in = {unprepared_.data()}, .pixels = padded_pixels, .channels = type.channels};
        if (prepare != nullptr) prepare(tile);
        if (split == nullptr) return;
        std::array<std::byte*, 4> planes{};
        for (int c = 0; c < type.channels; ++c) planes[c] = &row[c * plane_elements() * size_of(type.depth)];
        tile.in[0] = prepared;
        split(tile, planes);
    }

    void pad(int shown, std::byte* out) {
        const std::size_t bytes = size_of(source_.view.type);
        if (shown < 0) return fill_pattern(out, padded_pixels * bytes, outside_, bytes);
        const std::byte* row = source_.row(shown);
        for (const auto [to, column, count] : copies_) {
            const std::byte* from = column < 0 ? outside_ : row + column * bytes;
            if (count * bytes == 1) {
                out[to] = *from;
            } else {
                std::memcpy(out + to * bytes, from, count * bytes);
            }
        }
        upcoming_ = source_.upcoming_row(shown);
    }

    ImageRows source_;
    const std::byte* outside_;
    std::vector<Slot> slots_;
    std::vector<std::byte*> rows_;  ///< Of the first cell in each row of the window.
    std::vector<Place> places_;
    std::vector<Copy> copies_;
    std::vector<const std::byte*> cells_;
    const std::byte* upcoming_ = nullptr;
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
    WindowSum(const Instruction& i, const Arguments& arguments, Rings* rings, const std::byte* outside)
        : WindowRows(i, arguments, rings, outside),
          weights_(chained<T>(i, arguments)),
          blend_(i.variant.window_form().guarded) {
        if (weights_.empty()) weights_.assign(1 + grid.width * grid.height, 1);
        add_cells([](int, int) { return true; });
    }

private:
    std::byte* finish(RowPart span, std::byte* room) override {
        prefetch_upcoming(span);
        const CellRows cells = cells_at(span.x);
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            if (weights_[1 + cell] != 0)
                blend_.add(weights_[1 + cell], reinterpret_cast<const T*>(cells[cell]));
        }
        blend_.finish({reinterpret_cast<T*>(room), detail::round_up(elements_in(span), loop_granule)},
                      weights_[0], true);
        return room;
    }

    std::vector<T> weights_;
    RowBlend<T> blend_;
};

/// Of any shape. Rows of it that several columns have are folded once for all those.
class ShapeExtreme final : public WindowRows {
public:
    ShapeExtreme(const Instruction& i, const Arguments& arguments, Rings* rings, const std::byte* outside)
        : WindowRows(i, arguments, rings, outside), fold_(extremum_loop(i.op == Op::window_max, type.depth)) {
        const std::vector list = chained<std::uint32_t>(i, arguments);
        if (!list.empty()) {
            for (const std::uint32_t word : std::span(list).subspan(1, list[0]))
                add_cell(ir::ListedCell::unpack(word).i, ir::ListedCell::unpack(word).j);
            return;
        }
        const ir::WindowForm form = i.variant.window_form();
        if (form.is_full()) {
            add_cells([](int, int) { return true; });
            return;
        }
        std::vector<unsigned> rows_of(grid.width);
        for (int cell = 0; cell < grid.width * grid.height; ++cell)
            rows_of[cell % grid.width] |= (form.has(cell % grid.width, cell / grid.width) ? 1U : 0U)
                                          << cell / grid.width;
        const unsigned shared = rows_worth_sharing(rows_of);
        shared_rows_ = std::popcount(shared);
        for (int column = 0; column < grid.width && shared != 0; ++column) {
            if ((rows_of[column] & shared) != shared) continue;
            rows_of[column] &= ~shared;
            sharers_.push_back(static_cast<std::size_t>(column) * grid.step_x);
        }
        add_cells([&](int column, int row) { return column == 0 && (shared >> row & 1) != 0; });
        add_cells([&](int column, int row) { return (rows_of[column] >> row & 1) != 0; });
        if (shared != 0) columns_ = row_of(padded_pixels, type);
    }

private:
    /// Each column has a bit for each of its rows, and so has the result.
    static unsigned rows_worth_sharing(std::span<const unsigned> columns) {
        const auto loads_saved = [columns](unsigned rows) {
            const auto sharers =
                std::ranges::count_if(columns, [rows](unsigned own) { return (own & rows) == rows; });
            return (sharers - 1) * (std::popcount(rows) - 1);
        };
        constexpr int loads_of_a_pass = 4;
        const unsigned best = std::ranges::max(columns, {}, loads_saved);
        return loads_saved(best) > loads_of_a_pass ? best : 0;
    }

    void begin_row(int y) override {
        WindowRows::begin_row(y);
        if (shared_rows_ > 0)
            fold_(cells_at(0).first(shared_rows_), padded_pixels * type.channels, columns_.data(),
                  upcoming(0));
    }

    std::byte* finish(RowPart span, std::byte* room) override {
        CellRows cells = cells_at(span.x);
        if (cells.size() == 1)
            return const_cast<std::byte*>(cells[0]);  // NOLINT(*-const-cast): it is our own row
        if (shared_rows_ > 0) {
            remaining_.assign(cells.begin() + shared_rows_, cells.end());
            for (const std::size_t column : sharers_)
                remaining_.push_back(&columns_[(span.x + column) * size_of(type)]);
            cells = remaining_;
        }
        fold_(cells, elements_in(span), room, shared_rows_ > 0 ? after(span, room) : upcoming(span.x));
        return room;
    }

    FoldLoop fold_;
    int shared_rows_ = 0;  ///< So many cells come first, and are folded into `columns_`.
    Bytes columns_;
    std::vector<std::size_t> sharers_;  ///< In pixels.
    std::vector<const std::byte*> remaining_;
};

/// It folds down the columns first.
class RectangleExtreme final : public WindowRows {
public:
    static constexpr int long_run = 12;

    RectangleExtreme(const Instruction& i, const Arguments& arguments, Rings* rings, const std::byte* outside)
        : WindowRows(i, arguments, rings, outside),
          fold_(extremum_loop(i.op == Op::window_max, type.depth)),
          neighbours_(grid.height >= long_run && grid.step_y == 1 ? ir::Pieces(grid.height).step : 1),
          common_(neighbours_ > 1 ? row_of(padded_pixels, type) : Bytes()),
          columns_(row_of(padded_pixels, type)),
          pieces_(row_of(padded_pixels, type)) {
        add_cells([](int column, int) { return column == 0; });
    }

private:
    /// The rows of the source that a few neighbouring rows of the result all cover are folded once.
    CellRows cells_down(int y) {
        const CellRows cells = cells_at(0);
        if (neighbours_ == 1) return cells;
        turn_ = follows_latest(y) ? (turn_ + 1) % neighbours_ : 0;
        if (turn_ == 0)
            fold_(cells.subspan(neighbours_ - 1), padded_pixels * type.channels, common_.data(), nullptr);
        listed_.assign(cells.begin(), cells.begin() + (neighbours_ - 1 - turn_));
        listed_.push_back(common_.data());
        listed_.insert(listed_.end(), cells.end() - turn_, cells.end());
        return listed_;
    }

    void begin_row(int y) override {
        WindowRows::begin_row(y);
        const CellRows cells = cells_down(y);
        if (grid.height > 1) fold_(cells, padded_pixels * type.channels, columns_.data(), upcoming(0));
        last_pass_ = {grid.height > 1 ? columns_.data() : cells[0], grid.width, 1};
        if (grid.width < long_run) return;
        const auto [step, count, rest] = ir::Pieces(grid.width);
        const std::size_t starts = pixels + static_cast<std::size_t>(count - 1) * step * grid.step_x;
        fold_(cells_along({last_pass_.row, step + rest, 1}, 0), starts * type.channels, pieces_.data(),
              nullptr);
        last_pass_ = {pieces_.data(), count, step};
    }

    std::byte* finish(RowPart span, std::byte* room) override {
        const CellRows cells = cells_along(last_pass_, span.x);
        if (cells.size() == 1)
            return const_cast<std::byte*>(cells[0]);  // NOLINT(*-const-cast): it is our own row
        fold_(cells, elements_in(span), room, grid.height == 1 ? upcoming(span.x) : after(span, room));
        return room;
    }

    /// Cells of one row, `step` apart.
    struct Pass {
        const std::byte* row;
        int count;
        int step;
    };

    CellRows cells_along(Pass pass, std::int64_t x) {
        listed_.resize(pass.count);
        for (int i = 0; i < pass.count; ++i)
            listed_[i] = pass.row + size_of(type) * (x + std::int64_t{i} * pass.step * grid.step_x);
        return listed_;
    }

    std::vector<const std::byte*> listed_;
    FoldLoop fold_;
    int neighbours_;  ///< How many rows of the result share `common_`.
    int turn_ = 0;    ///< The latest row's, among those.
    Bytes common_;
    Bytes columns_;
    Bytes pieces_;
    Pass last_pass_{};
};

class SquareMedian final : public WindowRows {
public:
    SquareMedian(const Instruction& i, const Arguments& arguments, Rings* rings, const std::byte* outside)
        : WindowRows(i, arguments, rings, outside),
          fold_(median_loop(type.depth)),
          from_keys_(key_loop(type.depth, false)) {
        add_cells([](int, int) { return true; });
        prepare = key_loop(type.depth, true);
    }

private:
    std::byte* finish(RowPart span, std::byte* room) override {
        fold_(cells_at(span.x), elements_in(span), room, upcoming(span.x));
        if (from_keys_ != nullptr) from_keys_({.out = room, .in = {room}, .pixels = elements_in(span)});
        return room;
    }

    FoldLoop fold_;
    Loop from_keys_;
};

class BilateralRows final : public WindowRows {
public:
    BilateralRows(const Instruction& i, const Arguments& arguments, Rings* rings, const std::byte* outside)
        : WindowRows(i, arguments, rings, outside),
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
    std::byte* finish(RowPart span, std::byte* room) override {
        prefetch_upcoming(span);
        const CellRows cells = cells_at(span.x);
        loop_({cells.subspan(1), for_distances_.data(), factors_[0], cells[0], plane_elements(),
               type.channels, static_cast<std::size_t>(span.count), room});
        return room;
    }

    std::vector<float> factors_;
    std::vector<float> for_distances_;
    BilateralLoop loop_;
};

}  // namespace

std::unique_ptr<Stencil> make_window(const Instruction& window, const Arguments& arguments, Rings* rings,
                                     const std::byte* outside) {
    switch (window.op) {
        case Op::window_sum: return make_in<WindowSum>(window.type.depth, window, arguments, rings, outside);
        case Op::window_median: return std::make_unique<SquareMedian>(window, arguments, rings, outside);
        case Op::bilateral: return std::make_unique<BilateralRows>(window, arguments, rings, outside);
        default: break;
    }
    const auto grid = arguments.payloads[window.payload].as<ir::WindowGrid>();
    if (window.weight_payloads == 0 && window.variant.window_form().is_full() &&
        (grid.width > 1 || grid.height >= RectangleExtreme::long_run))
        return std::make_unique<RectangleExtreme>(window, arguments, rings, outside);
    return std::make_unique<ShapeExtreme>(window, arguments, rings, outside);
}

}  // namespace pixfuse::cpu
