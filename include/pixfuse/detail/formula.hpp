#pragma once

#include <pixfuse/expr.hpp>
#include <pixfuse/stream.hpp>

#include <array>
#include <span>
#include <vector>

// Not for users: it may change in any release.
namespace pixfuse::detail {

/// Expressions in which some images are parameters. Building them again around other images takes none of the
/// checks and choices that built them first.
class PIXFUSE_API Formula {
public:
    /// A read of any part of one of `parameters` becomes a read of that part of its argument.
    Formula(std::span<const Expr> values, std::span<const Mat> parameters);

    /// Each argument has its parameter's size, type and items, and is continuous or planar if that is.
    std::vector<Expr> of(std::span<const Mat> arguments) const;
    /// As eval() of what of() gives, into `outputs`, which have their sizes and types. As a rule the stream
    /// knows the call again, and builds nothing.
    void write(std::span<const Mat> arguments, std::span<const Mat> outputs, const Stream& stream) const;

    /// Images to build a formula on. They have no pixels, so nothing that reads them may be computed.
    class PIXFUSE_API StandIns {
    public:
        Mat make(Size size, Type type, int items = 1, Channels channels = Channels::interleaved);

    private:
        std::uintptr_t next_ = std::uintptr_t{1} << 62;  ///< No memory has such an address.
    };

    /// Where a view lies in a parameter.
    struct Place {
        /// Whether its items are the parameter's, or the parameter's rows, or have a step of their own.
        enum class Items : std::uint8_t { same, rows, own };

        std::size_t item = 0;
        std::size_t row = 0;
        std::size_t byte = 0;
        bool is_reshaped = false;  ///< Its rows are not the parameter's.
        Items items = Items::same;
    };

private:
    /// A node that depends on a parameter, or a value that does not.
    struct Step {
        Expr model;
        int parameter = -1;  ///< For a read of one. Each plane counts as a parameter.
        Place place;
        std::array<int, 4> operands{-1, -1, -1, -1};  ///< Earlier steps; -1 keeps the model's.
    };

    std::vector<Step> steps_;
    std::vector<int> results_;
    std::vector<Mat> fixed_images_;  ///< The images that the formula reads besides its parameters.
    std::uint64_t id_;
};

}  // namespace pixfuse::detail
