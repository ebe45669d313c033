#pragma once

#include <optional>
#include <span>

#include "value.hpp"

namespace pixfuse::python {

/// What an array is taken for. The purpose decides what an array of one axis, or of none, means.
enum class Purpose : std::uint8_t {
    operand,            ///< One axis is a scalar's channels. On the host, the numbers are read at once.
    argument,           ///< As an operand, but the caller reads the numbers.
    stored,             ///< One axis is a scalar's channels, which stay in memory.
    output,             ///< As `stored`, and the array must be writable.
    table,              ///< One axis is a row.
    rows,               ///< One axis is a column.
    column,             ///< Likewise, for cv2's functions, which take only single images with cv2's types.
    column_or_numbers,  ///< As a column, but up to 4 on the host are numbers.
    cv2_output,         ///< An output of one of those functions.
};

constexpr bool is_for_cv2(Purpose purpose) {
    return purpose >= Purpose::column;
}
constexpr bool is_output(Purpose purpose) {
    return purpose == Purpose::output || purpose == Purpose::cv2_output;
}
/// Whether the program gets no Mat of the array.
constexpr bool is_lent_briefly(Purpose purpose) {
    return purpose == Purpose::operand || purpose == Purpose::argument || purpose == Purpose::output;
}

/// What is known of a bare array's layout.
struct Naming {
    std::optional<Layout> of_rank(int rank) const {
        if (!layout || is_its_own) return layout;
        if (may_be_stack && rank == 3 && layout != Layout::nc) return Layout::nhw;
        return layout_beside(*layout, rank);
    }

    std::optional<Layout> layout;
    bool is_its_own = false;    ///< Otherwise it is that of another operand.
    bool may_be_stack = false;  ///< It is the output for a batch of one channel, and may leave that axis out.
};

/// How long an array is needed.
enum class Tenure : std::uint8_t {
    brief,   ///< For one call, on the stream that the thread and the operands choose.
    queued,  ///< For one call on any stream.
    lasting  ///< For an expression or a Mat.
};

/// A Mat, a view of another library's array, or its numbers; nothing if the object is none of these.
struct Imported {
    std::optional<Image> image;
    std::optional<Scalar> numbers;
    Traits traits_of_numbers;
};

Imported import_array(std::string_view operation, nb::handle object, Purpose purpose,
                      Tenure tenure = Tenure::queued, const Naming& naming = {});

/// Takes the arrays of a call that runs on their own library's current stream, which is the usual one. That
/// stream orders them, and the library's pool keeps them, so nothing need be held or waited for.
class HomeArrays {
public:
    struct Array {
        Mat pixels;
        Traits traits;
        bool is_scalar;
    };

    /// Nothing, and no change, for any other object or array: import_array() takes those.
    std::optional<Array> take(std::string_view operation, nb::handle object, bool is_output,
                              const Naming& naming, Uses& uses);

private:
    const ArrayLibrary* known_to_be_home_ = nullptr;
};

/// Refuses outputs that overlap where the library can't see it: it gets copies of some arrays.
void check_apart(std::string_view operation, std::span<const Image> outputs);

/// One number, or a sequence with one for each channel.
Scalar scalar_of(std::string_view operation, nb::handle numbers);
/// As scalar_of(), but as an operand.
Term numbers_of(std::string_view operation, nb::handle numbers);

}  // namespace pixfuse::python
