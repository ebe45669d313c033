#include "channel_guess.hpp"

#include <algorithm>

namespace pixfuse::python {

void ChannelGuess::add(const Term& operand) {
    const int channels = operand.expr.channels();
    if (operand.expr.is_scalar()) {
        if (channels == 1) return;
        if (operand.traits.guessed_channels) row_ = channels;
        if (operand.traits.kind != Kind::plain) tuple_ = channels;
        return;
    }
    channels_ = std::max(channels_, channels);
    if (channels == 1) plane_ = {operand.expr.size(), 1};
    if (operand.traits.guessed_channels) guessed_ = {operand.expr.size(), channels};
}

void ChannelGuess::check(std::string_view operation, bool treats_axes_alike) const {
    using std::to_string;
    if (guessed_.channels > 0 && (!treats_axes_alike || plane_.channels > 0)) {
        const std::string count = to_string(guessed_.channels);
        refuse_value(
            operation,
            "the layout of an array of shape (" + to_string(guessed_.size.height) + ", " +
                to_string(guessed_.size.width) + ", " + count + ") is not clear. If it has " + count +
                " channels, name that: pixfuse.Expr(array, layout='HWC'). If its channels come first, "
                "the layout is 'CHW', and that of a stack is 'NHW'. fuse() takes a layout too.");
    }
    const bool tuple_may_be_row = channels_ == 1 && tuple_ > 0 && tuple_ == plane_.size.width;
    if (tuple_may_be_row || (row_ > 0 && channels_ > 0 && row_ != channels_)) {
        refuse_value(operation,
                     "a row of " + to_string(row_ > 0 ? row_ : tuple_) + " numbers is beside an image with " +
                         to_string(channels_) +
                         " channel(s). For a number in each column, broadcast the row to the image's "
                         "shape. For one in each of several new channels, merge() the image first.");
    }
}

bool ChannelGuess::applies_to(const Expr& result) const {
    if (result.is_scalar() && channels_ == 0) return row_ > 0 && result.channels() > 1;
    return guessed_.channels > 0 && result.channels() > max_evident_channels;
}

}  // namespace pixfuse::python
