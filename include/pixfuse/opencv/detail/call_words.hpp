#pragma once

#include <pixfuse/opencv/detail/queue.hpp>

#include <cstring>

// Not for users: it may change in any release.
namespace pixfuse::opencv::rules {

/// Gathers all that a rule is given, in the form under which a queue knows the call again. The outputs are
/// added first. A method returns false if its argument has no such form.
class CallWords {
public:
    static constexpr std::size_t max_images = 5;

    explicit CallWords(std::uint64_t rule) noexcept { words_[0] = rule; }  // NOLINT(*-member-init)

    /// For an output that the call is to make.
    bool add_new_output() {
        images_[image_count_++] = nullptr;
        return add(0);
    }

    /// The image must outlive this.
    bool add_image(const Mat& image) {
        if (image.empty() || image.memory() != Memory::device || image.items() != 1 || image.planar() ||
            image_count_ == max_images)
            return false;
        images_[image_count_++] = &image;
        return add(std::array{-1, image.channels() << 8 | static_cast<int>(image.depth()), image.width(),
                              image.height()});
    }

    template <class Argument>
    bool add(const Argument& argument) {
        using Pointee = std::remove_pointer_t<Argument>;
        if constexpr (std::is_base_of_v<std::optional<Depth>, Argument>) {
            return add(argument ? static_cast<int>(*argument) : -1);
        } else if constexpr (std::is_same_v<Argument, Matrix>) {
            return !argument.empty() && add(argument.size()) &&
                   add_bytes(argument.values().data(), argument.values().size() * sizeof(double));
        } else if constexpr (std::is_empty_v<Argument>) {
            return true;
        } else if constexpr (std::is_pointer_v<Argument> && !std::is_function_v<Pointee>) {
            // An object's settings, if they are plain numbers that the rule does not change.
            if constexpr (std::is_const_v<Pointee> && std::is_trivially_copyable_v<Pointee>)
                return add_bytes(argument, sizeof(Pointee));
            return false;
        } else {
            static_assert(std::is_floating_point_v<Argument> ||
                          std::has_unique_object_representations_v<Argument>);
            return add_bytes(&argument, sizeof(argument));
        }
    }

    bool add_bytes(const void* bytes, std::size_t count) {
        const std::size_t words = (count + 7) / 8;
        if (words > words_.size() - word_count_) return false;
        words_[word_count_ + words - 1] = 0;
        std::memcpy(&words_[word_count_], bytes, count);
        word_count_ += words;
        return true;
    }

    CallName call() const noexcept { return {{words_.data(), word_count_}, {images_.data(), image_count_}}; }

private:
    std::array<std::uint64_t, CallName::max_words - words_for_new_output> words_;
    std::array<const Mat*, max_images> images_;
    std::size_t word_count_ = 1;
    std::size_t image_count_ = 0;
};

}  // namespace pixfuse::opencv::rules
