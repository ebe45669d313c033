#include <gtest/gtest.h>

#ifdef PIXFUSE_HAVE_CUDA_HEADERS
#include <cublas_v2.h>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <cufftXt.h>
#include <nvrtc.h>

#include "cuda/driver/api.hpp"

extern "C" std::remove_pointer_t<PFN_cuStreamGetCaptureInfo_v11030>
    cuStreamGetCaptureInfo_v2;  // NOLINT(*-naming)

// Our declarations of NVIDIA's entry points, against their headers.
namespace pixfuse::cuda::api {
namespace {

/// What the calling convention sees of a type: a pointer, or a number of some size.
template <class T>
std::string shape() {
    if constexpr (std::is_pointer_v<T>) {
        return "pointer ";
    } else {
        return (std::is_floating_point_v<T> ? "real" : "integer") + std::to_string(sizeof(T)) + " ";
    }
}

template <class Result, class... Parameters>
std::string shape_of(Result (* /*function*/)(Parameters...)) {
    return (shape<Result>() + ... + shape<Parameters>());
}

#define QUOTE(text) #text
#define EXPANDED(name) QUOTE(name)
// CUDA 13 renamed two, and kept the old symbols, which are all that early CUDA 12 drivers have. The header
// shows the one whose parameters changed only to the driver's own build.
#undef cuStreamGetCaptureInfo
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v2
#define CHECK_ROW(name, suffix, ...)                                                                        \
    EXPECT_EQ(shape_of(Function<__VA_ARGS__>()), shape_of(decltype (&::name)())) << #name;                  \
    EXPECT_TRUE(std::string(EXPANDED(name)) == #name #suffix || std::string(#name) == "cuEventElapsedTime") \
        << #name;

TEST(Abi, FunctionsHaveTheHeadersSymbolsAndParameters){
    PIXFUSE_DRIVER_API(CHECK_ROW) PIXFUSE_OPTIONAL_DRIVER_API(CHECK_ROW) PIXFUSE_NVRTC_API(CHECK_ROW)
        PIXFUSE_CUBLAS_API(CHECK_ROW) PIXFUSE_CUFFT_API(CHECK_ROW)}

TEST(Abi, StructuresHaveTheHeadersLayout) {
    EXPECT_EQ(sizeof(Copy2D), sizeof(CUDA_MEMCPY2D));
    EXPECT_EQ(offsetof(Copy2D, source.memory_type), offsetof(CUDA_MEMCPY2D, srcMemoryType));
    EXPECT_EQ(offsetof(Copy2D, target.address), offsetof(CUDA_MEMCPY2D, dstDevice));
    EXPECT_EQ(offsetof(Copy2D, target.pitch), offsetof(CUDA_MEMCPY2D, dstPitch));
    EXPECT_EQ(offsetof(Copy2D, rows), offsetof(CUDA_MEMCPY2D, Height));
    EXPECT_EQ(sizeof(PeerCopy), sizeof(CUDA_MEMCPY3D_PEER));
    EXPECT_EQ(offsetof(PeerCopy, source.memory_type), offsetof(CUDA_MEMCPY3D_PEER, srcMemoryType));
    EXPECT_EQ(offsetof(PeerCopy, source.address), offsetof(CUDA_MEMCPY3D_PEER, srcDevice));
    EXPECT_EQ(offsetof(PeerCopy, target.context), offsetof(CUDA_MEMCPY3D_PEER, dstContext));
    EXPECT_EQ(offsetof(PeerCopy, target.rows), offsetof(CUDA_MEMCPY3D_PEER, dstHeight));
    EXPECT_EQ(offsetof(PeerCopy, layers), offsetof(CUDA_MEMCPY3D_PEER, Depth));
    EXPECT_EQ(sizeof(AccessRule), sizeof(CUmemAccessDesc));
    EXPECT_EQ(offsetof(AccessRule, flags), offsetof(CUmemAccessDesc, flags));
    EXPECT_EQ(sizeof(PoolProperties), sizeof(CUmemPoolProps));
    EXPECT_EQ(offsetof(PoolProperties, location_id), offsetof(CUmemPoolProps, location.id));
    EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
    EXPECT_EQ(offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
    EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
    EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
    EXPECT_EQ(offsetof(LaunchConfig, attribute_count), offsetof(CUlaunchConfig, numAttrs));
}

TEST(Abi, ConstantsHaveTheHeadersValues) {
    const std::vector<std::pair<int, int>> pairs{
        {out_of_memory, CUDA_ERROR_OUT_OF_MEMORY},
        {not_ready, CUDA_ERROR_NOT_READY},
        {capture_invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED},
        {stub_library, CUDA_ERROR_STUB_LIBRARY},
        {no_device, CUDA_ERROR_NO_DEVICE},
        {capture_unsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED},
        {capture_implicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT},
        {attribute_integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED},
        {attribute_uses_host_page_tables, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES},
        {stream_per_thread, static_cast<int>(pointer(CU_STREAM_PER_THREAD))},
        {pool_reserved_bytes, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT},
        {access_read_write, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
        {memory_device, CU_MEMORYTYPE_DEVICE},
        {pointer_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED},
        {memory_host, CU_MEMORYTYPE_HOST},
        {pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
        {capture_none, CU_STREAM_CAPTURE_STATUS_NONE},
        {capture_active, CU_STREAM_CAPTURE_STATUS_ACTIVE},
        {capture_mode_relaxed, CU_STREAM_CAPTURE_MODE_RELAXED},
        {user_object_without_sync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC},
        {host_alloc_portable, CU_MEMHOSTREGISTER_PORTABLE},
        {attribute_multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT},
        {attribute_kilohertz, CU_DEVICE_ATTRIBUTE_CLOCK_RATE},
        {attribute_memory_kilohertz, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE},
        {attribute_memory_bits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH},
        {attribute_double_ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO},
        {attribute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR},
        {attribute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR},
        {attribute_pools_supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED},
        {stream_non_blocking, CU_STREAM_NON_BLOCKING},
        {event_without_timing, CU_EVENT_DISABLE_TIMING},
        {host_alloc_portable, CU_MEMHOSTALLOC_PORTABLE},
        {allocation_pinned, CU_MEM_ALLOCATION_TYPE_PINNED},
        {location_device, CU_MEM_LOCATION_TYPE_DEVICE},
        {pool_reuse_by_internal_dependencies, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES},
        {pool_release_threshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD},
        {memory_unified, CU_MEMORYTYPE_UNIFIED},
        {launch_programmatic_serialization, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION},
        {cublas_out_of_memory, CUBLAS_STATUS_ALLOC_FAILED},
        {cublas_plain, CUBLAS_OP_N},
        {cublas_transposed, CUBLAS_OP_T},
        {cufft_out_of_memory, CUFFT_ALLOC_FAILED},
        {cufft_forward, CUFFT_FORWARD},
        {cufft_inverse, CUFFT_INVERSE},
        {cufft_c2c, CUFFT_C2C},
        {cufft_r2c, CUFFT_R2C},
        {cufft_c2r, CUFFT_C2R},
        {cufft_z2z, CUFFT_Z2Z},
        {cufft_d2z, CUFFT_D2Z},
        {cufft_z2d, CUFFT_Z2D},
    };
    for (const auto& [ours, theirs] : pairs) EXPECT_EQ(ours, theirs);
}

}  // namespace
}  // namespace pixfuse::cuda::api
#else
TEST(Abi, MatchesTheHeaders) {
    GTEST_SKIP() << "no CUDA toolkit";
}
#endif
