#pragma once

#include <cstddef>
#include <cstdint>

// The few entry points of NVIDIA's libraries that we call, declared here so that building needs no toolkit.
// tests/internal/abi_test.cpp checks them against the real headers.
namespace pixfuse::cuda::api {

using Status = int;
using Handle = void*;  ///< A context, stream, event, module, function, pool, program or cuBLAS handle.
using Pointer = unsigned long long;

enum : int {
    success = 0,
    out_of_memory = 2,
    not_ready = 600,
    stub_library = 34,
    no_device = 100,
    capture_unsupported = 900,
    capture_invalidated = 901,
    capture_implicit = 906,

    attribute_kilohertz = 13,
    attribute_multiprocessors = 16,
    attribute_integrated = 18,
    attribute_memory_kilohertz = 36,
    attribute_memory_bits = 37,
    attribute_major = 75,
    attribute_minor = 76,
    attribute_shared_bytes_of_multiprocessor = 81,
    attribute_double_ratio = 87,
    attribute_uses_host_page_tables = 100,
    attribute_pools_supported = 115,
    stream_non_blocking = 1,
    stream_per_thread = 2,  ///< A handle.
    event_without_timing = 2,
    host_alloc_portable = 1,
    allocation_pinned = 1,
    location_device = 1,
    pool_reuse_by_internal_dependencies = 3,
    pool_release_threshold = 4,
    pool_reserved_bytes = 5,
    access_read_write = 3,
    memory_host = 1,
    memory_device = 2,
    memory_unified = 4,
    pointer_memory_type = 2,
    pointer_is_managed = 8,
    capture_none = 0,
    capture_active = 1,
    capture_mode_relaxed = 2,
    user_object_without_sync = 1,
    launch_programmatic_serialization = 6,

    cublas_out_of_memory = 3,
    cublas_plain = 0,
    cublas_transposed = 1,

