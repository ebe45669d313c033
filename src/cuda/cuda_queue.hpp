#pragma once

#include <optional>

#include "cuda/primitives/primitives.hpp"
#include "cuda/staging.hpp"

namespace pixfuse::cuda {

/// A CUDA stream, with everything that calls on it need: none of it is shared with another stream.
class CudaQueue final : public detail::Queue, public std::enable_shared_from_this<CudaQueue> {
public:
    /// Makes a stream of its own unless it is given one.
    CudaQueue(Gpu& gpu, std::optional<api::Handle> borrowed);

    void keep_until_done(std::shared_ptr<void> resource) noexcept override;
    bool ended() noexcept override;
    /// Frees pooled memory behind the work queued so far. False if the stream can't be used just now.
    bool free_in_order(void* data) noexcept;

    void* native_handle() noexcept override;
    bool done() override;
    void synchronize() override;
    std::shared_ptr<detail::Marker> record() override;
    void wait(const std::shared_ptr<detail::Marker>& marker) override;
    void call(std::function<void()> callback) override;

    void close() noexcept override;
    std::shared_ptr<detail::Block> allocate(std::size_t bytes) override;
    bool reaches(const Mat& mat) const noexcept override {
        return mat.memory() == Memory::device && mat.device() == device;
    }
    detail::Transfers* transfers() noexcept override { return staging_.get(); }

    std::shared_ptr<detail::Kernel> prepare(const ir::Program& program) override;
    void launch(const std::shared_ptr<detail::Kernel>& kernel, const detail::Arguments& arguments,
                bool on_host) override;
    void run(const detail::PrimitiveCall& call, bool on_host) override;

private:
    /// The first exception of a callback, which may outlive the queue.
    struct CallbackError {
        std::mutex mutex;
        std::exception_ptr first;
    };
    using Leftovers = std::vector<std::shared_ptr<void>>;

    Gpu& gpu_;
    const bool owns_stream_;
    Launcher launcher_;
    std::shared_ptr<Staging> staging_;
    std::shared_ptr<Primitives> primitives_;
    const std::shared_ptr<CallbackError> callback_error_ = std::make_shared<CallbackError>();

    std::mutex closing_mutex_;  ///< Memory may die on any thread, also while the stream is being closed.
    bool closed_ = false;
    std::weak_ptr<Leftovers> leftovers_;  ///< After closing: held by the janitor until the last work is done.
};

}  // namespace pixfuse::cuda
