#include "cuda/staging.hpp"

#include <algorithm>
#include <atomic>

#include "core/counters.hpp"
#include "core/parallel.hpp"
#include "cuda/driver/profiler.hpp"
#include "cuda/marker.hpp"
#include "cuda/uncached_copy.hpp"

namespace pixfuse::cuda {
namespace {

using detail::View;

constexpr std::string_view doing = "copy";
constexpr std::size_t max_pitch = INT32_MAX;

bool is_pageable(const Mat& mat) {
    return !mat.device().is_cuda();
}

bool is_on_a_gpu(const Mat& mat) {
    return mat.device().is_cuda() && mat.memory() == Memory::device;
}

/// From a chunk to its piece of `image`. A small image stays in the cache, for whoever reads it next.
void deliver(const View& arrived, const View& image, Rect piece) {
    constexpr std::size_t most_cached_bytes = 4 << 20;
    if (image.bytes() > most_cached_bytes) return copy_past_cache(arrived, image.part(piece));
    detail::copy_bytes(arrived, image.part(piece), 0, arrived.bytes());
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
            std::clamp(bytes_ / carriers, chunk_bytes / 4, chunk_bytes - slack) / pixel_bytes;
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
            gpu_.context.dispose([event = chunk.transferred] { driver().cuEventDestroy(event); });
    };
    for (const Carrier& carrier : carriers_)
        std::for_each(carrier.chunks.begin(), carrier.chunks.end(), destroy_event);
    destroy_event(inbox_);
}

Staging::Chunk& Staging::prepared(Chunk& chunk, std::size_t bytes) {
    if (chunk.transferred != nullptr) return chunk;
    const ContextScope scope(gpu_.context.handle);
    chunk.memory = gpu_.memory.allocate_pinned(bytes);
    check(driver().cuEventCreate(&chunk.transferred, api::event_without_timing), doing);
    return chunk;
}

std::byte* Staging::inbox() {
    return prepared(inbox_, inbox_bytes).memory->data;
}

void Staging::mark_inbox() {
    const ContextScope scope(gpu_.context.handle);
    check(driver().cuEventRecord(inbox_.transferred, stream_), doing);
}

void Staging::await_inbox() {
    await_event(inbox_.transferred, doing);
    gpu_.context.reclaimer.collect();
}

void Staging::await_stream() {
    prepared(inbox_, inbox_bytes);
    mark_inbox();
    await_inbox();
}

bool Staging::host_may_touch(const View& host) {
    const ContextScope scope(gpu_.context.handle);
    return kind_of_address(host.data) != AddressKind::drivers;
}

// A pool's memory is closed to other GPUs, and only these calls then copy through the host.
void Staging::transfer_between(Gpu& from, const View& source, Gpu& to, const View& target) const {
    from.memory.open_to(to.properties);
    to.memory.open_to(from.properties);
    const bool continuous = source.continuous() && target.continuous();
    if (continuous || std::max(source.step, target.step) > max_pitch) {
        for (int y = 0; y < (continuous ? 1 : source.size.height); ++y) {
            check(driver().cuMemcpyPeerAsync(api::pointer(target.row(y)), to.context.handle,
                                             api::pointer(source.row(y)), from.context.handle,
                                             continuous ? source.bytes() : source.row_bytes(), stream_),
                  doing);
        }
        return;
    }
    const auto rows = static_cast<std::size_t>(source.size.height);
    const auto side = [rows](const Gpu& gpu, const View& view) {
        return api::PeerCopy::Side{.memory_type = api::memory_device,
                                   .address = api::pointer(view.data),
                                   .context = gpu.context.handle,
                                   .pitch = view.step,
                                   .rows = rows};
    };
    const api::PeerCopy copy{side(from, source), side(to, target), source.row_bytes(), rows, 1};
    check(driver().cuMemcpy3DPeerAsync(&copy, stream_), doing);
}

void Staging::transfer(const View& source, const View& target) const {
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
void Staging::on_carriers(const Pieces& pieces, Work work) {
    // On another thread, the handle of a per-thread stream would name another stream.
    const std::int64_t count = is_per_thread() ? 1 : std::min<std::int64_t>(pieces.count(), carriers);
    detail::parallel_for(count, pieces.bytes(), [&](std::int64_t first, std::int64_t /*last*/) {
        const ContextScope scope(gpu_.context.handle);
        work(carriers_[first]);
    });
}

// When a carrier's piece has arrived, it starts the GPU on another, and then finishes that piece. Were it to
// start sooner, its pieces would arrive together, and the last two would have to wait for each other.
template <class Start, class Finish>
void Staging::relay(Pieces& pieces, Start start, Finish finish) {
    // The other carriers could not be interrupted while they wait for earlier work.
    if (pieces.count() > 1 && detail::interruption_check() != nullptr) await_stream();
    on_carriers(pieces, [&](Carrier& carrier) {
        const Chunk* arriving = nullptr;
        Rect arriving_piece;
        do {
            if (arriving != nullptr) await_event(arriving->transferred, doing);
            const auto piece = pieces.next();
            const Chunk* chunk = piece ? &next_chunk(carrier) : nullptr;
            if (piece) {
                start(*piece, *chunk);
                check(driver().cuEventRecord(chunk->transferred, stream_), doing);
            }
            if (arriving != nullptr) finish(arriving_piece, *arriving);
            arriving = chunk;
            arriving_piece = piece.value_or(Rect{});
        } while (arriving != nullptr);
    });
    gpu_.context.reclaimer.collect();
}

void Staging::copy_in(const Mat& source, const View& target) {
    const ProfilerRange range("upload");
    const ContextScope scope(gpu_.context.handle);
    const View image = View::of(source);
    detail::tally().bytes_uploaded += image.bytes();
    if (is_on_a_gpu(source)) return transfer_between(gpu_at(source.device().index()), image, gpu_, target);
    if (!is_pageable(source)) return transfer(image, target);
    if (launcher_.capture()) {  // Only constants get here, and a graph keeps its copy.
        const auto kept = gpu_.memory.allocate_pinned(image.bytes());
        launcher_.keep_until_done({kept});
        copy_past_cache(image, packed_in(*kept, image));
        return transfer(packed_in(*kept, image), target);
    }
    const AddressKind kind = kind_of_address(image.data);
    if (kind == AddressKind::drivers) {
        transfer(image, target);
        return await_stream();
    }
    // The driver puts so little into the stream's own commands, which is quicker than a chunk and its event.
    constexpr std::size_t inlined_bytes = 64 << 10;
    if (image.bytes() <= inlined_bytes && source.memory() == Memory::host && image.continuous() &&
        target.continuous() && kind == AddressKind::pageable && !gpu_.properties.shares_page_tables) {
        return transfer(image, target);
    }

    Pieces pieces(image.size, size_of(image.type));
    on_carriers(pieces, [&](Carrier& carrier) {
        while (const auto piece = pieces.next()) {
            const Chunk& chunk = next_chunk(carrier);
            const View packed = packed_in(*chunk.memory, image.part(*piece));
            await_event(chunk.transferred, doing);
            copy_past_cache(image.part(*piece), packed);
            transfer(packed, target.part(*piece));
            check(driver().cuEventRecord(chunk.transferred, stream_), doing);
        }
    });
}

void Staging::copy_out(const View& source, const Mat& target) {
    const ProfilerRange range("download");
    const ContextScope scope(gpu_.context.handle);
    const View image = View::of(target);
    detail::tally().bytes_downloaded += image.bytes();
    if (is_on_a_gpu(target)) return transfer_between(gpu_, source, gpu_at(target.device().index()), image);
    if (!is_pageable(target)) return transfer(source, image);
    if (!host_may_touch(image)) {
        transfer(source, image);
        return await_stream();
    }
    Pieces pieces(image.size, size_of(image.type));
    relay(
        pieces,
        [&](Rect piece, const Chunk& chunk) {
            transfer(source.part(piece), packed_in(*chunk.memory, image.part(piece)));
        },
        [&](Rect piece, const Chunk& chunk) {
            deliver(packed_in(*chunk.memory, image.part(piece)), image, piece);
        });
}

// The kernel reads and writes the pinned chunk itself, so the bus carries both directions at once.
bool Staging::run_in_bands(std::span<const Operand> operands, const std::function<void()>& prepare,
                           const std::function<void(std::span<const View>)>& launch) {
    constexpr std::size_t alignment = 256;
    constexpr std::size_t fewest_bands = 8;
    std::array<std::size_t, 3> pixel_bytes{};  // By role.
    for (const Operand& operand : operands) pixel_bytes[operand.role] += size_of(operand.view.type);
    const Size size = operands[0].view.size;
    const std::size_t staged = pixel_bytes[Operand::host_input] + pixel_bytes[Operand::host_output];
    const auto can_be_staged = [this](const Operand& operand) {
        return operand.role == Operand::resident || host_may_touch(operand.view);
    };
    if (staged * size.area() < fewest_bands * chunk_bytes ||
        !std::all_of(operands.begin(), operands.end(), can_be_staged))
        return false;
    prepare();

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
    // The carriers are other threads, but their launches are the caller's.
    Counters& counters = detail::tally();
    std::mutex mutex;
    const auto start = [&](Rect piece, const Chunk& chunk) {
        const std::vector<View> views = place(piece, chunk);
        await_event(chunk.transferred, doing);
        for (std::size_t i = 0; i < views.size(); ++i) {
            if (operands[i].role == Operand::host_input)
                copy_past_cache(operands[i].view.part(piece), views[i]);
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
            if (operands[i].role == Operand::host_output) deliver(views[i], operands[i].view, piece);
        }
    });
    counters.bytes_uploaded += pixel_bytes[Operand::host_input] * size.area();
    counters.bytes_downloaded += pixel_bytes[Operand::host_output] * size.area();
    return true;
}

}  // namespace pixfuse::cuda
