#include <map>
#include <mutex>

#include "backend/entry_points.hpp"
#include "core/counters.hpp"
#include "core/fail.hpp"
#include "core/parallel.hpp"
#include "cuda/gpu.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {
namespace {

using detail::fail;

constexpr std::string_view operation = "warm";

int choose_architecture(int named) {
    if (named != 0 && named < oldest_architecture)
        fail(operation, "pixfuse needs sm_", oldest_architecture, " or later, not sm_", named);
    if (named != 0) return named;
    if (const std::string why = hardware_obstacle(0); !why.empty())
        fail<DeviceError>(operation, "name an architecture, because ", why);
    return GpuProperties(0).architecture;
}

Compiler choose_compiler(int named) {
    if (named == 0) return compiler();
    if (named != 12 && named != 13) fail(operation, "CUDA's major version must be 12 or 13, not ", named);
    return Compiler({named});
}

std::vector<KernelSource> collect_sources(std::span<const ir::Program> programs,
                                          const std::filesystem::path& recording) {
    std::vector<KernelSource> sources = DiskCache(recording).sources();
    if (!recording.empty() && sources.empty())
        fail(operation, recording.string(), " has no kernels of this release of pixfuse");
    for (const ir::Program& program : programs) {
        const KernelShape shape(program);
        sources.push_back(generate(program, shape, false));
        if (!shape.by_elements && !shape.streamed.empty()) sources.push_back(generate(program, shape, true));
    }
    return sources;
}

}  // namespace

std::string source_of(const ir::Program& program) {
    return generate(program, KernelShape(program), false).code;
}

std::size_t warm(std::span<const ir::Program> programs, const WarmOptions& options) {
    const int architecture = choose_architecture(options.architecture);
    const Compiler nvrtc = choose_compiler(options.cuda_version);
    if (!nvrtc.problem.empty()) fail<DeviceError>(operation, "NVRTC is missing: ", nvrtc.problem);
    std::map<std::string, KernelSource> by_key;
    for (KernelSource& source : collect_sources(programs, options.recording)) {
        std::string key = cache_key(source, architecture, nvrtc.toolkit());
        if (!disk_cache().read(key)) by_key.emplace(std::move(key), std::move(source));
    }
    const std::vector<std::pair<std::string, KernelSource>> missing(by_key.begin(), by_key.end());

    std::mutex mutex;
    std::size_t done = 0;
    detail::parallel_for(
        std::ssize(missing), missing.size() * detail::min_parallel_bytes,
        [&](std::int64_t first, std::int64_t last) {
            for (const auto& [key, source] : std::span(missing).subspan(first, last - first)) {
                if (!disk_cache().write(key, source, nvrtc.compile(source, architecture))) {
                    fail<DeviceError>(operation, "can't write the kernel cache: ", disk_cache().describe());
                }
                const std::lock_guard lock(mutex);
                ++done;
                if (options.progress) options.progress(done, missing.size());
            }
        });
    detail::tally().compiles += done;
    return done;
}

}  // namespace pixfuse::cuda
