#include "ops/windows.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/geometry.hpp"

namespace pixfuse::ops {
namespace {

using ir::WindowForm;
using Values = std::span<const double>;

/// Half of a kernel's arguments.
constexpr std::size_t most_chain_bytes = 2048;

/// From this length on, a side of a rectangle is folded in two passes.
constexpr int long_side = ir::Frame::max_rectangle_side + 1;

struct WindowPass {
    Op op;
    Cells cells;
    Depth depth;
    Size result;
    int step_x = 1;
    int step_y = 1;
};

/// One patch, if a GPU's thread has the registers for it.
WindowForm form_of(const WindowPass& pass, int channels) {
    constexpr int most_patch_bytes = 400;
    const auto [width, height] = pass.cells.size;
    const bool is_dense = pass.step_x == 1 && pass.step_y == 1;
    const int held = channels > ir::max_narrow_channels ? 1 : channels;
    WindowForm form{width, height, 0, true, false};
    if (!is_dense || std::max(width, height) > WindowForm::max_side ||
        static_cast<int>(size_of(Type(pass.depth, held))) * width * height > most_patch_bytes)
        form = {is_dense && width > 1 ? 2 : 1, 1, 0, false, false};
    form.cells = (1U << form.width * form.height) - 1;
    return form;
}

/// Whether a GPU's warp can hold the cells. An extremum over a whole rectangle needs few of them at a time.
bool fits_a_frame(const WindowPass& pass, WindowForm form, const Expr& x, const Expr& weights) {
    const auto [size, left, top] = pass.cells;
    const bool is_rectangle = (pass.op == Op::window_min || pass.op == Op::window_max) &&
                              !weights.defined() &&
                              std::max(size.width, size.height) <= ir::Frame::max_rectangle_side;
    return (form.is_one_patch || is_rectangle) && pass.op != Op::bilateral && pass.result == x.size() &&
           pass.step_x == 1 && pass.step_y == 1 && left >= 0 && left < size.width && top >= 0 &&
           top < size.height;
}

Expr window_node(const WindowPass& pass, WindowForm form, const Expr& x, const Surroundings& outside,
                 const Expr& weights = {}) {
    const ir::Frame frame =
        fits_a_frame(pass, form, x, weights) ? frame_of(pass.cells, outside) : ir::Frame{};
    return ir::make_image(pass.op, pass.result, {pass.depth, x.channels()},
                          {x, outside_value(outside, x.depth()), weights}, {form, frame},
                          ir::Payload::of(grid_of(pass.cells, outside, pass.step_x, pass.step_y)));
}

Expr full_window(const WindowPass& pass, const Expr& x, const Surroundings& outside) {
    return window_node(pass, form_of(pass, x.channels()), x, outside);
}

/// A bit for each of up to 32 values that is not 0.
unsigned bits_of(Values values) {
    unsigned bits = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(values.size(), 32); ++i)
        bits |= (values[i] != 0 ? 1U : 0U) << i;
    return bits;
}

/// Adds `node_of(cells, values)` for parts of at most `most` cells. Parts without a cell are left out.
template <class NodeOf>
Expr in_parts(Cells cells, Values values, int most, NodeOf node_of) {
    const auto [width, height] = cells.size;
    const int across = std::min(width, most);
    const int down = most / across;
    Expr whole;
    for (int top = 0; top < height; top += down) {
        for (int left = 0; left < width; left += across) {
            const Size size{std::min(across, width - left), std::min(down, height - top)};
            const Values part = values.subspan(static_cast<std::size_t>(top) * width + left, size.area());
            if (size != cells.size && std::ranges::count(part, 0.0) == size.area()) continue;
            Expr node = node_of(Cells{size, cells.left - left, cells.top - top}, part);
            whole = whole.defined() ? apply(Op::add, {std::move(whole), std::move(node)}) : node;
        }
    }
    return whole;
}

/// The cells from the first on that one node can list, and the rectangle around them.
std::pair<std::size_t, Rect> first_part_of(std::span<const Offset> cells) {
    constexpr std::size_t most = most_chain_bytes / sizeof(std::int32_t) - 1;
    Rect box{cells[0].x, cells[0].y, 1, 1};
    std::size_t count = 1;
    for (; count < std::min(cells.size(), most); ++count) {
        const auto [x, y] = cells[count];
        const int left = std::min(box.x, x);
        const Rect grown{left, box.y, std::max(box.x + box.width, x + 1) - left, y + 1 - box.y};
        if (std::max(grown.width, grown.height) > ir::ListedCell::max_side) break;
        box = grown;
    }
    return {count, box};
}

/// Along one axis. A long run takes a pass for its pieces, and another for their results.
Expr fold_line(Op op, const Expr& x, bool down, int length, int anchor, const Surroundings& outside,
               Depth depth) {
    const auto pass = [&](int count, int before, int step, Size result) {
        return down ? WindowPass{op, {{1, count}, 0, before}, depth, result, 1, step}
                    : WindowPass{op, {{count, 1}, before, 0}, depth, result, step, 1};
    };
    const Size size = x.size();
    if (length < long_side || !can_be_padded(x))
        return full_window(pass(length, anchor, 1, size), x, outside);

    const auto [step, count, rest] = ir::Pieces(length);
    const int added = (count - 1) * step;
    constexpr int aligned_pixels = 16;
    const Size longer = down ? Size{size.width, size.height + added}
                             : Size{detail::round_up(size.width + added, aligned_pixels), size.height};
    // The pieces of an extremum may overlap. Those of a sum leave a rest.
    const bool sums = op == Op::window_sum;
    const Expr pieces = full_window(pass(sums ? step : step + rest, anchor, 1, longer), x, outside);
    Expr folded = full_window(pass(count, 0, step, size), pieces, outside);
    if (!sums || rest == 0) return folded;
    return apply(Op::add, {folded, full_window(pass(rest, anchor - count * step, 1, size), x, outside)});
}

}  // namespace

