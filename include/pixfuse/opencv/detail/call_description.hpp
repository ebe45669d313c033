#pragma once

#include <pixfuse/opencv/detail/arrays.hpp>

#include <algorithm>
#include <cstring>

// Not for users: it may change in any release.
namespace pixfuse::opencv::detail {

/// All that a rule is given, in the form under which a queue knows the call again.
class CallDescription {
public:
    explicit CallDescription(std::uint64_t rule) noexcept { words_[0] = rule; }  // NOLINT(*-member-init)

    /// The output is added first. False, here and below, if the argument has no such form.
    bool add_output(cv::OutputArray output) {
        const Header* header = header_in(output);
        if (header == nullptr || header->data != nullptr) return add_array(output);
        if (header->allocator != pool_allocator() || output.fixedType() || output.fixedSize()) return false;
        images_[image_count_++] = nullptr;
        return add(0);
    }

    template <class Argument>
    bool add(const Argument& argument) {
        if constexpr (std::is_base_of_v<cv::_InputArray, Argument>) {
            return add_array(argument);
        } else if constexpr (std::is_same_v<Argument, std::optional<Depth>>) {
            return add(argument ? static_cast<int>(*argument) : -1);
        } else if constexpr (std::is_same_v<Argument, cv::Scalar>) {
            return add_bytes(argument.val, sizeof(argument.val));
        } else if constexpr (std::is_same_v<Argument, Matrix>) {
            return !argument.empty() && add(argument.size()) &&
                   add_bytes(argument.values().data(), argument.values().size() * sizeof(double));
        } else if constexpr (std::is_empty_v<Argument>) {
            return true;
        } else if constexpr (std::is_pointer_v<Argument> &&
                             !std::is_function_v<std::remove_pointer_t<Argument>>) {
            return false;  // What it points to may change.
        } else {
            static_assert(std::is_floating_point_v<Argument> ||
                          std::has_unique_object_representations_v<Argument>);
            return add_bytes(&argument, sizeof(argument));
        }
    }

    rules::CallName call() const noexcept {
        return {{words_.data(), word_count_}, {images_.data(), image_count_}};
    }

private:
    static constexpr std::size_t max_images = 4;

    bool add_bytes(const void* bytes, std::size_t count) {
        const std::size_t words = (count + 7) / 8;
        if (words > words_.size() - word_count_) return false;
        words_[word_count_ + words - 1] = 0;
        std::memcpy(&words_[word_count_], bytes, count);
        word_count_ += words;
        return true;
    }

    bool add_array(cv::InputArray array) {
        const int kind = array.kind();
        if (kind == cv::_InputArray::CUDA_GPU_MAT) return add_image(*static_cast<Header*>(array.getObj()));
        if (image_count_ == 0) return false;
        if (kind == cv::_InputArray::NONE) return add(kind);
        if (kind != cv::_InputArray::MATX) return false;
        const cv::Size size = array.getSz();
        const std::array<int, 4> shape{kind, array.type(), size.width, size.height};
        return !size.empty() && add_bytes(&shape, sizeof(shape)) &&
               add_bytes(array.getObj(), static_cast<std::size_t>(size.area()) * CV_ELEM_SIZE(shape[1]));
    }

    bool add_image(const Header& header) {
        if (!is_ours(header) || header.rows <= 0 || header.cols <= 0 || image_count_ == images_.size())
            return false;
        const Mat* whole = unchanged_memory(header);
        images_[image_count_] = whole != nullptr ? whole : &views_[image_count_].emplace(native(header));
        ++image_count_;
        const std::array<int, 4> shape{cv::_InputArray::CUDA_GPU_MAT, header.type(), header.cols,
                                       header.rows};
        return add_bytes(&shape, sizeof(shape));
    }

    std::array<std::uint64_t, rules::CallName::max_words - rules::words_for_new_output> words_;
    std::array<const Mat*, max_images> images_;
    std::array<std::optional<Mat>, max_images> views_;
    std::size_t word_count_ = 1;
    std::size_t image_count_ = 0;
};

}  // namespace pixfuse::opencv::detail
