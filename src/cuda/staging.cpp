#include "cuda/staging.hpp"

#include <algorithm>
#include <atomic>

#include "core/counters.hpp"
#include "core/parallel.hpp"
#include "cuda/driver/profiler.hpp"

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
    /// A chunk holds `pixel_bytes` for each pixel of a piece, and has `slack` bytes to spare.
    Pieces(Size size, std::size_t pixel_bytes, std::size_t slack = 0)
        : size_(size), bytes_(size.area() * pixel_bytes) {
        // Smaller pieces let a small image use several threads, and start its transfer sooner.
        const std::size_t pixels =
            std::clamp(bytes_ / lanes, chunk_bytes / 4, chunk_bytes - slack) / pixel_bytes;
        piece_.width = static_cast<int>(std::min<std::size_t>(size_.width, pixels));
        piece_.height = static_cast<int>(std::max<std::size_t>(pixels / size_.width, 1));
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

void Staging::transfer(const View& source, const View& target) const {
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
}

template <class Work>
void Staging::on_lanes(const Pieces& pieces, Work work) {
    detail::parallel_for(std::min<std::int64_t>(pieces.count(), lanes), pieces.bytes(),
                         [&](std::int64_t first, std::int64_t /*last*/) {
                             const ContextScope scope(gpu_.context);
                             work(lanes_[first]);
                         });
}

// Each lane starts the GPU on a piece, and then finishes its previous one.
template <class Start, class Finish>
void Staging::relay(Pieces& pieces, Start start, Finish finish) {
    on_lanes(pieces, [&](Lane& lane) {
        const Chunk* arriving = nullptr;
        Rect arriving_piece;
        do {
            const auto piece = pieces.next();
            const Chunk* chunk = piece ? &next_chunk(lane) : nullptr;
            if (piece) {
                start(*piece, *chunk);
                check(driver().cuEventRecord(chunk->transferred, stream_), doing);
            }
            if (arriving != nullptr) {
                check(driver().cuEventSynchronize(arriving->transferred), doing);
                finish(arriving_piece, *arriving);
            }
            arriving = chunk;
            arriving_piece = piece.value_or(Rect{});
        } while (arriving != nullptr);
    });
    gpu_.janitor.collect();
}

void Staging::copy_in(const Mat& source, const View& target) {
    const ProfilerRange range("upload");
    const ContextScope scope(gpu_.context);
    const View image = View::of(source);
    detail::tally().bytes_uploaded += image.bytes();
    if (!is_pageable(source)) return transfer(image, target);
    if (const auto& capture = launcher_.capture()) {  // Only constants get here, and a graph keeps its copy.
        const auto kept = gpu_.memory.allocate_pinned(image.bytes());
        capture->keep_until_done(kept);
        copy_on_host(image, packed_in(*kept, image));
        return transfer(packed_in(*kept, image), target);
    }
    // The driver puts so little into the stream's own commands, which is quicker than a chunk and its event.
    constexpr std::size_t inlined_bytes = 64 << 10;
    if (image.bytes() <= inlined_bytes && source.memory() == Memory::host && image.continuous() &&
        target.continuous() && !is_page_locked(image.data)) {
        return transfer(image, target);
    }

    Pieces pieces(image.size, size_of(image.type));
    on_lanes(pieces, [&](Lane& lane) {
        while (const auto piece = pieces.next()) {
            const Chunk& chunk = next_chunk(lane);
            const View packed = packed_in(*chunk.memory, image.part(*piece));
            check(driver().cuEventSynchronize(chunk.transferred), doing);
            copy_on_host(image.part(*piece), packed);
            transfer(packed, target.part(*piece));
            check(driver().cuEventRecord(chunk.transferred, stream_), doing);
        }
    });
}

void Staging::copy_out(const View& source, const Mat& target) {
    const ProfilerRange range("download");
    const ContextScope scope(gpu_.context);
    const View image = View::of(target);
    detail::tally().bytes_downloaded += image.bytes();
    if (!is_pageable(target)) return transfer(source, image);
    Pieces pieces(image.size, size_of(image.type));
    relay(
        pieces,
        [&](Rect piece, const Chunk& chunk) {
            transfer(source.part(piece), packed_in(*chunk.memory, image.part(piece)));
        },
        [&](Rect piece, const Chunk& chunk) {
            copy_on_host(packed_in(*chunk.memory, image.part(piece)), image.part(piece));
        });
}

// The kernel reads and writes the pinned chunk itself, so the bus carries both directions at once.
bool Staging::run_in_bands(std::span<const Operand> operands,
                           const std::function<void(std::span<const View>)>& launch) {
    constexpr std::size_t alignment = 256;
    std::array<std::size_t, 3> pixel_bytes{};  // By role.
    for (const Operand& operand : operands) pixel_bytes[operand.role] += size_of(operand.view.type);
    const Size size = operands[0].view.size;
    const std::size_t staged = pixel_bytes[Operand::host_input] + pixel_bytes[Operand::host_output];
    if (staged * size.area() < lanes * chunk_bytes) return false;

    const auto place = [&](Rect piece, const Chunk& chunk) {
        std::vector<View> views;
        std::byte* free = chunk.memory->data;
        for (const Operand& operand : operands) {
            View& view = views.emplace_back(operand.view.part(piece));
            if (operand.role == Operand::resident) continue;
            view = View::continuous_at(free, view.size, view.type);
            free += detail::round_up(view.bytes(), alignment);
        }
        return views;
    };
    // The lanes are other threads, but their launches are the caller's.
    Counters& counters = detail::tally();
    std::mutex mutex;
    const auto start = [&](Rect piece, const Chunk& chunk) {
        const std::vector<View> views = place(piece, chunk);
        check(driver().cuEventSynchronize(chunk.transferred), doing);
        for (std::size_t i = 0; i < views.size(); ++i) {
            if (operands[i].role == Operand::host_input) copy_on_host(operands[i].view.part(piece), views[i]);
        }
        const std::lock_guard lock(mutex);
        std::swap(counters, detail::tally());
        struct Restore {
            Counters& callers;
            ~Restore() { std::swap(callers, detail::tally()); }
        } const restore{counters};
        launch(views);
    };
    Pieces pieces(size, staged, operands.size() * alignment);
    relay(pieces, start, [&](Rect piece, const Chunk& chunk) {
        const std::vector<View> views = place(piece, chunk);
        for (std::size_t i = 0; i < views.size(); ++i) {
            if (operands[i].role == Operand::host_output)
                copy_on_host(views[i], operands[i].view.part(piece));
        }
    });
    counters.bytes_uploaded += pixel_bytes[Operand::host_input] * size.area();
    counters.bytes_downloaded += pixel_bytes[Operand::host_output] * size.area();
    return true;
}

}  // namespace pixfuse::cuda
