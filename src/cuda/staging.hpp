#pragma once

#include <array>

#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

/// One stream's copies between the GPU and memory that its kernels can't reach.
///
/// The driver copies pageable memory on one thread and may wait for the stream. So several threads move it
/// through pinned chunks instead, while the GPU transfers the chunks that are ready.
class Staging final : public detail::Transfers {
public:
    static constexpr std::size_t chunk_bytes = 1 << 20;
    static constexpr int carriers = 12;

    explicit Staging(Launcher& launcher)
        : launcher_(launcher), gpu_(launcher.gpu), stream_(launcher.stream) {}
    Staging(const Staging&) = delete;
    Staging& operator=(const Staging&) = delete;
    /// The stream's work must be done.
    ~Staging();

    void copy_in(const Mat& source, const detail::View& target) override;
    void copy_out(const detail::View& source, const Mat& target) override;
    bool run_in_bands(std::span<const Operand> operands, const std::function<void()>& prepare,
                      const std::function<void(std::span<const detail::View>)>& launch) override;

    bool host_may_touch(const detail::View& host) override;
    std::byte* inbox() override;
    void mark_inbox() override;
    void await_inbox() override;

private:
    struct Chunk {
        std::shared_ptr<detail::Block> memory;
        api::Handle transferred = nullptr;  ///< An event behind the last transfer that used the memory.
    };
    /// One thread's chunks: it works on one while the GPU has another. The GPU is slow to reach memory that
    /// is in a core's own cache, so together they are larger than that.
    struct Carrier {
        std::array<Chunk, 4> chunks;
        std::size_t turn = 0;
    };
    class Pieces;

    Chunk& prepared(Chunk& chunk, std::size_t bytes);
    Chunk& next_chunk(Carrier& carrier) {
        return prepared(carrier.chunks[++carrier.turn % carrier.chunks.size()], chunk_bytes);
    }
    void transfer(const detail::View& source, const detail::View& target) const;
    void transfer_between(Gpu& from, const detail::View& source, Gpu& to, const detail::View& target) const;
    void await_stream();
    bool is_per_thread() const noexcept { return api::pointer(stream_) == api::stream_per_thread; }
    template <class Work>
    void on_carriers(const Pieces& pieces, Work work);
    template <class Start, class Finish>
    void relay(Pieces& pieces, Start start, Finish finish);

    Launcher& launcher_;
    Gpu& gpu_;
    api::Handle stream_;
    std::array<Carrier, carriers> carriers_;
    Chunk inbox_;
};

}  // namespace pixfuse::cuda
