#pragma once

#include <pixfuse/opencv/detail/types.hpp>

#include <climits>

// Not for users: it may change in any release.
namespace pixfuse::opencv::detail {

/// Gives cv::Mats pinned memory that outlives the work queued on it.
class PinnedAllocator final : public cv::MatAllocator {
public:
    explicit PinnedAllocator(bool pitched) noexcept : pitched_(pitched) {}

    /// The allocation that the Mat lies in, if it is one of ours.
    static const Mat* memory_of(const cv::Mat& mat) noexcept {
        const bool ours =
            mat.u != nullptr && dynamic_cast<const PinnedAllocator*>(mat.u->currAllocator) != nullptr;
        return ours ? static_cast<const Mat*>(mat.u->userdata) : nullptr;
    }

    cv::UMatData* allocate(int dims, const int* sizes, int type, void* given, std::size_t* steps,
                           cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
        if (given != nullptr)
            return cv::Mat::getStdAllocator()->allocate(dims, sizes, type, given, steps, access, usage);
        std::size_t bytes = CV_ELEM_SIZE(type);
        for (int axis = dims - 1; axis >= 0; --axis) {
            if (pitched_ && dims == 2 && axis == 0) bytes = rules::pitch({sizes[1], sizes[0]}, type_of(type));
            if (steps != nullptr) steps[axis] = bytes;
            bytes *= sizes[axis];
        }
        constexpr std::size_t page = 4096;
        const Size pages{page, static_cast<int>(std::min<std::size_t>((bytes + page - 1) / page, INT_MAX))};
        auto memory = std::make_unique<Mat>(
            guarded([&] { return rules::allocate(pages, Depth::u8, Memory::pinned, true); }));
        auto* data = new cv::UMatData(this);
        data->data = data->origdata = memory->row<uchar>(0);
        data->size = bytes;
        data->userdata = memory.release();
        return data;
    }

    bool allocate(cv::UMatData* data, cv::AccessFlag /*access*/,
                  cv::UMatUsageFlags /*usage*/) const override {
        return data != nullptr;
    }

    void deallocate(cv::UMatData* data) const override {
        if (data == nullptr) return;
        const std::unique_ptr<Mat> memory(static_cast<Mat*>(data->userdata));
        rules::retire(*memory);
        delete data;
    }

private:
    bool pitched_;
};

}  // namespace pixfuse::opencv::detail
