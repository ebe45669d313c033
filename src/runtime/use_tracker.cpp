#include "runtime/use_tracker.hpp"

#include "core/counters.hpp"

namespace pixfuse::detail {

Mat UseTracker::allocate(Size size, Type type) {
    auto storage = std::make_shared<Storage>(queue_->allocate(image_bytes(size, type)));
    storage->used_by(user_, Role::reader);
    ++tally().allocations;
    return Access::make_mat(std::move(storage), size, type, Memory::device, queue_->device);
}

void UseTracker::note(const Use& use) {
    if (const auto storage = use.storage.lock()) storage->used_by(user_, use.role);
}

void UseTracker::log(Mat owner, Role role) {
    log_->push_back({Access::shared_storage(owner), role});
}

}  // namespace pixfuse::detail
