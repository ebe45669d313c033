#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/os.hpp"

namespace pixfuse::cuda {

/// The outcome of looking for one of NVIDIA's libraries.
struct FoundLibrary {
    std::optional<os::Library> library;
    std::string location;
    std::string problem;  ///< What was looked for or is missing. Empty if the library is usable.
};

/// Where the folders of add_library_folder() come in the search.
enum class Wheels : std::uint8_t { first, last };

/// Tries each ABI version in the folders of PIXFUSE_CUDA_LIBRARY_PATH, then by the system's search, then in a
/// toolkit's folder. The wheels' folders come before or after the last two.
FoundLibrary find_library(std::string_view name, const std::vector<int>& abis, Wheels wheels);

/// A library with its table of functions.
template <class Table>
struct Loaded : Table, FoundLibrary {
    Loaded(std::string_view name, const std::vector<int>& abis, Wheels wheels = Wheels::first)
        : FoundLibrary(find_library(name, abis, wheels)) {
        if (!library) return;
        this->for_each([this]<class Function>(Function& function, const char* symbol) {
            function = reinterpret_cast<Function>(library->symbol(symbol));
            if (location.empty()) location = library->location(symbol);
            if (function == nullptr && problem.empty())
                problem = location + " is too old: it lacks " + symbol;
        });
    }
};

}  // namespace pixfuse::cuda
