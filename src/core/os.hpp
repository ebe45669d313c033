#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// All that differs between operating systems.
namespace pixfuse::os {

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

/// A shared library. It is never closed: unloading NVIDIA's libraries at exit is not safe.
class Library {
public:
    /// Without a folder in `path`, the system searches. On failure, `error` gets the loader's words.
    static std::optional<Library> open(const std::filesystem::path& path, std::string& error);

    void* symbol(const char* name) const noexcept;
    /// The file that the library with this symbol was loaded from.
    std::string location(const char* symbol_name) const;

private:
    explicit Library(void* handle) noexcept : handle_(handle) {}

    void* handle_;
};

/// Frees the calling thread's record of a library that failed to load, which oneTBB's start leaves behind.
/// LeakSanitizer reports that record if the thread ends just as the process does.
void forget_loader_error() noexcept;

/// The file name of NVIDIA's library `name` ("cuda", "nvrtc", "cublas", "cufft") at one ABI version.
std::string nvidia_library_name(std::string_view name, int abi);

/// Splits a list of folders written as in PATH.
std::vector<std::filesystem::path> split_path_list(std::string_view list);

/// Where toolkits keep their libraries, if the system's search misses them.
std::vector<std::filesystem::path> toolkit_folders();

/// The user's own folder for caches, if there is one.
std::optional<std::filesystem::path> user_cache_folder();

/// Creates the folder and its parents. The last one is closed to other users, and is refused if it exists
/// and someone else owns it.
bool make_private_folder(const std::filesystem::path& folder);

/// Whether NVRTC would change the process's stack limit, and takes an option not to.
bool has_stack_limit() noexcept;

/// Asks for huge pages, with which fresh memory takes far fewer faults to fill.
void prefer_huge_pages(std::byte* data, std::size_t bytes) noexcept;

long process_id() noexcept;

/// From now on the program can't unload pixfuse, so threads may go on running its code.
void stay_loaded() noexcept;

void at_thread_exit(void (*function)(void*), void* argument) noexcept;

/// A new T that is deleted when the calling thread ends. Use it for a thread's state that has a destructor:
/// MinGW frees all thread_local variables before it runs their destructors.
template <class T>
T* new_for_thread() {
    T* object = new T;
    at_thread_exit([](void* owned) { delete static_cast<T*>(owned); }, object);
    return object;
}

/// How many forks lie between the process that loaded pixfuse and this one.
unsigned fork_generation() noexcept;

}  // namespace pixfuse::os
