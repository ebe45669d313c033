#include "cuda/primitives/source.hpp"

#include <cstring>

#include "cuda/launcher.hpp"

namespace pixfuse::cuda {

PreparedSource::PreparedSource(const ir::Program& program)
    : shape_(program, Build::quick),
      code_{std::make_shared<const std::string>(generate_source(program, shape_))} {}

void PreparedSource::pack(const detail::PrimitiveCall::Source& source,
                          std::vector<std::uint64_t>& words) const {
    const std::vector<int>& places = shape_.payload_words;
    const std::size_t first = words.size();
    // The last plane is that of the value, which is never stored.
    const std::size_t plane_bytes = (source.views.size() + 1) * sizeof(Plane);
    words.resize(first + plane_bytes / sizeof(std::uint64_t) + places.back() / 2 + 1);
    auto* bytes = reinterpret_cast<std::byte*>(words.data() + first);
    for (std::size_t i = 0; i < source.views.size(); ++i) {
        const Plane plane = plane_of(source.views[i]);
        std::memcpy(bytes + i * sizeof(Plane), &plane, sizeof(Plane));
    }
    for (std::size_t i = 0; i < source.payloads.size(); ++i) {
        std::memcpy(bytes + plane_bytes + sizeof(std::uint32_t) * places[i], &source.payloads[i],
                    sizeof(std::uint32_t) * (places[i + 1] - places[i]));
    }
}

}  // namespace pixfuse::cuda
