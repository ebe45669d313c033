#pragma once

#include "backend/backend.hpp"
#include "memory/access.hpp"

namespace pixfuse::detail {

/// Tells each Storage that a queue's work uses it, so that it is not freed ahead of that work and other
/// streams can be ordered behind it. While the queue is captured, the user is the graph.
class UseTracker {
public:
    struct Use {
        std::weak_ptr<Storage> storage;
        Role role;
    };

    explicit UseTracker(std::shared_ptr<Queue> queue) : queue_(std::move(queue)), user_(queue_) {}

    /// An image for work queued from now on.
    Mat allocate(Size size, Type type, int items = 1, Channels channels = Channels::interleaved);
    /// Likewise, with the steps of a view that has no address yet.
    Mat allocate_like(View layout);

    void note(const Mat& mat, Role role) {
        Storage* storage = Access::storage(mat);
        // Calls are done with host memory on return.
        if (storage == nullptr || mat.memory() == Memory::host) return;
        storage->used_by(user_, role);
        if (log_ != nullptr) log(mat, role);
    }
    void note(const Use& use);
    /// Also lists the uses there, until it is given null.
    void log_into(std::vector<Use>* uses) noexcept { log_ = uses; }

    /// Returns whether a capture of the queue has begun or ended since the last call.
    bool follow_capture() {
        std::shared_ptr<Timeline> capture = queue_->follow_capture();
        if (capture ? capture == user_ : !capturing()) return false;
        user_ = capture ? std::move(capture) : queue_;
        return true;
    }
    bool capturing() const noexcept { return user_ != queue_; }

private:
    std::shared_ptr<Storage> allocate_storage(std::size_t bytes);
    void log(Mat owner, Role role);

    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Timeline> user_;
    std::vector<Use>* log_ = nullptr;
};

}  // namespace pixfuse::detail
