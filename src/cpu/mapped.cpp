#include "cpu/mapped.hpp"

#include <algorithm>
#include <cstring>

namespace pixfuse::cpu {

using ir::Mapping;

void fill_pattern(std::byte* target, std::size_t bytes, const std::byte* pattern, std::size_t pattern_bytes) {
    std::memcpy(target, pattern, pattern_bytes);
    for (std::size_t done = pattern_bytes; done < bytes; done *= 2) {
        std::memcpy(target + done, target, std::min(done, bytes - done));
    }
}

[[gnu::always_inline]] inline void MappedSource::trace(RowPart span, Walk& walk) const {
    walk = {static_cast<int>(span.x), span.y, 1, span.count};
    if (source_.map >= 0) follow(source_.map, walk);
}

void MappedSource::follow(int map, Walk& walk) const {
    const auto [mapping, parent, payload] = program_.maps[map];
    const auto source_rect = arguments_.payloads[payload].as<ir::SourceRect>();
    if (parent >= 0) follow(parent, walk);
    const int x = walk.x - source_rect.left;
    const int y = walk.y - source_rect.top;
    if (mapping > Mapping::flip_xy && walk.step == 1 && x >= 0 && x < source_rect.width) {
        walk.x = x;
        walk.y = ir::border_index(mapping, y, source_rect.height);
        walk.count = std::min(walk.count, source_rect.width - x);
        return;
    }
    const ir::Run start = ir::follow(mapping, source_rect, {walk.x, walk.x, walk.y, true});
    walk.x = start.first;
    walk.y = start.y;
    if (mapping <= Mapping::flip_xy) {
        if (ir::reverses_x(mapping)) walk.step = -walk.step;
        return;
    }
    // A border changes course only at the edges of its source.
    int step = walk.step == 0 || walk.count == 1
                   ? 0
                   : ir::border_index(mapping, x + walk.step, source_rect.width) - start.first;
    int count = walk.count;
    if (step == 1 || step == -1) {
        count = step > 0 ? source_rect.width - start.first : start.first + 1;
    } else if (walk.step != 0 && (step != 0 || mapping != Mapping::replicate)) {
        step = 0;
        count = 1;
    } else if (const int to_edge = (start.first - x) * walk.step; to_edge > 0) {
        count = to_edge + 1;
    }
    walk.step = step;
    walk.count = std::min(count, walk.count);
}

Columns MappedSource::columns() const {
    int least = max_extent;
    int greatest = 0;
    for (RowPart rest{0, 0, arguments_.domain.width}; rest.count > 0;) {
        Walk walk{};
        trace(rest, walk);
        const int last = walk.x + walk.step * (walk.count - 1);
        least = std::min({least, walk.x, last});
        greatest = std::max({greatest, walk.x, last});
        rest.x += walk.count;
        rest.count -= walk.count;
    }
    return {least, greatest - least + 1};
}

[[gnu::always_inline]] inline std::byte* MappedSource::first_pixel(const Walk& walk) const {
    if (stencil_ != nullptr) return stencil_->pixels_of({walk.x, walk.y, 1}, nullptr);
    return arguments_.views[source_.view].row(walk.y) + walk.x * size_of(source_.type);
}

std::byte* MappedSource::read(RowPart span, std::byte* room, bool may_point) const {
    for (std::byte* out = room; span.count > 0; may_point = false) {
        Walk walk{};
        trace(span, walk);
        if (source_.fetches()) {
            if (may_point && walk.step == 1 && walk.count == span.count) return first_pixel(walk);
            copy(walk, out);
        } else if (source_.op == ir::Op::position) {
            count_up(walk, out);
        } else {
            mark_inside(walk, out);
        }
        out += walk.count * size_of(source_.type);
        span.x += walk.count;
        span.count -= walk.count;
    }
    return room;
}

[[gnu::always_inline]] inline void MappedSource::copy(const Walk& walk, std::byte* out) const {
    const std::size_t bytes = size_of(source_.type);
    const std::size_t count = walk.count;
    const std::byte* first = first_pixel(walk);
    if (count * bytes == 1) {
        *out = *first;
    } else if (walk.step > 0 || count == 1) {
        std::memcpy(out, first, count * bytes);
    } else if (walk.step == 0) {
        fill_pattern(out, count * bytes, first, bytes);
    } else {
        reverse_({.out = out,
                  .in = {first - (count - 1) * bytes},
                  .pixels = count,
                  .channels = static_cast<int>(bytes)});
    }
}

void MappedSource::count_up(const Walk& walk, std::byte* out) const {
    const bool is_x = source_.variant.axis() == 0;
    ramp(is_x ? walk.x : walk.y, is_x ? walk.step : 0,
         {reinterpret_cast<std::int32_t*>(out), static_cast<std::size_t>(walk.count)});
}

void MappedSource::mark_inside(const Walk& walk, std::byte* out) const {
    const auto source_rect = arguments_.payloads[source_.payload].as<ir::SourceRect>();
    const bool all = walk.step == 0 && ir::covers(source_rect, walk.x, walk.y);
    std::memset(out, all ? 0xFF : 0, walk.count);
    if (walk.step == 0 || !ir::covers(source_rect, source_rect.left, walk.y)) return;
    const std::int64_t left = std::int64_t{source_rect.left} - walk.x;
    const std::int64_t entry = walk.step > 0 ? left : 1 - left - source_rect.width;
    std::fill(out + std::clamp<std::int64_t>(entry, 0, walk.count),
              out + std::clamp<std::int64_t>(entry + source_rect.width, 0, walk.count), std::byte{0xFF});
}

}  // namespace pixfuse::cpu
