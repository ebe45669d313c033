#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/primitives/integral.cpp"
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

/// Bands of sums that round have a fixed height, so that results do not depend on the number of threads.
constexpr std::int64_t fixed_band_rows = 128;

#if HWY_TARGET != HWY_SCALAR
/// For moving every lane of a vector up by `distance`, as far as that goes.
template <class D>
HWY_INLINE auto lanes_below(D d, int distance) {
    const hn::RebindToSigned<D> numbers;
    return hn::IndicesFromVec(d, hn::Max(hn::Iota(numbers, -distance), hn::Zero(numbers)));
}

/// Scans the start of a row of one channel, and returns how much. A vector waits for only one addition of the
/// one before.
template <class Sum>
std::size_t scan_vectors(const Sum* columns, Sum* out, std::size_t count) {
    const Tag<Sum> d;
    constexpr std::size_t lanes = hn::MaxLanes(Tag<Sum>());
    auto total = hn::Zero(d);
    const hn::RebindToSigned<decltype(d)> numbers;
    const auto last = hn::IndicesFromVec(d, hn::Set(numbers, lanes - 1));
    std::size_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        prefetch(usual_prefetch_bytes, out + i, lanes);
        auto v = hn::LoadU(d, columns + i);
        PIXFUSE_UNROLLED
        for (std::size_t distance = 1; distance < lanes; distance *= 2) {
            const auto below = hn::TableLookupLanes(v, lanes_below(d, static_cast<int>(distance)));
            v = hn::Add(v, hn::IfThenZeroElse(hn::FirstN(d, distance), below));
        }
        hn::StoreU(hn::Add(total, v), d, out + i);
        total = hn::Add(total, hn::TableLookupLanes(v, last));
    }
    return i;
}
#endif

template <class Sum, class Out>
void scan_row(const Sum* columns, Out* out, std::size_t count, std::size_t channels) {
    std::size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
    if constexpr (std::is_same_v<Sum, Out>) {
        if (channels == 1) done = scan_vectors(columns, out + 1, count);
    }
#endif
    for (std::size_t c = 0; c < channels; ++c) {
        out[c] = 0;
        Sum total = out[done + c];
        for (std::size_t i = done + c; i < count; i += channels)
            out[i + channels] = static_cast<Out>(total += columns[i]);
    }
}

/// First the column totals above each band, then each band by itself. Sum is double, or an integer that
/// wraps.
template <class Sum, class Out>
void integrate(const View& source, const View& target, void (*add)(const View&, std::int64_t, Sum*)) {
    const std::size_t count = source.row_elements();
    const std::int64_t height = source.size.height;
    const bool exact = !is_real<Sum> || size_of(source.type.depth) == 1;
    const bool alone = target.bytes() < detail::min_parallel_bytes || detail::thread_count() == 1;
    const std::int64_t band_rows = exact && alone ? std::max<std::int64_t>(height, 1) : fixed_band_rows;
    const std::int64_t bands = detail::divide_up(height, band_rows);
    std::vector<Sum> above(bands * count);
    detail::parallel_for(bands - 1, source.bytes(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t y = first * band_rows; y < last * band_rows; ++y)
            add(source, y, &above[(y / band_rows + 1) * count]);
    });
    for (std::size_t i = count; i < above.size(); ++i) above[i] += above[i - count];
    std::memset(target.data, 0, target.row_bytes());
    detail::parallel_for(bands, target.bytes(), [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t y = first * band_rows; y < std::min(last * band_rows, height); ++y) {
            Sum* columns = &above[y / band_rows * count];
            add(source, y, columns);
            scan_row(columns, target.row<Out>(y + 1), count, source.type.channels);
        }
    });
}

template <class T>
struct Integrals {
    template <class Sum, bool squares>
    static void add(const View& source, std::int64_t y, Sum* columns) {
        add_row<T, Sum, squares>(source.row<T>(y), columns, source.row_elements());
    }

    template <class Sum, class Out>
    static void run(const detail::PrimitiveCall& call) {
        integrate<Sum, Out>(call.operand(0), call.result(),
                            call.variant.squares() ? add<Sum, true> : add<Sum, false>);
    }

    static auto choose(Depth result) -> void (*)(const detail::PrimitiveCall&) {
        if constexpr (!is_real<T>) {
            if (result == Depth::s32) return run<std::uint32_t, std::uint32_t>;
        }
        return result == Depth::f32 ? run<double, float> : run<double, double>;
    }
};

void run_integral(const detail::PrimitiveCall& call) {
    choose_for<Integrals>(call.operand(0).type.depth, call.result().type.depth)(call);
}

}  // namespace
}  // namespace pixfuse::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixfuse::cpu {

HWY_EXPORT(run_integral);

void integral(const detail::PrimitiveCall& call) {
    HWY_DYNAMIC_DISPATCH(run_integral)(call);
}

}  // namespace pixfuse::cpu
#endif
