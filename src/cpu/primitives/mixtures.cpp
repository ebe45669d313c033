#include "ir/shared/mixtures.hpp"

#include <algorithm>
#include <numeric>

#include "core/parallel.hpp"
#include "cpu/loops/mixtures.hpp"
#include "cpu/primitives/primitives.hpp"
#include "cpu/primitives/source.hpp"

namespace pixfuse::cpu {
namespace {

template <class T, ir::Mixture::Kind kind, int channels>
[[gnu::flatten]] void learn_rows(const detail::PrimitiveCall& call, std::int64_t first, std::int64_t last) {
    const auto mixture = call.payload.as<ir::Mixture>();
    const ir::Learning learning = call.operand(1).data != nullptr ? *call.operand(1).row<ir::Learning>(0)
                                                                  : call.weights[0].as<ir::Learning>();
    const detail::View frame = call.operand(0);
    const detail::View earlier = call.operand(2);
    const detail::View model = call.result();
    const int capacity = model.size.height / frame.size.height;
    const int width = frame.size.width;
    const auto modes_at = [&](const detail::View& planes, int x, int y) {
        return ir::Modes<kind, channels>{planes.data != nullptr ? planes.row<float>(y) + x : nullptr,
                                         planes.step * frame.size.height, sizeof(float) * width, capacity};
    };
    OperandRows rows(call);
    std::vector<float> planes(kind == ir::Mixture::mog2 ? std::size_t{channels} * width : 0);
    std::vector<int> others(width);
    std::iota(others.begin(), others.end(), 0);
    const bool follows_itself = earlier.data == model.data && learning.rate < 1;
    for (auto y = static_cast<int>(first); y < last; ++y) {
        const T* pixels = rows.row<T>(y);
        for (int x = 0; x < width && !follows_itself; ++x)
            modes_at(model, x, y).follow(modes_at(earlier, x, y), learning);
        int count = width;
        if constexpr (kind == ir::Mixture::mog2) {
            for (int c = 0; c < channels; ++c) {
                float* plane = &planes[static_cast<std::size_t>(c) * width];
                for (int x = 0; x < width; ++x) plane[x] = pixels[x * frame.type.channels + c];
            }
            count = still_loop(channels)(
                {model.row<float>(y), model.step * frame.size.height, width, capacity, planes.data()},
                mixture, learning, others.data());
        }
        std::uint8_t* mask = call.result(1).data != nullptr ? call.result(1).row<std::uint8_t>(y) : nullptr;
        if (mask != nullptr) std::fill_n(mask, width, 0);
        for (const int x : std::span(others).first(count)) {
            const int value =
                modes_at(model, x, y).learn(pixels + x * frame.type.channels, mixture, learning);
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
