#pragma once

#include <optional>

#include "core/view.hpp"
#include "memory/access.hpp"
#include "memory/storage.hpp"

namespace pixfuse::detail {

/// A Mat that does not keep our own memory alive. Foreign memory may have readers that we can't see, so it
/// never expires.
class WeakMat {
public:
    explicit WeakMat(Mat mat) : mat_(std::move(mat)) {
        std::shared_ptr<Storage>& storage = Access::shared_storage(mat_);
        weak_ = storage && !storage->block().foreign;
        if (weak_) storage_ = std::exchange(storage, nullptr);
    }

    View view() const noexcept { return View::of(mat_); }
    bool expired() const noexcept { return weak_ && storage_.expired(); }

    std::optional<Mat> lock() const {
        Mat mat = mat_;
        if (!weak_) return mat;
        Access::shared_storage(mat) = storage_.lock();
        if (!Access::shared_storage(mat)) return {};
        return mat;
    }

private:
    Mat mat_;
    std::weak_ptr<Storage> storage_;
    bool weak_;
};

}  // namespace pixfuse::detail
