#include <pixfuse/opencv/detail/platform.hpp>
#include <pixfuse/opencv/detail/queue.hpp>
#include <pixfuse/pixfuse.hpp>

#include "opencv/arguments.hpp"

namespace pixfuse::opencv::rules {

Border border_of(std::string_view operation, int type) {
    constexpr int isolated = 16;  // Borders always stay inside a view.
    const int code = type & ~isolated;
    if (code < 0 || code > static_cast<int>(Border::reflect_101))
        fail(operation, "unknown border type ", type);
    return static_cast<Border>(code);
}

Result swap_channels(const Mat& x, ChannelOrder order) {
    if (x.empty()) return Expr(x);
    if (x.channels() != 4) fail("swapChannels", "the image must have 4 channels, not ", x.channels());
    return reorder_channels(x, {order.begin(), order.end()});
}

Result flip(const Mat& x, int code) {
    return pixfuse::flip(x, code == 0 ? Flip::vertical : code > 0 ? Flip::horizontal : Flip::both);
}

Result make_border(const Mat& x, int top, int bottom, int left, int right, int type, const Scalar& value) {
    return pad(x, {top, bottom, left, right}, border_of("copyMakeBorder", type),
               for_channels(value, x.channels()));
}

Mat make_table(const Mat& entries) {
    constexpr Size row{256, 1};
    if (entries.size().area() != row.area())
        fail("createLookUpTable", "the table must have 256 entries, not ", entries.size());
    if (entries.memory() == Memory::device && entries.continuous())
        return entries.reshape(row, entries.channels());
    const Result copy{Expr(entries)};
    const Mat table = allocate(entries.size(), entries.type(), Memory::device, true);
    CvStream().write(std::array{Output{&copy, table, true}});
    return table.reshape(row, entries.channels());
}

Result look_up(const Mat& x, const Mat& table) {
    if (table.channels() != 1 && table.channels() != x.channels())
        fail("LookUpTable", "channel counts differ (", x.channels(), " and ", table.channels(), ")");
    return lookup(x, table);
}

}  // namespace pixfuse::opencv::rules
