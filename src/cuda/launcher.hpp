#pragma once

#include <array>

#include "cuda/capture.hpp"
#include "cuda/device/arguments.hpp"

namespace pixfuse::cuda {

inline Plane plane_of(const detail::View& view) noexcept {
    return {reinterpret_cast<unsigned char*>(view.data), view.step, view.size.width, view.size.height};
}

/// A domain as a kernel walks it.
struct Rows {
    int width;
    int height;
    int joined_width;
    bool shifted;
    int swath_rows = 1;  ///< Where the launch chooses the rows of a swath, it prefers a multiple of these.

    friend bool operator==(const Rows&, const Rows&) = default;
};

/// What kernels need of their stream: launches, and memory that lives in its order. The context must be
/// current, and one thread uses it at a time.
class Launcher {
public:
    Launcher(Gpu& owner, api::Handle handle, detail::Queue& queue)
        : gpu(owner), stream(handle), queue_(queue) {}

    /// The kernel has one parameter, and calls await_previous_kernel before it touches memory.
    void launch(const FunctionRef& function, std::array<unsigned, 2> blocks, const void* packed,
                unsigned items = 1);

    /// How many of the function's blocks the GPU runs at once.
    unsigned resident_blocks(const FunctionRef& function) const noexcept {
        return static_cast<unsigned>(function->blocks_per_multiprocessor * gpu.properties.multiprocessors);
    }

    /// Reductions ask for no more than this.
    static constexpr std::size_t usual_scratch_bytes = 768 << 10;
    /// The stream's scratch memory. It is zero when a kernel starts, and the kernel must leave it so.
    const std::shared_ptr<std::byte>& zeroed_scratch(std::size_t bytes);

    static constexpr std::size_t kept_workspace_bytes = 4 << 20;
    /// Memory for one primitive's kernels to pass values in. Up to so many bytes, the stream's own block
    /// serves.
    std::shared_ptr<std::byte> workspace(std::size_t bytes);

    /// Memory that is freed, in stream order, when the last pointer to it dies.
    std::shared_ptr<std::byte> temporary(std::size_t bytes);

    /// A copy of the bytes in device memory, made in stream order without a wait.
    std::shared_ptr<std::byte> upload(std::span<const std::byte> bytes);

    /// Until the work so far is done; in a capture, for as long as the graph lives.
    void keep_until_done(detail::Held held) noexcept {
        (capture_ ? static_cast<detail::Timeline&>(*capture_) : queue_).keep_until_done(std::move(held));
    }

    /// The graph that launches go into, if any. It gets scratch memory of its own, and holds all that it
    /// uses.
    const std::shared_ptr<Capture>& capture() const noexcept { return capture_; }
    void set_capture(std::shared_ptr<Capture> capture) noexcept {
        release_memory();
        capture_ = std::move(capture);
    }

    void release_memory() noexcept {
        scratch_ = workspace_ = nullptr;
        scratch_bytes_ = 0;
    }

    Gpu& gpu;
    const api::Handle stream;

    /// How a kernel last spread its threads over a domain, which takes several divisions to work out.
    struct LastGeometry {
        std::uint64_t kernel = 0;
        Rows rows{};
        Geometry geometry{};
    };
    std::array<LastGeometry, 16> last_geometries;
    std::vector<std::uint64_t> arguments;  ///< Of the launch that is being made.

private:
    detail::Queue& queue_;
    std::shared_ptr<Capture> capture_;
    std::shared_ptr<std::byte> scratch_;
    std::shared_ptr<std::byte> workspace_;
    std::size_t scratch_bytes_ = 0;
    std::size_t workspace_bytes_ = 0;
};

}  // namespace pixfuse::cuda