    cufft_out_of_memory = 2,
    cufft_forward = -1,
    cufft_inverse = 1,
    cufft_c2c = 0x29,
    cufft_r2c = 0x2a,
    cufft_c2r = 0x2c,
    cufft_z2z = 0x69,
    cufft_d2z = 0x6a,
    cufft_z2d = 0x6c,
};

struct Copy2D {
    struct Side {
        std::size_t x;
        std::size_t y;
        int memory_type;
        void* host;
        Pointer address;
        Handle array;
        std::size_t pitch;
    } source, target;
    std::size_t row_bytes;
    std::size_t rows;
};

struct PeerCopy {
    struct Side {
        std::size_t x;
        std::size_t y;
        std::size_t z;
        std::size_t level;
        int memory_type;
        void* host;
        Pointer address;
        Handle array;
        Handle context;
        std::size_t pitch;
        std::size_t rows;
    } source, target;
    std::size_t row_bytes;
    std::size_t rows;
    std::size_t layers;
};

struct AccessRule {
    int location_type;
    int location_id;
    int flags;
};

struct PoolProperties {
    int allocation_type;
    int handle_types;
    int location_type;
    int location_id;
    unsigned char reserved[72];
};

struct LaunchAttribute {
    int id;
    alignas(8) int value;
    unsigned char reserved[60];
};

struct LaunchConfig {
    unsigned grid[3];
    unsigned block[3];
    unsigned shared_bytes;
    Handle stream;
    LaunchAttribute* attributes;
    unsigned attribute_count;
};

// Each row: the function's name in the header, its symbol's suffix, and its type.
// clang-format off
#define PIXFUSE_DRIVER_API(X)                                                                   \
    X(cuDriverGetVersion, , Status(int*))                                                       \
    X(cuGetErrorString, , Status(Status, const char**))                                         \
    X(cuInit, , Status(unsigned))                                                               \
    X(cuDeviceGetCount, , Status(int*))                                                         \
    X(cuDeviceGet, , Status(int*, int))                                                         \
    X(cuDeviceGetName, , Status(char*, int, int))                                               \
    X(cuDeviceGetAttribute, , Status(int*, int, int))                                           \
    X(cuDeviceTotalMem, _v2, Status(std::size_t*, int))                                         \
    X(cuDeviceCanAccessPeer, , Status(int*, int, int))                                          \
    X(cuDevicePrimaryCtxRetain, , Status(Handle*, int))                                         \
    X(cuCtxGetCurrent, , Status(Handle*))                                                       \
    X(cuCtxSetCurrent, , Status(Handle))                                                        \
    X(cuCtxGetDevice, , Status(int*))                                                           \
    X(cuCtxSynchronize, , Status())                                                             \
    X(cuCtxPushCurrent, _v2, Status(Handle))                                                    \
    X(cuCtxPopCurrent, _v2, Status(Handle*))                                                    \
    X(cuStreamCreate, , Status(Handle*, unsigned))                                              \
    X(cuStreamDestroy, _v2, Status(Handle))                                                     \
    X(cuStreamQuery, , Status(Handle))                                                          \
    X(cuStreamSynchronize, , Status(Handle))                                                    \
    X(cuStreamWaitEvent, , Status(Handle, Handle, unsigned))                                    \
    X(cuStreamAddCallback, , Status(Handle, void (*)(Handle, Status, void*), void*, unsigned))  \
    X(cuStreamBeginCapture, _v2, Status(Handle, int))                                           \
    X(cuStreamEndCapture, , Status(Handle, Handle*))                                            \
    X(cuStreamIsCapturing, , Status(Handle, int*))                                              \
    X(cuStreamGetCaptureInfo, _v2, Status(Handle, int*, std::uint64_t*, Handle*, const Handle**, std::size_t*)) \
    X(cuThreadExchangeStreamCaptureMode, , Status(int*))                                        \
    X(cuGraphInstantiateWithFlags, , Status(Handle*, Handle, unsigned long long))               \
    X(cuGraphLaunch, , Status(Handle, Handle))                                                  \
    X(cuGraphDestroy, , Status(Handle))                                                         \
    X(cuGraphExecDestroy, , Status(Handle))                                                     \
    X(cuGraphRetainUserObject, , Status(Handle, Handle, unsigned, unsigned))                    \
    X(cuUserObjectCreate, , Status(Handle*, void*, void (*)(void*), unsigned, unsigned))        \
    X(cuUserObjectRelease, , Status(Handle, unsigned))                                          \
    X(cuEventCreate, , Status(Handle*, unsigned))                                               \
    X(cuEventDestroy, _v2, Status(Handle))                                                      \
    X(cuEventRecord, , Status(Handle, Handle))                                                  \
    X(cuEventQuery, , Status(Handle))                                                           \
    X(cuEventSynchronize, , Status(Handle))                                                     \
    X(cuEventElapsedTime, , Status(float*, Handle, Handle))                                     \
    X(cuMemPoolCreate, , Status(Handle*, const PoolProperties*))                                \
    X(cuMemPoolSetAttribute, , Status(Handle, int, void*))                                      \
    X(cuMemPoolGetAttribute, , Status(Handle, int, void*))                                      \
    X(cuMemPoolSetAccess, , Status(Handle, const AccessRule*, std::size_t))                     \
    X(cuMemPoolTrimTo, , Status(Handle, std::size_t))                                           \
    X(cuMemAllocFromPoolAsync, , Status(Pointer*, std::size_t, Handle, Handle))                 \
    X(cuMemFreeAsync, , Status(Pointer, Handle))                                                \
    X(cuMemAlloc, _v2, Status(Pointer*, std::size_t))                                           \
    X(cuMemFree, _v2, Status(Pointer))                                                          \
    X(cuMemHostAlloc, , Status(void**, std::size_t, unsigned))                                  \
    X(cuMemFreeHost, , Status(void*))                                                           \
    X(cuMemHostRegister, _v2, Status(void*, std::size_t, unsigned))                             \
    X(cuMemHostUnregister, , Status(void*))                                                     \
    X(cuMemGetInfo, _v2, Status(std::size_t*, std::size_t*))                                    \
    X(cuPointerGetAttributes, , Status(unsigned, int*, void**, Pointer))                        \
    X(cuMemcpyAsync, , Status(Pointer, Pointer, std::size_t, Handle))                           \
    X(cuMemcpy2DAsync, _v2, Status(const Copy2D*, Handle))                                      \
    X(cuMemcpyPeerAsync, , Status(Pointer, Handle, Pointer, Handle, std::size_t, Handle))       \
    X(cuMemcpy3DPeerAsync, , Status(const PeerCopy*, Handle))                                   \
    X(cuMemsetD8Async, , Status(Pointer, unsigned char, std::size_t, Handle))                   \
    X(cuModuleLoadData, , Status(Handle*, const void*))                                         \
    X(cuModuleUnload, , Status(Handle))                                                         \
    X(cuModuleGetFunction, , Status(Handle*, Handle, const char*))                              \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, , Status(int*, Handle, int, std::size_t))    \
    X(cuLaunchKernelEx, , Status(const LaunchConfig*, Handle, void**, void**))

