#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace pixfuse::ir {

/// A node's run-time values. They reach a kernel as arguments, and never specialise it.
struct Payload {
    static constexpr int max_elements = 4;

    std::array<std::uint64_t, max_elements> words{};

    template <class T>
    static Payload of(const T& value) noexcept {
        static_assert(sizeof(T) <= sizeof(words));
        Payload payload;
        std::memcpy(payload.words.data(), &value, sizeof(T));
        return payload;
    }

    template <class T>
    T as() const noexcept {
        T value;
        std::memcpy(static_cast<void*>(&value), words.data(), sizeof(T));
        return value;
    }
};

/// alpha * in[0] * in[1]. Two channels are complex.
struct Product {
    double alpha;
    bool transpose_a;
    bool transpose_b;
};

/// An unscaled DFT. A one-channel operand gives the half spectrum, and a one-channel result takes it
/// and may overwrite it. A transform has at least two elements, and a real one two in each row.
struct Transform {
    bool inverse;
    bool by_rows;
};

/// result(x, y) = the sum of kernel(i, j) * image(x + i - left, y + j - top), with 0 outside the image.
///
/// A third operand, if there is one, estimates those sums by Fourier transforms. It is the full correlation,
/// so the result starts in it at (kernel width - 1 - left, kernel height - 1 - top). Where it is finite it
/// serves as the result, and only the sums that the transforms have spoiled need working out.
struct Correlation {
    int left;
    int top;
    bool flipped;    ///< The kernel is read turned by half a turn, which makes it a convolution.
    bool by_blocks;  ///< A CPU makes its own estimate of one channel, by transforms of blocks.
};

}  // namespace pixfuse::ir
