#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "core/geometry.hpp"
#include "core/parallel.hpp"
#include "cpu/loops/row_sums.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/runs.hpp"
#include "ir/corner_search.hpp"

namespace pixfuse::cpu {
namespace {

/// Calls `visit(pixel_at)` with a reader of the pixels up to `reach` around (x, y). The edge is repeated.
template <class Visit>
void visit_surroundings(const detail::View& image, int x, int y, int reach, Visit visit) {
    const Size size = image.size;
    if (x >= reach && y >= reach && x + reach < size.width && y + reach < size.height) {
        const std::uint8_t* centre = image.row<std::uint8_t>(y) + x;
        const auto step = static_cast<std::ptrdiff_t>(image.step);
        return visit([=](int dx, int dy) -> int { return centre[dy * step + dx]; });
    }
    visit([&](int dx, int dy) -> int {
        return image.row<std::uint8_t>(
            std::clamp(y + dy, 0, size.height - 1))[std::clamp(x + dx, 0, size.width - 1)];
    });
}

/// As KeypointSums::add_moments over a disc, but mirrored pixels share their products.
template <class PixelAt>
void add_disc_moments(std::span<const int> half_widths, PixelAt pixel_at, ir::KeypointSums& sums) {
    int across = 0;
    int down = 0;
    for (int dx = 1; dx <= half_widths[0]; ++dx) across += dx * (pixel_at(dx, 0) - pixel_at(-dx, 0));
    for (int dy = 1; dy < std::ssize(half_widths); ++dy) {
        int lower_less_upper = pixel_at(0, dy) - pixel_at(0, -dy);
        for (int dx = 1; dx <= half_widths[dy]; ++dx) {
            const int falling = pixel_at(dx, dy) - pixel_at(-dx, -dy);
            const int rising = pixel_at(dx, -dy) - pixel_at(-dx, dy);
            across += dx * (falling + rising);
            lower_less_upper += falling - rising;
        }
        down += dy * lower_less_upper;
    }
    sums.moment_x = across;
    sums.moment_y = down;
}

/// About what a keypoint reads.
constexpr std::size_t patch_bytes = 4096;

/// The keypoints of those rows of the list of corners.
std::vector<ir::Keypoint> measured_corners(const detail::PrimitiveCall& call, int level, ir::Quota rows) {
    const auto choice = call.payload.as<ir::KeypointChoice>();
    constexpr int block = ir::KeypointSums::harris_radius;
    std::vector<int> half_widths(choice.radius + 1);
    for (int dy = 0; dy <= choice.radius; ++dy) {
        while (ir::KeypointSums::is_in_disc(half_widths[dy] + 1, dy, choice.radius)) ++half_widths[dy];
    }
    std::vector<ir::Keypoint> keypoints(rows.count);
    detail::parallel_for(rows.count, rows.count * patch_bytes, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t i = first; i < last; ++i) {
            const ir::FastCorner corner = *call.operand(0).row<ir::FastCorner>(rows.first + i);
            ir::KeypointSums sums;
            const auto measure = [&](auto pixel_at) {
                add_disc_moments(half_widths, pixel_at, sums);
                for (int dy = -block; dy <= block; ++dy) {
                    for (int dx = -block; dx <= block; ++dx) sums.add_slopes(dx, dy, pixel_at);
                }
            };
            visit_surroundings(call.operand(2 + level), corner.x, corner.y,
                               std::max(choice.radius, block + 1), measure);
            keypoints[i] = sums.keypoint_at(corner, level, choice.by_harris != 0);
        }
    });
    return keypoints;
}

/// The least of all that it is offered, in a heap whose top is the greatest of them.
class NearestRows {
public:
    explicit NearestRows(int wanted) : ranked_(wanted, ir::no_row) {}

    float bound() const { return std::bit_cast<float>(static_cast<std::uint32_t>(ranked_[0] >> 32)); }

    void offer(float sum, int candidate) {
        const unsigned long long next = ir::ranked_row(std::bit_cast<std::uint32_t>(sum), candidate);
        if (next >= ranked_[0]) return;
        std::pop_heap(ranked_.begin(), ranked_.end());
        ranked_.back() = next;
        std::push_heap(ranked_.begin(), ranked_.end());
    }

    void write_row(const detail::View& indices, const detail::View& sums, std::int64_t y) {
        std::sort_heap(ranked_.begin(), ranked_.end());
        for (std::size_t i = 0; i < ranked_.size(); ++i) {
            indices.row<std::int32_t>(y)[i] = static_cast<std::int32_t>(ranked_[i]);
            if (sums.data != nullptr)
                sums.row<float>(y)[i] = std::bit_cast<float>(static_cast<std::uint32_t>(ranked_[i] >> 32));
        }
    }

private:
    std::vector<unsigned long long> ranked_;
};

}  // namespace

