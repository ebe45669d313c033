#include "ir/shared/mixtures.hpp"

#include <algorithm>

#include "core/parallel.hpp"
#include "cpu/primitives/primitives.hpp"

namespace pixfuse::cpu {
namespace {

template <class T, ir::Mixture::Kind kind, int channels>
void learn_rows(const detail::PrimitiveCall& call, std::int64_t first, std::int64_t last) {
    const auto mixture = call.payload.as<ir::Mixture>();
    const ir::Learning learning = call.operand(1).data != nullptr ? *call.operand(1).row<ir::Learning>(0)
                                                                  : call.weights.as<ir::Learning>();
    const detail::View frame = call.operand(0);
    const detail::View earlier = call.operand(2);
    const detail::View model = call.result();
    const int capacity = model.size.height / frame.size.height;
    const auto modes_in = [&](const detail::View& planes, std::int64_t y) {
        return ir::Modes<kind, channels>{planes.row<float>(y), planes.step * frame.size.height,
                                         sizeof(float) * frame.size.width, capacity};
    };
    for (std::int64_t y = first; y < last; ++y) {
        const T* pixel = frame.row<T>(y);
        std::uint8_t* mask = call.result(1).data != nullptr ? call.result(1).row<std::uint8_t>(y) : nullptr;
        auto known = modes_in(earlier, y);
        auto modes = modes_in(model, y);
        for (int x = 0; x < frame.size.width; ++x, ++modes.first, pixel += frame.type.channels) {
            const int value = modes.learn(pixel, known, mixture, learning);
            if (known.first != nullptr) ++known.first;
            if (mask != nullptr) mask[x] = static_cast<std::uint8_t>(value);
        }
    }
}

template <class T, ir::Mixture::Kind kind>
constexpr std::array learners{learn_rows<T, kind, 1>, learn_rows<T, kind, 2>, learn_rows<T, kind, 3>};

}  // namespace

void learn_mixture(const detail::PrimitiveCall& call) {
    using ir::Mixture;
    const detail::View& frame = call.operand(0);
    const bool is_mog = call.payload.as<Mixture>().kind == Mixture::mog;
    const auto& by_channels =
        frame.type.depth == Depth::u8
            ? (is_mog ? learners<std::uint8_t, Mixture::mog> : learners<std::uint8_t, Mixture::mog2>)
            : (is_mog ? learners<float, Mixture::mog> : learners<float, Mixture::mog2>);
    const auto learn = by_channels[std::min(frame.type.channels, 3) - 1];
    detail::parallel_for(frame.size.height, call.result().bytes(),
                         [&](std::int64_t first, std::int64_t last) { learn(call, first, last); });
}

}  // namespace pixfuse::cpu
