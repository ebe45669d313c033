#pragma once

#include <pixfuse/diagnostics.hpp>
#include <pixfuse/opencv/detail/types.hpp>

#include <cstdio>

// Devices. With no GPU in use, the CPU is device 0, and its CUDA properties are 0.
namespace pixfuse::opencv {

/// 0 without a GPU, or if PIXFUSE_DEVICE names the CPU; -1 if the driver is too old.
inline int getCudaEnabledDeviceCount() {
    return detail::guarded(rules::gpu_count);
}

/// The calling thread's device, which the CUDA runtime shares.
inline int getDevice() {
    return detail::guarded(rules::current_device).index();
}
inline void setDevice(int device) {
    detail::guarded([&] { rules::set_device(device); });
}

/// Waits as a call without a stream does, and gives idle memory back. Images and streams stay valid.
inline void resetDevice() {
    detail::guarded([] {
        rules::CvStream().synchronize();
        trim_memory(rules::current_device());
    });
}

using cv::cuda::DYNAMIC_PARALLELISM;
using cv::cuda::FEATURE_SET_COMPUTE_10;
using cv::cuda::FEATURE_SET_COMPUTE_11;
using cv::cuda::FEATURE_SET_COMPUTE_12;
using cv::cuda::FEATURE_SET_COMPUTE_13;
using cv::cuda::FEATURE_SET_COMPUTE_20;
using cv::cuda::FEATURE_SET_COMPUTE_21;
using cv::cuda::FEATURE_SET_COMPUTE_30;
using cv::cuda::FEATURE_SET_COMPUTE_32;
using cv::cuda::FEATURE_SET_COMPUTE_35;
using cv::cuda::FEATURE_SET_COMPUTE_50;
using cv::cuda::FeatureSet;
using cv::cuda::GLOBAL_ATOMICS;
using cv::cuda::NATIVE_DOUBLE;
using cv::cuda::SHARED_ATOMICS;
using cv::cuda::WARP_SHUFFLE_FUNCTIONS;

/// Kernels are compiled at run time, for whichever GPU is there from sm_75 on.
class TargetArchs {
public:
    static bool builtWith(FeatureSet /*feature_set*/) { return true; }
    static bool has(int major, int minor) { return 10 * major + minor >= 75; }
    static bool hasPtx(int major, int minor) { return has(major, minor); }
    static bool hasBin(int major, int minor) { return has(major, minor); }
    static bool hasEqualOrLessPtx(int major, int minor) { return has(major, minor); }
    static bool hasEqualOrGreater(int /*major*/, int /*minor*/) { return true; }
    static bool hasEqualOrGreaterPtx(int /*major*/, int /*minor*/) { return true; }
    static bool hasEqualOrGreaterBin(int /*major*/, int /*minor*/) { return true; }
};

class DeviceInfo {
public:
    enum ComputeMode {
        ComputeModeDefault,
        ComputeModeExclusive,
        ComputeModeProhibited,
        ComputeModeExclusiveProcess
    };

    DeviceInfo() : DeviceInfo(getDevice()) {}
    DeviceInfo(int device_id)
        : id_(device_id), facts_(detail::guarded([&] { return rules::device_facts(device_id); })) {}

    int deviceID() const { return id_; }
    /// It lives as long as this object.
    const char* name() const { return facts_.name.c_str(); }

    std::size_t totalGlobalMem() const { return facts_.total_bytes; }
    std::size_t totalMemory() const { return facts_.total_bytes; }
    /// Idle pooled memory is given back first.
    std::size_t freeMemory() const {
        return detail::guarded([&] { return rules::free_bytes(id_); });
    }
    void queryMemory(std::size_t& totalMemory, std::size_t& freeMemory) const {
        totalMemory = this->totalMemory();
        freeMemory = this->freeMemory();
    }

    /// The CPU has every feature that pixfuse's own operations need.
    bool supports(FeatureSet feature_set) const {
        return is_cpu() || 10 * majorVersion() + minorVersion() >= feature_set;
    }
    bool isCompatible() const { return is_cpu() || TargetArchs::has(majorVersion(), minorVersion()); }

