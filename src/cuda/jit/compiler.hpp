#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "cuda/codegen/generator.hpp"
#include "cuda/driver/api.hpp"
#include "cuda/driver/loader.hpp"

namespace pixfuse::cuda {

struct EmbeddedFile {
    const char* path;
    const char* content;
};

/// The device headers, which the build copies into the library.
std::span<const EmbeddedFile> embedded_files();

/// The options that decide what code comes out, besides the architecture.
inline constexpr std::array<const char*, 3> code_options{"-std=c++17", "-default-device", "--fmad=false"};

inline constexpr std::array<const char*, 1> no_warnings{"-w"};

struct CodeTarget {
    int architecture = 0;    ///< 0 if none will do.
    bool is_native = false;  ///< A cubin for it runs on the GPU. Otherwise the driver must translate its PTX.

    friend bool operator==(CodeTarget, CodeTarget) = default;
};

/// Which of a compiler's architectures, in rising order, suits a GPU.
CodeTarget choose_target(std::span<const int> known, int gpu);

/// NVRTC. Call nothing unless `problem` is empty.
class Compiler : public Loaded<api::Nvrtc> {
public:
    /// The NVRTC of the first of these major versions of CUDA that is installed.
    explicit Compiler(const std::vector<int>& toolkits);

    /// A cubin for the architecture (90 for sm_90), or PTX if NVRTC knows none that runs there.
    std::string compile(const KernelSource& source, int architecture,
                        std::span<const char* const> warning_options = no_warnings) const;

    int toolkit() const noexcept { return version / 1000; }

    int version = 0;                 ///< 12040 for 12.4.
    std::vector<int> architectures;  ///< Rising.
};

/// The one that suits this machine's driver, loaded on first use.
const Compiler& compiler();

}  // namespace pixfuse::cuda
