#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

// An NVRTC whose machine code is a library for the host. Clang compiles the generated text as it is, after
// device/language.cuh, and against the headers in the source tree.
namespace {

namespace fs = std::filesystem;

struct Program {
    std::string source;
    std::string library;
    std::string log;
};

Program& program_at(void* handle) {
    return *static_cast<Program*>(handle);
}

std::string contents_of(const fs::path& file) {
    std::ostringstream text;
    text << std::ifstream(file, std::ios::binary).rdbuf();
    return text.str();
}

/// The source's one kernel is declared as `__launch_bounds__(...) NAME(PARAMETER)`.
std::string with_entry(const std::string& source) {
    const std::size_t start = source.find(") ", source.rfind("__launch_bounds__")) + 2;
    const std::string name = source.substr(start, source.find('(', start) - start);
    return source +
           "template <class T, void (*kernel)(T)> constexpr emulator::Kernel entry{\n"
           "    [](const emulator::Thread* thread, const void* parameter) {\n"
           "        running = thread;\n"
           "        kernel(*static_cast<const T*>(parameter));\n"
           "    }, sizeof(T)};\n"
           "template <class T> T parameter_of(void (*)(T));\n"
           "extern \"C\" __attribute__((visibility(\"default\"))) const emulator::Kernel emulated_kernel =\n"
           "    entry<decltype(parameter_of(pixfuse::cuda::" +
           name + ")), pixfuse::cuda::" + name + ">;\n";
}

/// True if the command succeeds. What it prints goes to `log`.
bool run(std::vector<std::string> command, const fs::path& log) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& argument : command) arguments.push_back(argument.data());
    arguments.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                     S_IRUSR | S_IWUSR);
    pid_t child = 0;
    int status = posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return status == 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool compile(Program& program) {
    static std::atomic<int> compiled = 0;
    const fs::path folder = fs::temp_directory_path() /
                            ("pixfuse-kernel-" + std::to_string(getpid()) + "-" + std::to_string(++compiled));
    fs::create_directories(folder);
    std::ofstream(folder / "kernel.cpp") << with_entry(program.source);
    const bool succeeded = run(
        {EMULATOR_COMPILER, EMULATOR_OPTIONS, "-shared", folder / "kernel.cpp", "-o", folder / "kernel.so"},
        folder / "log");
    program.library = contents_of(folder / "kernel.so");
    program.log = contents_of(folder / "log");
    fs::remove_all(folder);
    return succeeded;
}

int give(const std::string& text, char* out) {
    std::copy(text.begin(), text.end(), out);
    return 0;
}

}  // namespace

// clang-format off
extern "C" {
int nvrtcVersion(int* major, int* minor) { return *major = 12, *minor = 8, 0; }
const char* nvrtcGetErrorString(int) { return "NVRTC_ERROR_COMPILATION"; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, 0; }
int nvrtcGetSupportedArchs(int* architectures) { return *architectures = 90, 0; }
int nvrtcCreateProgram(void** handle, const char* source, const char*, int, const char* const*, const char* const*) { return *handle = new Program{source}, 0; }
int nvrtcDestroyProgram(void** handle) { return delete &program_at(*handle), 0; }
int nvrtcCompileProgram(void* handle, int, const char* const*) { return compile(program_at(handle)) ? 0 : 6; }
int nvrtcGetProgramLogSize(void* handle, std::size_t* size) { return *size = program_at(handle).log.size(), 0; }
int nvrtcGetProgramLog(void* handle, char* out) { return give(program_at(handle).log, out); }
int nvrtcGetCUBINSize(void* handle, std::size_t* size) { return *size = program_at(handle).library.size(), 0; }
int nvrtcGetCUBIN(void* handle, char* out) { return give(program_at(handle).library, out); }
int nvrtcGetPTXSize(void*, std::size_t* size) { return *size = 0, 0; }
int nvrtcGetPTX(void*, char*) { return 0; }
}
// clang-format on
