#pragma once

// The CPU back end includes this file and NVRTC compiles it.
namespace pixfuse::ir {

/// What equalising makes of a level of bytes, before it is rounded. `running` counts the pixels up to that
/// level and with it, and `lowest` those of the lowest level that any has.
inline float equalized(int level, long long running, long long lowest, long long area) {
    if (lowest == area) return static_cast<float>(level);
    return static_cast<float>(running - lowest) * (255 / static_cast<float>(area - lowest));
}

}  // namespace pixfuse::ir
