#pragma once

#include <algorithm>

#include "backend/backend.hpp"
#include "core/number.hpp"
#include "ir/shared/medians.hpp"

namespace pixfuse::cpu {

/// The images of a wide median, as unsigned keys.
template <class Bits>
struct MedianCells {
    explicit MedianCells(const detail::PrimitiveCall& call)
        : source(call.operand(0)),
          target(call.result()),
          grid(call.payload.as<ir::WindowGrid>()),
          middle(ir::middle_of(sizeof(Bits), !detail::is_unsigned(source.type.depth),
                               is_float(source.type.depth))) {}

    /// Of so many pixels from (x, y) on, which may lie outside.
    void read(int x, int y, int pixels, Bits* keys) const {
        const int channels = source.type.channels;
        const int row = ir::tap_index(grid.border_y, y, source.size.height);
        for (int count = 0; pixels > 0; x += count, pixels -= count, keys += count * channels) {
            const int column = ir::tap_index(grid.border_x, x, source.size.width);
            count = x >= 0 && column == x ? std::min(pixels, source.size.width - x) : 1;
            if ((row | column) < 0) {
                std::fill_n(keys, count * channels, ir::median_key(middle, Bits{0}));
            } else {
                translate<true>(source.row<Bits>(row) + column * channels, count * channels, keys);
            }
        }
    }

    /// Of one channel, where read() gives all.
    void read_channel(int x, int y, int channel, int pixels, Bits* keys) const {
        if (source.type.channels == 1) return read(x, y, pixels, keys);
        const int row = ir::tap_index(grid.border_y, y, source.size.height);
        for (int i = 0; i < pixels; ++i) {
            const int column = ir::tap_index(grid.border_x, x + i, source.size.width);
            keys[i] = (row | column) < 0 ? 0 : source.row<Bits>(row)[column * source.type.channels + channel];
        }
        translate<true>(keys, pixels, keys);
    }

    /// From one element of a row on.
    void write(int element, int y, const Bits* keys, int count) const {
        translate<false>(keys, count, target.row<Bits>(y) + element);
    }

    /// The loop knows what kind of number it has, so that it becomes vector instructions.
    template <bool to_keys>
    void translate(const Bits* from, int count, Bits* to) const {
        if (sizeof(Bits) < 4 || middle.infinity == 0) {
            const auto sign = static_cast<Bits>(middle.sign);
            for (int i = 0; i < count; ++i) to[i] = from[i] ^ sign;
        } else {
            constexpr ir::Quantile floats = ir::middle_of(sizeof(Bits), true, true);
            for (int i = 0; i < count; ++i)
                to[i] = to_keys ? ir::median_key(floats, from[i]) : floats.bits_of(from[i]);
        }
    }

    detail::View source;
    detail::View target;
    ir::WindowGrid grid;
    ir::Quantile middle;
};

}  // namespace pixfuse::cpu
