#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/primitives/transpose.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "cpu/loops/lanes-inl.hpp"
#include "cpu/primitives/primitives.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixfuse::cpu::HWY_NAMESPACE {
namespace {

using detail::View;

constexpr int tile_side = 64;

/// `bytes` is the pixel's size, or 0 where the size is only known at run time.
template <std::size_t bytes>
void move_pixels(const View& source, const View& target) {
    const std::size_t size = bytes != 0 ? bytes : size_of(source.type);
    for (int x = 0; x < source.size.width; ++x) {
        for (int y = 0; y < source.size.height; ++y)
            std::memcpy(target.row(x) + y * size, source.row(y) + x * size, size);
    }
}

/// Transposes squares of 16-byte rows in registers: interleaving the two halves log2(n) times does it.
template <class T>
void move_squares(const View& source, const View& target) {
#if HWY_TARGET == HWY_SCALAR
    move_pixels<sizeof(T)>(source, target);
#else
    constexpr int n = 16 / sizeof(T);
    const hn::Full128<T> d;
    const hn::Full128<std::uint8_t> bytes;  // A pixel is only as aligned as its elements.
    const int width = source.size.width / n * n;
    const int height = source.size.height / n * n;
    for (int left = 0; left < width; left += n) {
        for (int top = 0; top < height; top += n) {
            hn::Vec<decltype(d)> rows[2][n];
#pragma GCC unroll 16
            for (int i = 0; i < n; ++i)
                rows[0][i] =
                    hn::BitCast(d, hn::LoadU(bytes, source.row<std::uint8_t>(top + i) + left * sizeof(T)));
            int current = 0;
#pragma GCC unroll 4
            for (int round = 1; round < n; round *= 2, current ^= 1) {
#pragma GCC unroll 8
                for (int i = 0; i < n / 2; ++i) {
                    rows[current ^ 1][2 * i] =
                        hn::InterleaveLower(d, rows[current][i], rows[current][i + n / 2]);
                    rows[current ^ 1][2 * i + 1] =
                        hn::InterleaveUpper(d, rows[current][i], rows[current][i + n / 2]);
                }
            }
#pragma GCC unroll 16
            for (int i = 0; i < n; ++i)
                hn::StoreU(hn::BitCast(bytes, rows[current][i]), bytes,
                           target.row<std::uint8_t>(left + i) + top * sizeof(T));
        }
    }
    for (const Rect rest : {Rect{width, 0, source.size.width - width, height},
                            {0, height, source.size.width, source.size.height - height}}) {
        if (rest.width > 0 && rest.height > 0)
            move_pixels<sizeof(T)>(source.part(rest), target.part({rest.y, rest.x, rest.height, rest.width}));
    }
#endif
}

auto tile_mover(std::size_t pixel_bytes) -> void (*)(const View&, const View&) {
    switch (pixel_bytes) {
        case 1: return move_squares<std::uint8_t>;
        case 2: return move_squares<std::uint16_t>;
        case 4: return move_squares<std::uint32_t>;
        case 8: return move_squares<std::uint64_t>;
        case 3: return move_pixels<3>;
        case 6: return move_pixels<6>;
        case 12: return move_pixels<12>;
        case 16: return move_pixels<16>;
        default: return move_pixels<0>;
    }
}

void run_transpose(const detail::PrimitiveCall& call) {
    const View& source = call.operand(0);
    const auto move = tile_mover(size_of(source.type));
    const std::int64_t down = detail::divide_up(source.size.height, tile_side);
    const std::int64_t tiles = down * detail::divide_up(source.size.width, tile_side);
    detail::parallel_for(tiles, 2 * source.bytes(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t tile = first; tile < last; ++tile) {
            const int x = static_cast<int>(tile / down) * tile_side;
            const int y = static_cast<int>(tile % down) * tile_side;
            const int width = std::min(tile_side, source.size.width - x);
            const int height = std::min(tile_side, source.size.height - y);
            move(source.part({x, y, width, height}), call.result().part({y, x, height, width}));
        }
    });
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(run_transpose);

void transpose(const detail::PrimitiveCall& call) {
    HWY_DYNAMIC_DISPATCH(run_transpose)(call);
}

}  // namespace pixfuse::cpu
#endif