Expr padded_chain(Values values, Depth depth) {
    return ir::weight_chain(
        values, depth, std::bit_ceil(detail::divide_up(values.size() * size_of(depth), sizeof(ir::Payload))));
}

bool can_be_padded(const Expr& x) {
    const Size size = x.size();
    return std::max(std::int64_t{size.height}, std::int64_t{size.width} * x.channels()) <= max_extent / 2;
}

bool is_one_patch(Size cells, Type type) {
    return form_of({{}, {cells, 0, 0}, type.depth, {}}, type.channels).is_one_patch;
}

Surroundings surroundings_of(std::string_view operation, const Expr& x, Border across, Border down,
                             const Expr& value) {
    detail::check_enum(operation, "border", std::max(across, down), Border::reflect_101);
    if (!value.defined()) return {across, down};
    check_scalar(operation, value, x.channels());
    const auto known = ir::literal(value);
    const bool is_zero = known && std::ranges::count(known->values(), 0.0) == known->channels();
    if (is_zero || (across != Border::constant && down != Border::constant)) return {across, down};
    return {across, down, ir::convert(value, x.depth())};
}

Expr outside_value(const Surroundings& outside, Depth depth) {
    return outside.value.defined() ? ir::convert(outside.value, depth) : number(0, depth);
}

Cells anchored(std::string_view operation, Size size, int anchor_x, int anchor_y) {
    const auto anchor = [&](int given, int count) {
        if (given < -1 || given >= count)
            fail(operation, "the anchor ", given, " is not among ", count, " taps");
        return given < 0 ? count / 2 : given;
    };
    return {size, anchor(anchor_x, size.width), anchor(anchor_y, size.height)};
}

ir::Frame frame_of(Cells cells, const Surroundings& outside) {
    return {cells.size.width,
            cells.size.height,
            cells.left,
            cells.top,
            static_cast<int>(outside.across),
            static_cast<int>(outside.down),
            outside.value.defined()};
}

ir::WindowGrid grid_of(Cells cells, const Surroundings& outside, int step_x, int step_y) {
    return {cells.left,
            cells.top,
            cells.size.width,
            cells.size.height,
            step_x,
            step_y,
            static_cast<int>(outside.across),
            static_cast<int>(outside.down)};
}

