#pragma once

#include <algorithm>

#include "core/geometry.hpp"
#include "cuda/device/primitives/analysis_arguments.hpp"
#include "cuda/primitives/passes.hpp"

namespace pixfuse::cuda {

/// The memory of lists that are sorted in one launch, as its layers.
class KeyLists {
public:
    /// `room` is that of all of them.
    KeyLists(Passes& passes, int lists, std::int64_t room)
        : rest_{passes.memory<unsigned long long>(2 * room), 0, passes.memory<SortProgress>(lists),
                passes.zeroed(2 * static_cast<std::size_t>(lists))},
          most_blocks_(detail::divide_up(passes.full_grid(), lists == 1 ? 2 : 4)) {}

    KeyList next(std::int64_t room) {
        greatest_room_ = std::max(greatest_room_, room);
        if (rest_.keys == nullptr) return {};
        const KeyList list{rest_.keys, static_cast<unsigned>(room), rest_.progress, rest_.gathered};
        rest_ = {list.keys + 2 * room, 0, list.progress + 1, list.gathered + 2};
        return list;
    }

    /// Of each layer of the sort, which also fills so many entries.
    std::int64_t blocks(int entries) const {
        return std::min<std::int64_t>(
            std::max<std::int64_t>(detail::divide_up<std::int64_t>(greatest_room_, 1 << fewest_sorted_bits),
                                   detail::divide_up(entries, primitive_threads)),
            most_blocks_);
    }

private:
    KeyList rest_;
    int most_blocks_;
    std::int64_t greatest_room_ = 0;
};

}  // namespace pixfuse::cuda
