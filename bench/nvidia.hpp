#pragma once

#include <dlfcn.h>

#include <pixfuse/stream.hpp>
#include <stdexcept>
#include <string>

// Calls into NVIDIA's libraries for the yardsticks, without linking them.
namespace pixfuse::bench {

inline void* driver() {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    return library;
}

template <class... Arguments>
void call_nvidia(void* library, const char* symbol, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, symbol));
    if (function == nullptr || function(arguments...) != 0)
        throw std::runtime_error(std::string(symbol) + " failed");
}

inline void use_context_of(const Stream& stream) {
    void* context = nullptr;
    call_nvidia(driver(), "cuDevicePrimaryCtxRetain", &context, stream.device().index());
    call_nvidia(driver(), "cuCtxSetCurrent", context);
}

}  // namespace pixfuse::bench
