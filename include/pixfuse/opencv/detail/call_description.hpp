#pragma once

#include <pixfuse/opencv/detail/arrays.hpp>
#include <pixfuse/opencv/detail/call_words.hpp>

// Not for users: it may change in any release.
namespace pixfuse::opencv::detail {

/// CallWords, for arguments in OpenCV's types.
class CallDescription {
public:
    explicit CallDescription(std::uint64_t rule) noexcept : words_(rule) {}

    bool add_output(cv::OutputArray output) {
        const Header* header = header_in(output);
        if (header == nullptr) return false;
        if (header->data != nullptr) return add_image(*header);
        return header->allocator == pool_allocator() && !output.fixedType() && !output.fixedSize() &&
               words_.add_new_output();
    }

    bool add_reused_output(cv::OutputArray output) {
        const Header* header = header_in(output);
        return header != nullptr && header->data != nullptr && add_image(*header);
    }

    /// The image must outlive this.
    bool add(const Mat& image) { return words_.add_image(image); }

    template <class Argument>
    bool add(const Argument& argument) {
        if constexpr (std::is_base_of_v<cv::_InputArray, Argument>) {
            return add_array(argument);
        } else if constexpr (std::is_same_v<Argument, cv::Scalar>) {
            return words_.add_bytes(argument.val, sizeof(argument.val));
        } else {
            return words_.add(argument);
        }
    }

    rules::CallName call() const noexcept { return words_.call(); }

private:
    bool add_array(cv::InputArray array) {
        const int kind = array.kind();
        if (kind == cv::_InputArray::CUDA_GPU_MAT) return add_image(*static_cast<Header*>(array.getObj()));
        if (kind == cv::_InputArray::NONE) return add(kind);
        if (kind != cv::_InputArray::MATX) return false;
        const cv::Size size = array.getSz();
        const std::array<int, 4> shape{kind, array.type(), size.width, size.height};
        return !size.empty() && add(shape) &&
               words_.add_bytes(array.getObj(),
                                static_cast<std::size_t>(size.area()) * CV_ELEM_SIZE(shape[1]));
    }

    bool add_image(const Header& header) {
        const std::size_t index = words_.call().images.size();
        if (!is_ours(header) || header.rows <= 0 || header.cols <= 0 || index == views_.size()) return false;
        const Mat* whole = unchanged_memory(header);
        return words_.add_image(whole != nullptr ? *whole : views_[index].emplace(native(header)));
    }

    rules::CallWords words_;
    std::array<std::optional<Mat>, rules::CallWords::max_images> views_;
};

}  // namespace pixfuse::opencv::detail
