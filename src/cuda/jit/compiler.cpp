#include "cuda/jit/compiler.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "cuda/driver/driver.hpp"

namespace pixfuse::cuda {

using detail::fail;
using detail::text;

CodeTarget choose_target(std::span<const int> known, int gpu) {
    // A cubin also runs on later revisions of its generation, but never passes to or from a Jetson's.
    const auto is_jetson = [](int architecture) {
        return architecture == 87 || architecture == 101 || architecture == 110;
    };
    const auto best = std::find_if(known.rbegin(), known.rend(), [&](int candidate) {
        return candidate == gpu || (candidate < gpu && !is_jetson(candidate));
    });
    if (best == known.rend()) return {};
    return {*best, *best == gpu || (*best / 10 == gpu / 10 && !is_jetson(gpu))};
}

Compiler::Compiler(const std::vector<int>& toolkits)
    : Loaded(load_from_toolkit<api::Nvrtc>("nvrtc", 13, toolkits)) {
    if (!problem.empty()) return;
    int major = 0;
    int minor = 0;
    int count = 0;
    nvrtcVersion(&major, &minor);
    version = 1000 * major + 10 * minor;
    nvrtcGetNumSupportedArchs(&count);
    architectures.resize(count);
    nvrtcGetSupportedArchs(architectures.data());
    std::sort(architectures.begin(), architectures.end());
}

std::string Compiler::compile(const KernelSource& source, int architecture,
                              std::span<const char* const> warning_options) const {
    const std::string operation = "compile " + source.name;
    if (!problem.empty())
        fail<DeviceError>(operation, "the kernel is not in the cache, and NVRTC is missing: ", problem);
    const auto [target, native] = choose_target(architectures, architecture);
    if (target == 0) fail<DeviceError>(operation, location, " does not support sm_", architecture);

    const std::string target_option = text(native ? "-arch=sm_" : "-arch=compute_", target);
    std::vector<const char*> options{target_option.c_str()};
    options.insert(options.end(), code_options.begin(), code_options.end());
    options.insert(options.end(), warning_options.begin(), warning_options.end());
    if (os::has_stack_limit()) options.push_back("--modify-stack-limit=false");
    if (version >= 12040) options.push_back("--minimal");
    if (version >= 12090)
        options.push_back("--no-cache");  // NVRTC's cache would double ours, and start CUDA.

    std::vector<const char*> paths;
    std::vector<const char*> contents;
    for (const EmbeddedFile& file : embedded_files()) {
        paths.push_back(file.path);
        contents.push_back(file.content);
    }
    struct Program {
        const api::Nvrtc& nvrtc;
        api::Handle handle = nullptr;
        ~Program() { nvrtc.nvrtcDestroyProgram(&handle); }
    } program{*this};
    const auto read = [&program](auto get_size, auto get_bytes) {
        std::size_t size = 0;
        get_size(program.handle, &size);
        std::string bytes(size, '\0');
        if (size > 0) get_bytes(program.handle, bytes.data());
        return bytes;
    };

    api::Status status = nvrtcCreateProgram(&program.handle, source.code.c_str(), "kernel.cu",
                                            static_cast<int>(paths.size()), contents.data(), paths.data());
    if (status == api::success)
        status = nvrtcCompileProgram(program.handle, static_cast<int>(options.size()), options.data());
    if (status != api::success) {
        fail<DeviceError>(operation, nvrtcGetErrorString(status), " from ", location, "\n",
                          read(nvrtcGetProgramLogSize, nvrtcGetProgramLog).c_str());
    }
    return native ? read(nvrtcGetCUBINSize, nvrtcGetCUBIN) : read(nvrtcGetPTXSize, nvrtcGetPTX);
}

const Compiler& compiler() {
    static const Compiler& instance = *new Compiler(toolkits_for(driver().version));
    return instance;
}

}  // namespace pixfuse::cuda
