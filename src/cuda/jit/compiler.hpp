#pragma once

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

/// NVRTC. Call nothing unless `problem` is empty.
class Compiler : public Loaded<api::Nvrtc> {
public:
    /// The newest that a driver of this version can run the code of; for 0, the newest.
    explicit Compiler(int driver_version);

    /// A cubin for the architecture (90 for sm_90), or PTX if that is newer than NVRTC.
    std::string compile(const KernelSource& source, int architecture) const;

    int version = 0;                 ///< 12040 for 12.4.
    std::vector<int> architectures;  ///< Rising.
};

/// The one that suits this machine's driver, loaded on first use.
const Compiler& compiler();

}  // namespace pixfuse::cuda