// Drivers before CUDA 12.5 lack these.
#define PIXFUSE_OPTIONAL_DRIVER_API(X)                                                          \
    X(cuCtxRecordEvent, , Status(Handle, Handle))

#define PIXFUSE_NVRTC_API(X)                                                                    \
    X(nvrtcVersion, , Status(int*, int*))                                                       \
    X(nvrtcGetErrorString, , const char*(Status))                                               \
    X(nvrtcGetNumSupportedArchs, , Status(int*))                                                \
    X(nvrtcGetSupportedArchs, , Status(int*))                                                   \
    X(nvrtcCreateProgram, , Status(Handle*, const char*, const char*, int, const char* const*, const char* const*)) \
    X(nvrtcDestroyProgram, , Status(Handle*))                                                   \
    X(nvrtcCompileProgram, , Status(Handle, int, const char* const*))                           \
    X(nvrtcGetProgramLogSize, , Status(Handle, std::size_t*))                                   \
    X(nvrtcGetProgramLog, , Status(Handle, char*))                                              \
    X(nvrtcGetCUBINSize, , Status(Handle, std::size_t*))                                        \
    X(nvrtcGetCUBIN, , Status(Handle, char*))                                                   \
    X(nvrtcGetPTXSize, , Status(Handle, std::size_t*))                                          \
    X(nvrtcGetPTX, , Status(Handle, char*))

#define PIXFUSE_CUBLAS_GEMM(Real) \
    Status(Handle, int, int, int, int, int, const Real*, const Real*, int, long long, const Real*, int, long long, \
           const Real*, Real*, int, long long, int)
#define PIXFUSE_CUBLAS_API(X)                                                                   \
    X(cublasCreate, _v2, Status(Handle*))                                                       \
    X(cublasSetStream, _v2, Status(Handle, Handle))                                             \
    X(cublasGetStatusString, , const char*(Status))                                             \
    X(cublasSgemmStridedBatched, , PIXFUSE_CUBLAS_GEMM(float))                                  \
    X(cublasCgemmStridedBatched, , PIXFUSE_CUBLAS_GEMM(float))                                  \
    X(cublasDgemmStridedBatched, , PIXFUSE_CUBLAS_GEMM(double))                                 \
    X(cublasZgemmStridedBatched, , PIXFUSE_CUBLAS_GEMM(double))

#define PIXFUSE_CUFFT_API(X)                                                                    \
    X(cufftCreate, , Status(int*))                                                              \
    X(cufftDestroy, , Status(int))                                                              \
    X(cufftSetAutoAllocation, , Status(int, int))                                               \
    X(cufftMakePlanMany64, , Status(int, int, long long*, long long*, long long, long long, long long*, \
                                    long long, long long, int, long long, std::size_t*))        \
    X(cufftSetStream, , Status(int, Handle))                                                    \
    X(cufftSetWorkArea, , Status(int, void*))                                                   \
    X(cufftXtExec, , Status(int, void*, void*, int))

#define PIXFUSE_NVTX_API(X)                  \
    X(nvtxRangePushA, , int(const char*))    \
    X(nvtxRangePop, , int())

/// Defines a struct with a function pointer for each row, and a way to visit them with their symbols.
#define PIXFUSE_API_TABLE(Table, ROWS)                                \
    struct Table {                                                    \
        ROWS(PIXFUSE_API_MEMBER)                                      \
        template <class Visit>                                        \
        void for_each(Visit visit) { ROWS(PIXFUSE_API_VISIT) }        \
    }
#define PIXFUSE_API_MEMBER(name, suffix, ...) Function<__VA_ARGS__> name = nullptr;
#define PIXFUSE_API_VISIT(name, suffix, ...) visit(name, #name #suffix);
// clang-format on

template <class Signature>
using Function = Signature*;

PIXFUSE_API_TABLE(Driver, PIXFUSE_DRIVER_API);
PIXFUSE_API_TABLE(OptionalDriver, PIXFUSE_OPTIONAL_DRIVER_API);
PIXFUSE_API_TABLE(Nvrtc, PIXFUSE_NVRTC_API);
PIXFUSE_API_TABLE(Cublas, PIXFUSE_CUBLAS_API);
PIXFUSE_API_TABLE(Cufft, PIXFUSE_CUFFT_API);
PIXFUSE_API_TABLE(Nvtx, PIXFUSE_NVTX_API);

inline Pointer pointer(const void* address) noexcept {
    return reinterpret_cast<std::uintptr_t>(address);
}

}  // namespace pixfuse::cuda::api