double gain_of(Values weights) {
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double magnitude =
        std::accumulate(weights.begin(), weights.end(), 0.0,
                        [](double total, double weight) { return total + std::abs(weight); });
    const double rounding = magnitude * static_cast<double>(weights.size()) * 0x1p-53;
    return std::abs(sum - std::nearbyint(sum)) <= rounding ? std::nearbyint(sum) : sum;
}

Expr fold_rectangle(Op op, const Expr& x, Cells cells, const Surroundings& outside, Depth depth) {
    const auto [width, height] = cells.size;
    if (std::max(width, height) <=
        (op == Op::window_sum ? WindowForm::max_side : ir::Frame::max_rectangle_side))
        return full_window({op, cells, depth, x.size()}, x, outside);
    Expr columns = height > 1 ? fold_line(op, x, true, height, cells.top, outside, depth) : x;
    if (width == 1) return columns;
    Surroundings beside = outside;
    if (op == Op::window_sum && outside.value.defined())
        beside.value = apply(Op::multiply, {outside_value(outside, depth), number(height, depth)});
    return fold_line(op, columns, false, width, cells.left, beside, depth);
}

Expr weigh_cells(const Expr& x, Cells cells, Values weights, const Surroundings& outside, Depth depth,
                 bool guarded) {
    const auto most = static_cast<int>(most_chain_bytes / size_of(depth)) - 1;
    const Expr sum = in_parts(cells, weights, most, [&](Cells part, Values values) {
        std::vector<double> chain{gain_of(values)};
        for (const double value : values) chain.push_back(detail::round_to(depth, value));
        const WindowPass pass{Op::window_sum, part, depth, x.size()};
        WindowForm form = form_of(pass, x.channels());
        form.guarded = guarded;
        if (form.is_one_patch) form.cells = bits_of(Values(chain).subspan(1));
        return window_node(pass, form, x, outside, padded_chain(chain, depth));
    });
    return sum.defined() ? sum
                         : ir::make_image(Op::splat, x.size(), {depth, x.channels()}, {number(0, depth)});
}

Expr fold_patch(Op op, const Expr& x, Cells cells, Values shape, const Surroundings& outside) {
    const WindowPass pass{op, cells, x.depth(), x.size()};
    WindowForm form = form_of(pass, x.channels());
    form.cells = bits_of(shape);
    return window_node(pass, form, x, outside);
}

Expr fold_listed(Op op, const Expr& x, std::span<const Offset> cells, const Surroundings& outside,
                 Size result) {
    Expr whole;
    while (!cells.empty()) {
        const auto [count, box] = first_part_of(cells);
        std::vector<double> chain{static_cast<double>(count)};
        for (const Offset cell : cells.first(count))
            chain.push_back(ir::ListedCell{cell.x - box.x, cell.y - box.y}.packed());
        const WindowPass pass{op, {{box.width, box.height}, -box.x, -box.y}, x.depth(), result};
        whole = better_of(
            op, whole,
            window_node(pass, {1, 1, 1, false, false}, x, outside, padded_chain(chain, Depth::s32)));
        cells = cells.subspan(count);
    }
    return whole;
}

Expr better_of(Op op, const Expr& so_far, const Expr& part) {
    return so_far.defined() ? apply(op == Op::window_min ? Op::min : Op::max, {so_far, part}) : part;
}

Expr fold_square(Op op, const Expr& x, int side, Border border, Depth depth, const Expr& weights) {
    const WindowPass pass{op, {{side, side}, side / 2, side / 2}, depth, x.size()};
    WindowForm form = form_of(pass, x.channels());
    // A bilateral filter of bytes does so little for a cell that a loop over a small disc would show.
    constexpr int longest_fixed_side = 11;
    if (!form.is_one_patch) form.cells = size_of(x.depth()) == 1 && side <= longest_fixed_side ? side / 2 : 0;
    return window_node(pass, form, x, {border, border}, weights);
}

}  // namespace pixfuse::ops
