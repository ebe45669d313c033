#pragma once

#include <pixfuse/mat.hpp>
#include <pixfuse/span.hpp>

#include <cstdint>

// Not for users: it may change in any release.
namespace pixfuse::detail {

/// Names a call whose expression follows from `words`, and from which of its images are the same pixels.
/// The words cover each image's size and type.
struct CallName {
    static constexpr std::size_t max_words = 26;
    static constexpr std::size_t max_images = 8;

    Span<const std::uint64_t> words;
    Span<const Mat* const> images;  ///< The outputs first.
    std::size_t outputs = 1;
};

}  // namespace pixfuse::detail