void choose_keypoints(const detail::PrimitiveCall& call) {
    const auto choice = call.payload.as<ir::KeypointChoice>();
    const auto quotas = choice.shares.quotas(choice.times());
    int count = 0;
    for (int level = 0; level < choice.shares.levels; ++level) {
        const ir::Quota quota = quotas[level];
        std::vector<ir::Keypoint> keypoints = measured_corners(
            call, level, {quota.first, std::min(*call.operand(1).row<int>(level), quota.count)});
        std::ranges::stable_sort(keypoints, std::greater(), &ir::Keypoint::response);
        keypoints.resize(std::min<std::size_t>(keypoints.size(), quota.count / choice.times()));
        for (const ir::Keypoint& keypoint : keypoints) *call.result().row<ir::Keypoint>(count++) = keypoint;
    }
    write_count(call.result(1), count);
    for (; count < choice.shares.capacity; ++count) *call.result().row<ir::Keypoint>(count) = ir::no_keypoint;
}

void describe_keypoints(const detail::PrimitiveCall& call) {
    const auto form = call.payload.as<ir::PatchTests::Form>();
    const ir::PatchTests tests = ir::PatchTests::of(form);
    const int count = call.result().size.height;
    detail::parallel_for(count, count * patch_bytes, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t i = first; i < last; ++i) {
            const ir::Pose pose = *call.operand(0).row<ir::Pose>(i);
            auto* bytes = call.result().row<std::uint8_t>(i);
            std::fill_n(bytes, ir::descriptor_bytes, 0);
            if (pose.level < 0) continue;
            // The corner of a patch that is turned is less than its side away.
            visit_surroundings(call.operand(1 + static_cast<int>(pose.level)), static_cast<int>(pose.x),
                               static_cast<int>(pose.y), form.patch, [&](auto pixel_at) {
                                   for (int index = 0; index < ir::descriptor_bytes; ++index)
                                       bytes[index] =
                                           static_cast<std::uint8_t>(tests.byte_of(index, pose, pixel_at));
                               });
        }
    });
}

void match_rows(const detail::PrimitiveCall& call) {
    const detail::View& queries = call.operand(0);
    const detail::View& mask = call.operand(3);
    const int count = std::clamp(*call.operand(2).row<int>(0), 0, call.operand(1).size.height);
    const std::size_t words = detail::divide_up<std::size_t>(queries.row_bytes(), 4);
    std::vector<std::uint32_t> groups(detail::round_up(count, group_candidates) * words);
    std::vector<std::uint32_t> row(words);
    for (int i = 0; i < count; ++i) {
        std::memcpy(row.data(), call.operand(1).row(i), queries.row_bytes());
        const int lane = i % group_candidates;
        for (std::size_t word = 0; word < words; ++word)
            groups[(i - lane) * words + word * group_candidates + lane] = row[word];
    }

    const RowSumLoop sum_group = row_sum_loop(call.payload.as<ir::RowSum>());
    // Several queries meet each group while it is in the cache.
    constexpr int together = 16;
    const auto match_batch = [&](std::int64_t top) {
        const std::int64_t rows = std::min<std::int64_t>(queries.size.height - top, together);
        std::vector<std::uint32_t> batch(rows * words);
        for (int i = 0; i < rows; ++i)
            std::memcpy(&batch[i * words], queries.row(top + i), queries.row_bytes());
        std::vector nearest(rows, NearestRows(call.result().size.width));
        std::array<float, group_candidates> sums{};
        for (int start = 0; start < count; start += group_candidates) {
            for (int i = 0; i < rows; ++i) {
                if (!sum_group(&batch[i * words], &groups[start * words], static_cast<int>(words),
                               nearest[i].bound(), sums.data()))
                    continue;
                for (int other = start; other < std::min(start + group_candidates, count); ++other) {
                    if (mask.data == nullptr || mask.row<std::uint8_t>(top + i)[other] != 0)
                        nearest[i].offer(sums[other - start], other);
                }
            }
        }
        for (int i = 0; i < rows; ++i) nearest[i].write_row(call.result(), call.result(1), top + i);
    };
    detail::parallel_for(detail::divide_up(queries.size.height, together), queries.bytes() * count,
                         [&](std::int64_t first, std::int64_t last) {
                             for (std::int64_t batch = first; batch < last; ++batch)
                                 match_batch(batch * together);
                         });
}

}  // namespace pixfuse::cpu
