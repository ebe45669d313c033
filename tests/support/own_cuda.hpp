#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <array>
#include <cstdint>

// A program's own CUDA code, which pixfuse knows nothing of. It needs the first GPU.
namespace pixfuse::test::own_cuda {

template <class... Arguments>
int driver(const char* function, Arguments... arguments) {
    static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, function))(arguments...);
}

inline void use_primary_context() {
    void* context = nullptr;
    EXPECT_EQ(driver("cuDevicePrimaryCtxRetain", &context, 0), 0);
    EXPECT_EQ(driver("cuCtxSetCurrent", context), 0);
}

/// What the driver counts as free. It is the whole GPU's, so other processes must keep off it.
inline std::int64_t free_bytes() {
    use_primary_context();
    std::size_t free = 0;
    std::size_t total = 0;
    EXPECT_EQ(driver("cuMemGetInfo_v2", &free, &total), 0);
    return static_cast<std::int64_t>(free);
}

/// Queues a kernel that spins for that long, and then sets each byte. So whoever fails to wait for it is
/// early, and whoever has been given the memory meanwhile is overwritten.
inline void slowly_fill(void* stream, void* data, std::uint64_t bytes, unsigned value,
                        int milliseconds = 60) {
    static void* const kernel = [] {
        use_primary_context();
        void* module = nullptr;
        void* function = nullptr;
        EXPECT_EQ(driver("cuModuleLoadData", &module, R"(
            .version 7.0
            .target sm_75
            .address_size 64
            .visible .entry slowly_fill(.param .u64 data, .param .u64 bytes, .param .u32 value, .param .u64 delay) {
                .reg .u64 now, until, place, end;
                .reg .u32 number;
                .reg .pred more;
                ld.param.u64 until, [delay];
                mov.u64 now, %globaltimer;
                add.u64 until, until, now;
            spin:
                mov.u64 now, %globaltimer;
                setp.lt.u64 more, now, until;
                @more bra spin;
                ld.param.u64 place, [data];
                ld.param.u64 end, [bytes];
                ld.param.u32 number, [value];
                add.u64 end, end, place;
            store:
                st.u8 [place], number;
                add.u64 place, place, 1;
                setp.lt.u64 more, place, end;
                @more bra store;
                ret;
            })"),
                  0);
        EXPECT_EQ(driver("cuModuleGetFunction", &function, module, "slowly_fill"), 0);
        return function;
    }();
    std::uint64_t nanoseconds = milliseconds * std::uint64_t{1'000'000};
    std::array<void*, 4> parameters{&data, &bytes, &value, &nanoseconds};
    use_primary_context();
    EXPECT_EQ(
        driver("cuLaunchKernel", kernel, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, parameters.data(), nullptr), 0);
}

class OwnStream {
public:
    /// A blocking stream is ordered with CUDA's null stream.
    explicit OwnStream(bool blocking) {
        use_primary_context();
        EXPECT_EQ(driver("cuStreamCreate", &handle, blocking ? 0U : 1U), 0);
    }
    OwnStream(const OwnStream&) = delete;
    OwnStream& operator=(const OwnStream&) = delete;
    ~OwnStream() { driver("cuStreamDestroy_v2", handle); }

    bool done() const { return driver("cuStreamQuery", handle) == 0; }
    void synchronize() const { EXPECT_EQ(driver("cuStreamSynchronize", handle), 0); }

    void* handle = nullptr;
};

}  // namespace pixfuse::test::own_cuda
