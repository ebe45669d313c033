#pragma once

#include <pixfuse/detail/call_name.hpp>
#include "backend/backend.hpp"

namespace pixfuse::detail {

/// What recent calls came to, where that was one kernel on the call's own images. On a small image, building
/// and reading the expression again would take a quarter of the call.
class Shortcuts {
public:
    struct Shortcut {
        KernelRef kernel;
        Size domain;
        bool in_place = false;
        int items = 1;
        std::uint8_t views = 0;
        std::array<std::uint8_t, 2 * CallName::max_images> image_of_view{};
        std::vector<ir::Payload> payloads;
    };

    /// Whether the images are all in one device's memory, and no output overlaps another image, unless it is
    /// the very pixels of an input.
    static bool suit(const CallName& call) noexcept;

    /// Null unless the call has been kept.
    const Shortcut* find(const CallName& call) const noexcept;

    /// Keeps the launch that the call came to, if it can stand for the call. It may displace another.
    void keep(const CallName& call, const KernelRef& kernel, const Arguments& arguments);

private:
    struct Slot {
        std::size_t word_count = 0;
        std::uint32_t sharing = 0;
        std::array<std::uint64_t, CallName::max_words> words{};
        Shortcut shortcut;
    };

    std::vector<Slot> slots_;  ///< Empty until one is needed.
};

}  // namespace pixfuse::detail
