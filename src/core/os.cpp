#include "core/os.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

namespace pixfuse::os {

namespace fs = std::filesystem;

#ifdef _WIN32

constexpr char list_separator = ';';

std::optional<Library> Library::open(const fs::path& path, std::string& error) {
    const DWORD search = path.is_absolute() ? LOAD_WITH_ALTERED_SEARCH_PATH : 0;
    if (HMODULE module = LoadLibraryExW(path.c_str(), nullptr, search)) return Library(module);
    error = path.string() + ": Windows error " + std::to_string(GetLastError());
    return {};
}

void* Library::symbol(const char* name) const noexcept {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

std::string Library::location(const char* /*symbol_name*/) const {
    std::array<char, MAX_PATH> name{};
    return {name.data(), GetModuleFileNameA(static_cast<HMODULE>(handle_), name.data(), MAX_PATH)};
}

std::string nvidia_library_name(std::string_view name, int abi) {
    if (name == "cuda") return "nvcuda.dll";
    if (name == "nvtx3interop") return "nvtx3interop.dll";
    return std::string(name) + "64_" + std::to_string(abi) + (name == "nvrtc" ? "0_0.dll" : ".dll");
}

std::vector<fs::path> toolkit_folders() {
    const auto root = environment("CUDA_PATH");
    if (!root) return {};
    return {fs::path(*root) / "bin" / "x64", fs::path(*root) / "bin"};
}

std::optional<fs::path> user_cache_folder() {
    return environment("LOCALAPPDATA");
}

bool make_private_folder(const fs::path& folder) {
    std::error_code error;  // The folder inherits the profile's permissions, which shut other users out.
    fs::create_directories(folder, error);
    return !error;
}

bool has_stack_limit() noexcept {
    return false;
}

void prefer_huge_pages(std::byte* /*data*/, std::size_t /*bytes*/) noexcept {}  // They need a privilege.

long process_id() noexcept {
    return static_cast<long>(GetCurrentProcessId());
}

void stay_loaded() noexcept {
    HMODULE module = nullptr;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &list_separator, &module);
}

void at_thread_exit(void (*function)(void*), void* argument) noexcept {
    abi::__cxa_thread_atexit(function, argument, nullptr);
}

unsigned fork_generation() noexcept {
    return 0;
}

void forget_loader_error() noexcept {}

#else

constexpr char list_separator = ':';

void forget_loader_error() noexcept {
    // The first call hands the message out, and the second frees it.
    if (dlerror() != nullptr) dlerror();
}

std::optional<Library> Library::open(const fs::path& path, std::string& error) {
    if (void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) return Library(handle);
    error = dlerror();
    return {};
}

void* Library::symbol(const char* name) const noexcept {
    return dlsym(handle_, name);
}

std::string Library::location(const char* symbol_name) const {
    Dl_info info{};
    return dladdr(symbol(symbol_name), &info) != 0 ? info.dli_fname : "";
}

std::string nvidia_library_name(std::string_view name, int abi) {
    return "lib" + std::string(name) + ".so." + std::to_string(abi);
}

std::vector<fs::path> toolkit_folders() {
    std::vector<fs::path> folders;
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
        if (const auto root = environment(variable)) folders.push_back(fs::path(*root) / "lib64");
    }
    folders.emplace_back("/usr/local/cuda/lib64");
    return folders;
}

std::optional<fs::path> user_cache_folder() {
    if (const auto folder = environment("XDG_CACHE_HOME")) return *folder;
    if (const auto home = environment("HOME")) return fs::path(*home) / ".cache";
    return {};
}

bool make_private_folder(const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder.parent_path(), error);
    mkdir(folder.c_str(), S_IRWXU);
    struct stat status {};
    if (stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return false;
    return (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 || chmod(folder.c_str(), S_IRWXU) == 0;
}

bool has_stack_limit() noexcept {
    return true;
}

void prefer_huge_pages(std::byte* data, std::size_t bytes) noexcept {
    constexpr std::size_t huge_page = 2 << 20;
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % huge_page;
    if (bytes >= skipped + huge_page)
        madvise(data + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}

long process_id() noexcept {
    return getpid();
}

void stay_loaded() noexcept {
    Dl_info library{};
    if (dladdr(&list_separator, &library) != 0)
        dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    forget_loader_error();
}

void at_thread_exit(void (*function)(void*), void* argument) noexcept {
    static char in_this_library;  // The library stays loaded until the function has run.
    abi::__cxa_thread_atexit(function, argument, &in_this_library);
}

namespace {
unsigned forks = 0;
const int fork_watch = pthread_atfork(nullptr, nullptr, [] { ++forks; });
}  // namespace

unsigned fork_generation() noexcept {
    return forks;
}

#endif

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return {};
    return value;
}

std::vector<fs::path> split_path_list(std::string_view list) {
    std::vector<fs::path> folders;
    while (!list.empty()) {
        const std::size_t end = std::min(list.find(list_separator), list.size());
        if (end > 0) folders.emplace_back(list.substr(0, end));
        list.remove_prefix(std::min(end + 1, list.size()));
    }
    return folders;
}

}  // namespace pixfuse::os