    // The numbers are those of CUDA's CUdevice_attribute.
    ComputeMode computeMode() const { return static_cast<ComputeMode>(get(20)); }
    std::size_t sharedMemPerBlock() const { return get(8); }
    int regsPerBlock() const { return get(12); }
    int warpSize() const { return get(10); }
    std::size_t memPitch() const { return get(11); }
    int maxThreadsPerBlock() const { return get(1); }
    cv::Vec3i maxThreadsDim() const { return {get(2), get(3), get(4)}; }
    cv::Vec3i maxGridSize() const { return {get(5), get(6), get(7)}; }
    int clockRate() const { return get(13); }
    std::size_t totalConstMem() const { return get(9); }
    int majorVersion() const { return get(75); }
    int minorVersion() const { return get(76); }
    std::size_t textureAlignment() const { return get(14); }
    std::size_t texturePitchAlignment() const { return get(51); }
    int multiProcessorCount() const { return get(16); }
    bool kernelExecTimeoutEnabled() const { return get(17) != 0; }
    bool integrated() const { return get(18) != 0; }
    bool canMapHostMemory() const { return get(19) != 0; }
    int maxTexture1D() const { return get(21); }
    int maxTexture1DMipmap() const { return get(77); }
    int maxTexture1DLinear() const { return get(69); }
    cv::Vec2i maxTexture2D() const { return {get(22), get(23)}; }
    cv::Vec2i maxTexture2DMipmap() const { return {get(73), get(74)}; }
    cv::Vec3i maxTexture2DLinear() const { return {get(70), get(71), get(72)}; }
    cv::Vec2i maxTexture2DGather() const { return {get(45), get(46)}; }
    cv::Vec3i maxTexture3D() const { return {get(24), get(25), get(26)}; }
    int maxTextureCubemap() const { return get(52); }
    cv::Vec2i maxTexture1DLayered() const { return {get(42), get(43)}; }
    cv::Vec3i maxTexture2DLayered() const { return {get(27), get(28), get(29)}; }
    cv::Vec2i maxTextureCubemapLayered() const { return {get(53), get(54)}; }
    int maxSurface1D() const { return get(55); }
    cv::Vec2i maxSurface2D() const { return {get(56), get(57)}; }
    cv::Vec3i maxSurface3D() const { return {get(58), get(59), get(60)}; }
    cv::Vec2i maxSurface1DLayered() const { return {get(61), get(62)}; }
    cv::Vec3i maxSurface2DLayered() const { return {get(63), get(64), get(65)}; }
    int maxSurfaceCubemap() const { return get(66); }
    cv::Vec2i maxSurfaceCubemapLayered() const { return {get(67), get(68)}; }
    std::size_t surfaceAlignment() const { return get(30); }
    bool concurrentKernels() const { return get(31) != 0; }
    bool ECCEnabled() const { return get(32) != 0; }
    int pciBusID() const { return get(33); }
    int pciDeviceID() const { return get(34); }
    int pciDomainID() const { return get(50); }
    bool tccDriver() const { return get(35) != 0; }
    int asyncEngineCount() const { return get(40); }
    bool unifiedAddressing() const { return get(41) != 0; }
    int memoryClockRate() const { return get(36); }
    int memoryBusWidth() const { return get(37); }
    int l2CacheSize() const { return get(38); }
    int maxThreadsPerMultiProcessor() const { return get(39); }

private:
    int get(int attribute) const {
        return detail::guarded([&] { return rules::attribute(id_, attribute); });
    }
    bool is_cpu() const { return majorVersion() == 0; }

    int id_;
    rules::DeviceFacts facts_;
};

inline bool deviceSupports(FeatureSet feature_set) {
    return DeviceInfo().supports(feature_set);
}

/// One line on standard output, for one device, or for each if `device` is negative.
inline void printShortCudaDeviceInfo(int device) {
    const int last = device < 0 ? std::max(getCudaEnabledDeviceCount(), 1) - 1 : device;
    for (int id = std::max(device, 0); id <= last; ++id)
        std::printf("Device %d: %s\n", id,
                    detail::guarded([&] { return describe(rules::device_at(id)); }).c_str());
    std::fflush(stdout);
}

/// That, and what `pixfuse info` prints.
inline void printCudaDeviceInfo(int device) {
    printShortCudaDeviceInfo(device);
    std::fputs(describe_system().c_str(), stdout);
    std::fflush(stdout);
}

}  // namespace pixfuse::opencv
