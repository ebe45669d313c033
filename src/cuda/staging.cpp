#include "cuda/staging.hpp"

#include <algorithm>
#include <atomic>

#include "core/counters.hpp"
#include "core/parallel.hpp"

namespace pixfuse::cuda {
namespace {

using detail::View;

constexpr std::string_view doing = "copy";

bool is_pageable(const Mat& mat) {
    return !mat.device().is_cuda();
}

void copy_on_host(const View& source, const View& target) {
    detail::copy_bytes(source, target, 0, source.bytes());
}

View packed_in(const detail::Block& block, const View& like) {
    return View::continuous_at(block.data, like.size, like.type);
}

}  // namespace

/// Hands out the rectangles of an image, each of at most a chunk, to any number of threads.
class Staging::Pieces {
public:
    explicit Pieces(const View& image) : size_(image.size), bytes_(image.bytes()) {
        // Smaller pieces let a small image use several threads, and start its transfer sooner.
        const std::size_t piece_bytes = std::clamp(bytes_ / lanes, chunk_bytes / 4, chunk_bytes);
        piece_.width =
            static_cast<int>(std::min<std::size_t>(size_.width, piece_bytes / size_of(image.type)));
        piece_.height = static_cast<int>(std::max<std::size_t>(piece_bytes / image.row_bytes(), 1));
        across_ = detail::divide_up(size_.width, piece_.width);
        count_ = across_ * detail::divide_up(size_.height, piece_.height);
    }

    std::int64_t count() const { return count_; }
    std::size_t bytes() const { return bytes_; }

    std::optional<Rect> next() {
        const std::int64_t index = taken_++;
        if (index >= count_) return {};
        const int x = static_cast<int>(index % across_) * piece_.width;
        const int y = static_cast<int>(index / across_) * piece_.height;
        return Rect{x, y, std::min(piece_.width, size_.width - x), std::min(piece_.height, size_.height - y)};
    }

private:
    Size size_;
    std::size_t bytes_;
    Size piece_;
    std::int64_t across_;
    std::int64_t count_;
    std::atomic<std::int64_t> taken_ = 0;
};

Staging::~Staging() {
    const auto destroy_event = [this](const Chunk& chunk) {
        if (chunk.transferred != nullptr)
            gpu_.janitor.dispose([event = chunk.transferred] { driver().cuEventDestroy(event); });
    };
    for (const Lane& lane : lanes_) std::for_each(lane.chunks.begin(), lane.chunks.end(), destroy_event);
    destroy_event(inbox_);
}

Staging::Chunk& Staging::prepared(Chunk& chunk, std::size_t bytes) {
    if (chunk.transferred != nullptr) return chunk;
    const ContextScope scope(gpu_.context);
    chunk.memory = gpu_.memory.allocate_pinned(bytes);
    check(driver().cuEventCreate(&chunk.transferred, api::event_without_timing), doing);
    return chunk;
}

std::byte* Staging::inbox() {
    return prepared(inbox_, inbox_bytes).memory->data;
}

void Staging::mark_inbox() {
    const ContextScope scope(gpu_.context);
    check(driver().cuEventRecord(inbox_.transferred, stream_), doing);
}

void Staging::await_inbox() {
    check(driver().cuEventSynchronize(inbox_.transferred), doing);
    gpu_.janitor.collect();
}

void Staging::transfer(const View& source, const View& target, const Chunk* chunk) const {
    constexpr std::size_t max_pitch = INT32_MAX;
    const auto copy_flat = [&](const std::byte* from, std::byte* to, std::size_t bytes) {
        check(driver().cuMemcpyAsync(api::pointer(to), api::pointer(from), bytes, stream_), doing);
    };
    if (source.continuous() && target.continuous()) {
        copy_flat(source.data, target.data, source.bytes());
    } else if (std::max(source.step, target.step) > max_pitch) {
        for (int y = 0; y < source.size.height; ++y)
            copy_flat(source.row(y), target.row(y), source.row_bytes());
    } else {
        const auto side = [](const View& view) {
            return api::Copy2D::Side{0,       0,        api::memory_unified, nullptr, api::pointer(view.data),
                                     nullptr, view.step};
        };
        const api::Copy2D copy{side(source), side(target), source.row_bytes(),
                               static_cast<std::size_t>(source.size.height)};
        check(driver().cuMemcpy2DAsync(&copy, stream_), doing);
    }
    if (chunk != nullptr) check(driver().cuEventRecord(chunk->transferred, stream_), doing);
}

template <class Work>
void Staging::on_lanes(const Pieces& pieces, Work work) {
    detail::parallel_for(std::min<std::int64_t>(pieces.count(), lanes), pieces.bytes(),
                         [&](std::int64_t first, std::int64_t /*last*/) {
                             const ContextScope scope(gpu_.context);
                             work(lanes_[first]);
                         });
}

void Staging::copy_in(const Mat& source, const View& target) {
    const ContextScope scope(gpu_.context);
    const View image = View::of(source);
    detail::tally().bytes_uploaded += image.bytes();
    if (!is_pageable(source)) return transfer(image, target);
    Pieces pieces(image);
    on_lanes(pieces, [&](Lane& lane) {
        while (const auto piece = pieces.next()) {
            const Chunk& chunk = next_chunk(lane);
            const View packed = packed_in(*chunk.memory, image.part(*piece));
            check(driver().cuEventSynchronize(chunk.transferred), doing);
            copy_on_host(image.part(*piece), packed);
            transfer(packed, target.part(*piece), &chunk);
        }
    });
}

void Staging::copy_out(const View& source, const Mat& target) {
    const ContextScope scope(gpu_.context);
    const View image = View::of(target);
    detail::tally().bytes_downloaded += image.bytes();
    if (!is_pageable(target)) return transfer(source, image);
    Pieces pieces(image);
    on_lanes(pieces, [&](Lane& lane) {
        const Chunk* arriving = nullptr;
        View destination;
        do {
            const auto piece = pieces.next();
            const Chunk* chunk = piece ? &next_chunk(lane) : nullptr;
            if (piece) transfer(source.part(*piece), packed_in(*chunk->memory, image.part(*piece)), chunk);
            if (arriving != nullptr) {
                check(driver().cuEventSynchronize(arriving->transferred), doing);
                copy_on_host(packed_in(*arriving->memory, destination), destination);
            }
            arriving = chunk;
            if (piece) destination = image.part(*piece);
        } while (arriving != nullptr);
    });
    gpu_.janitor.collect();
}

}  // namespace pixfuse::cuda
