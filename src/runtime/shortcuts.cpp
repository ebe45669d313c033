#include "runtime/shortcuts.hpp"

#include <algorithm>
#include <optional>

namespace pixfuse::detail {
namespace {

constexpr int slot_bits = 7;

std::size_t slot_of(const CallName& call, std::uint64_t sharing) noexcept {
    std::uint64_t hash = sharing << 32;
    for (const std::uint64_t word : call.words) hash = (hash ^ hash >> 32 ^ word) * 0x9E3779B97F4A7C15;
    return hash >> (64 - slot_bits);
}

/// A bit for each pair of images that are the same pixels. Nothing unless the images suit a shortcut.
std::optional<std::uint32_t> sharing_of(const CallName& call) noexcept {
    const auto& images = call.images;
    std::uint32_t sharing = 0;
    for (std::size_t i = 0; i < images.size(); ++i) {
        if (images[i]->memory() != Memory::device || images[i]->device() != images[0]->device()) return {};
        const View view = View::of(*images[i]);
        for (std::size_t j = 0; j < i; ++j) {
            const bool same = view.data == address_of(*images[j]) && view == View::of(*images[j]);
            if (j < call.outputs && (same ? i < call.outputs : overlap(view, View::of(*images[j]))))
                return {};
            sharing = 2 * sharing + (same ? 1 : 0);
        }
    }
    return sharing;
}

}  // namespace

bool Shortcuts::suit(const CallName& call) noexcept {
    return sharing_of(call).has_value();
}

const Shortcuts::Shortcut* Shortcuts::find(const CallName& call) const noexcept {
    const std::optional<std::uint32_t> sharing = sharing_of(call);
    if (!sharing || slots_.empty()) return nullptr;
    const Slot& slot = slots_[slot_of(call, *sharing)];
    const bool found = slot.sharing == *sharing && slot.word_count == call.words.size() &&
                       std::equal(call.words.begin(), call.words.end(), slot.words.begin());
    return found ? &slot.shortcut : nullptr;
}

void Shortcuts::keep(const CallName& call, const KernelRef& kernel, const Arguments& arguments) {
    const std::optional<std::uint32_t> sharing = sharing_of(call);
    Shortcut shortcut{kernel, arguments.domain, arguments.in_place, arguments.items};
    if (!sharing || arguments.views.size() > shortcut.image_of_view.size()) return;
    for (const View& view : arguments.views) {
        // The view may be a part of one image that only happens to be another.
        const auto is_unclear = [&](const Mat* image) {
            return View::of(*image) != view && overlap(View::of(*image), view);
        };
        const auto image = std::find_if(call.images.begin(), call.images.end(),
                                        [&](const Mat* mat) { return View::of(*mat) == view; });
        if (image == call.images.end() || std::any_of(call.images.begin(), call.images.end(), is_unclear))
            return;
        shortcut.image_of_view[shortcut.views++] = static_cast<std::uint8_t>(image - call.images.begin());
    }
    shortcut.payloads.assign(arguments.payloads.begin(), arguments.payloads.end());

    slots_.resize(std::size_t{1} << slot_bits);
    Slot& slot = slots_[slot_of(call, *sharing)];
    slot.word_count = call.words.size();
    slot.sharing = *sharing;
    std::copy(call.words.begin(), call.words.end(), slot.words.begin());
    slot.shortcut = std::move(shortcut);
}

}  // namespace pixfuse::detail
