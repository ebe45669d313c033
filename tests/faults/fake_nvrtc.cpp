#include <algorithm>
#include <string_view>

#include "faults/fake.hpp"

namespace {

constexpr std::string_view code = FAKE_MAJOR == 12 ? "machine code 12" : "machine code 13";
constexpr std::string_view complaint = "kernel.cu(1): injected";

int give(std::string_view text, char* out) {
    std::copy(text.begin(), text.end(), out);
    return 0;
}

}  // namespace

// clang-format off
extern "C" {
int nvrtcVersion(int* major, int* minor) { return *major = FAKE_MAJOR, *minor = 4, 0; }
const char* nvrtcGetErrorString(int) { return "NVRTC_ERROR_COMPILATION"; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 2, 0; }
int nvrtcGetSupportedArchs(int* architectures) { return architectures[0] = 75, architectures[1] = 90, 0; }
int nvrtcCreateProgram(void**, const char*, const char*, int, const char* const*, const char* const*) { return 0; }
int nvrtcDestroyProgram(void**) { return 0; }
int nvrtcCompileProgram(void*, int, const char* const*) { return fake::enter("nvrtcCompileProgram"); }
int nvrtcGetProgramLogSize(void*, std::size_t* size) { return *size = complaint.size(), 0; }
int nvrtcGetProgramLog(void*, char* out) { return give(complaint, out); }
int nvrtcGetCUBINSize(void*, std::size_t* size) { return *size = code.size(), 0; }
int nvrtcGetCUBIN(void*, char* out) { return give(code, out); }
int nvrtcGetPTXSize(void*, std::size_t* size) { return *size = code.size(), 0; }
int nvrtcGetPTX(void*, char* out) { return give(code, out); }
}
// clang-format on
