#include "cuda/driver/loader.hpp"

#include "backend/cuda_interop.hpp"
#include "core/fail.hpp"

namespace pixfuse::cuda {
namespace {

namespace fs = std::filesystem;

constexpr const char* path_variable = "PIXFUSE_CUDA_LIBRARY_PATH";

/// NVRTC and cuBLAS open their companions by bare name, which fails in a folder that the system does not
/// search, unless those are loaded already.
void load_companions(const fs::path& folder, std::string_view name) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        const std::string file = entry->path().filename().string();
        const std::string_view companion = name == "nvrtc"    ? "nvrtc-builtins"
                                           : name == "cublas" ? "cublasLt"
                                                              : "";
        if (companion.empty() || file.find(companion) == std::string::npos ||
            file.find(".alt.") != std::string::npos)
            continue;
        std::string ignored;
        os::Library::open(entry->path(), ignored);
    }
}

std::vector<fs::path>& added_folders() {
    static auto& folders = *new std::vector<fs::path>;
    return folders;
}

}  // namespace

void add_library_folder(const fs::path& folder) {
    added_folders().push_back(folder);
}

FoundLibrary find_library(std::string_view name, const std::vector<int>& abis, Wheels wheels) {
    std::vector<fs::path> folders = os::split_path_list(os::environment(path_variable).value_or(""));
    const auto named = std::ssize(folders);
    folders.emplace_back();
    for (fs::path& folder : os::toolkit_folders()) folders.push_back(std::move(folder));
    folders.insert(wheels == Wheels::first ? folders.begin() + named : folders.end(), added_folders().begin(),
                   added_folders().end());

    std::string broken;
    for (const fs::path& folder : folders) {
        for (const int abi : abis) {
            const fs::path file = folder / os::nvidia_library_name(name, abi);
            std::error_code ignored;
            if (!folder.empty() && !fs::exists(file, ignored)) continue;
            if (!folder.empty()) load_companions(folder, name);
            std::string error;
            if (auto library = os::Library::open(file, error)) return {library, "", ""};
            if (!folder.empty()) broken = " (" + error + ")";
        }
    }
    std::string files;
    for (const int abi : abis) files += (files.empty() ? "" : " or ") + os::nvidia_library_name(name, abi);
    return {{},
            "",
            detail::text("no usable ", files, " is in ", path_variable,
                         ", the system's library path or a CUDA toolkit", broken)};
}

}  // namespace pixfuse::cuda
