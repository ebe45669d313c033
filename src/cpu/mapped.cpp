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

MappedSource::Walk MappedSource::trace(RowPart span) const {
    const Walk walk{static_cast<int>(span.x), span.y, 1, span.count};
    return source_.map < 0 ? walk : follow(source_.map, walk);
}

MappedSource::Walk MappedSource::follow(int map, Walk walk) const {
    const auto [mapping, parent, payload] = program_.maps[map];
    const auto source_rect = arguments_.payloads[payload].as<ir::SourceRect>();
    if (parent >= 0) walk = follow(parent, walk);
    const ir::Run start = ir::follow(mapping, source_rect, {walk.x, walk.x, walk.y, true});
    if (mapping <= Mapping::flip_xy)
        return {start.first, start.y, ir::reverses_x(mapping) ? -walk.step : walk.step, walk.count};
    if (walk.step == 0 || walk.count == 1) return {start.first, start.y, 0, walk.count};

    // A border changes course only at the edges of its source.
    const int x = walk.x - source_rect.left;
    const int step = ir::border_index(mapping, x + walk.step, source_rect.width) - start.first;
    int count = walk.count;
    if (step == 1 || step == -1) {
        count = step > 0 ? source_rect.width - start.first : start.first + 1;
    } else if (step != 0 || mapping != Mapping::replicate) {
        return {start.first, start.y, 0, 1};
    } else if (const int to_edge = (start.first - x) * walk.step; to_edge > 0) {
        count = to_edge + 1;
    }
    return {start.first, start.y, step, std::min(count, walk.count)};
}

Columns MappedSource::columns() const {
    int least = max_extent;
    int greatest = 0;
    for (RowPart rest{0, 0, arguments_.domain.width}; rest.count > 0;) {
        const Walk walk = trace(rest);
        const int last = walk.x + walk.step * (walk.count - 1);
        least = std::min({least, walk.x, last});
        greatest = std::max({greatest, walk.x, last});
        rest.x += walk.count;
        rest.count -= walk.count;
    }
    return {least, greatest - least + 1};
}

std::byte* MappedSource::find(RowPart span) const {
    if (!source_.fetches()) return nullptr;
    const Walk walk = trace(span);
    if (walk.step != 1 || walk.count != span.count) return nullptr;
    return first_pixel(walk);
}

std::byte* MappedSource::first_pixel(Walk walk) const {
    const std::size_t bytes = size_of(source_.type);
    if (stencil_ != nullptr) return stencil_->pixel(walk.x, walk.y, bytes);
    return arguments_.views[source_.view].row(walk.y) + walk.x * bytes;
}

void MappedSource::read(RowPart span, std::byte* out) const {
    while (span.count > 0) {
        const Walk walk = trace(span);
        if (source_.fetches()) {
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
}

void MappedSource::copy(Walk walk, std::byte* out) const {
    const std::size_t bytes = size_of(source_.type);
    const std::size_t count = walk.count;
    const std::byte* first = first_pixel(walk);
    if (walk.step > 0) {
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

void MappedSource::count_up(Walk walk, std::byte* out) const {
    const bool is_x = source_.variant.axis() == 0;
    ramp(is_x ? walk.x : walk.y, is_x ? walk.step : 0,
         {reinterpret_cast<std::int32_t*>(out), static_cast<std::size_t>(walk.count)});
}

void MappedSource::mark_inside(Walk walk, std::byte* out) const {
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
