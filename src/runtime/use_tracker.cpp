#include "runtime/use_tracker.hpp"

#include "core/counters.hpp"

namespace pixfuse::detail {

std::shared_ptr<Storage> UseTracker::allocate_storage(std::size_t bytes) {
    auto storage = std::make_shared<Storage>(queue_->allocate(bytes));
    storage->used_by(user_, Role::reader);
    ++tally().allocations;
    return storage;
}

Mat UseTracker::allocate(Size size, Type type, int items, Channels channels) {
    if (items != 1) check_items("eval", items, size, type);
    return Access::make_mat(allocate_storage(items * image_bytes(size, type)), size, type, Memory::device,
                            queue_->device, items, channels);
}

Mat UseTracker::allocate_like(View layout) {
    const Mat owner =
        Access::make_mat(allocate_storage(layout.end()), {}, {}, Memory::device, queue_->device);
    layout.data = address_of(owner);
    return Access::alias(owner, layout, Memory::device);
}

void UseTracker::note(const Use& use) {
    if (const auto storage = use.storage.lock()) storage->used_by(user_, use.role);
}

void UseTracker::log(Mat owner, Role role) {
    log_->push_back({Access::shared_storage(owner), role});
}

}  // namespace pixfuse::detail
