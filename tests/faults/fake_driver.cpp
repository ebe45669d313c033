#include <cstring>
#include <utility>

#include "emulator/grid.hpp"
#include "faults/fake_state.hpp"

// The fake's devices, contexts, modules and injected failures.
namespace fake {
namespace {

thread_local std::vector<Handle>* context_stack = nullptr;
thread_local Handle current_context = nullptr;
thread_local const char* open_range = "";

int attribute(int which) {
    switch (which) {
        case attribute_major: return 9;
        case attribute_multiprocessors: return runs_kernels ? 3 : 300;
        // The emulator is like a T4, as no such card runs the tests.
        case attribute_shared_bytes_of_multiprocessor:
            return runs_kernels ? 64 << 10 : machine().shared_bytes;
        case attribute_kilohertz: return 1'000'000;
        case attribute_memory_kilohertz: return 1'500'000;
        case attribute_memory_bits: return machine().memory_bits;
        case attribute_double_ratio: return machine().double_ratio;
        case attribute_pools_supported: return machine().has_pools ? 1 : 0;
        case attribute_integrated: return machine().is_integrated ? 1 : 0;
        default: return 0;
    }
}

}  // namespace

State& state() {
    static State& instance = *new State;
    return instance;
}

Machine& machine() {
    static Machine instance;
    return instance;
}

Handle context_of(int gpu) {
    return reinterpret_cast<char*>(&state()) + gpu;
}

int current_gpu() {
    return current_context == nullptr ? -1 : current_context == context_of(0) ? 0 : 1;
}

void fail(const char* function, int status, int skipped, int times) {
    const Lock lock(state().mutex);
    state().failing = function;
    state().status = status;
    state().skipped = skipped;
    state().failures = times;
}

bool failed() {
    return state().failures == 0;
}

int enter(const char* function) {
    Lock lock(state().mutex);
    ++state().calls[function];
    if (state().failing == function && state().failures > 0 && state().skipped-- <= 0) {
        --state().failures;
        return state().status;
    }
    const auto action = state().actions[function];
    lock.unlock();
    if (action) action();
    return success;
}

int calls(const char* function) {
    const Lock lock(state().mutex);
    return state().calls[function];
}

void during(const char* function, std::function<void()> action) {
    const Lock lock(state().mutex);
    state().actions[function] = std::move(action);
}

int live_objects() {
    const Lock lock(state().mutex);
    return static_cast<int>(state().allocations.size() + state().events.size() + state().handles.size());
}

int loaded_modules() {
    return state().modules;
}

const char* launch_log() {
    return state().log.c_str();
}

// clang-format off
extern "C" {
Status cuDriverGetVersion(int* version) { return give(version, machine().driver_version); }
Status cuGetErrorString(Status, const char** words) { return give(words, "injected"); }
Status cuInit(unsigned) { return enter("cuInit"); }
Status cuDeviceGetCount(int* count) { return give(count, runs_kernels ? 1 : 2); }
Status cuDeviceGet(int* device, int index) { return give(device, index); }
Status cuDeviceGetName(char* name, int size, int) { return std::strncpy(name, "Fake GPU", size), success; }
Status cuDeviceGetAttribute(int* value, int which, int) { return give(value, attribute(which)); }
Status cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, gpu_bytes); }
Status cuDeviceCanAccessPeer(int* can, int, int) { return give(can, machine().has_peer_access); }
Status cuDevicePrimaryCtxRetain(Handle* context, int device) { return give(context, context_of(device)); }
Status cuCtxGetCurrent(Handle* context) { return give(context, current_context); }
Status cuCtxSetCurrent(Handle context) { return give(&current_context, context); }
Status cuCtxGetDevice(int* device) { return current_gpu() < 0 ? 201 : give(device, current_gpu()); }
Status cuModuleGetFunction(Handle* function, Handle module, const char*) { return give(function, module); }
Status cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Handle, int, std::size_t) { return give(blocks, 2); }
int nvtxRangePushA(const char* name) { return give(&open_range, name); }
int nvtxRangePop() { return give(&open_range, ""); }
// clang-format on

Status cuCtxPushCurrent_v2(Handle context) {
    if (context_stack == nullptr) context_stack = new std::vector<Handle>;
    context_stack->push_back(current_context);
    return give(&current_context, context);
}

Status cuCtxPopCurrent_v2(Handle* /*popped*/) {
    current_context = context_stack->back();
    context_stack->pop_back();
    if (context_stack->empty()) delete std::exchange(context_stack, nullptr);
    return success;
}

#ifdef FAKE_RUNS_KERNELS
Status cuModuleLoadData(Handle* module, const void* code) {
    return give(module, const_cast<emulator::Kernel*>(&emulator::load(code)));
}

Status cuModuleUnload(Handle /*module*/) {
    return success;
}

Status cuLaunchKernelEx(const LaunchConfig* config, Handle function, void** parameters, void** /*extra*/) {
    const auto* kernel = static_cast<const emulator::Kernel*>(function);
    const auto* bytes = static_cast<const char*>(*parameters);
    return submit(
        "cuLaunchKernelEx", config->stream,
        [kernel, shape = *config, parameter = std::vector(bytes, bytes + kernel->parameter_bytes)](Status) {
            emulator::run_grid(*kernel, {shape.grid[0], shape.grid[1], shape.grid[2]}, shape.block[0],
                               parameter.data());
        });
}
#else
// A module is a flag that says whether it is loaded. It is never freed, so that a late launch can read it.
Status cuModuleLoadData(Handle* module, const void* code) {
    static auto& flags = *new std::deque<bool>;
    const std::string_view text = static_cast<const char*>(code);
    if (!text.starts_with("machine code 1")) std::abort();
    constexpr Status no_binary_for_gpu = 209;
    if (text.ends_with("13") && machine().driver_version < 13000) return no_binary_for_gpu;
    if (const Status status = enter("cuModuleLoadData")) return status;
    const Lock lock(state().mutex);
    ++state().modules;
    return give(module, &flags.emplace_back(true));
}

Status cuModuleUnload(Handle module) {
    const Lock lock(state().mutex);
    --state().modules;
    return give(static_cast<bool*>(module), false);
}

Status cuLaunchKernelEx(const LaunchConfig* config, Handle function, void** /*parameters*/,
                        void** /*extra*/) {
    if (const Lock lock(state().mutex); *open_range != '\0') state().log.append(open_range).append("\n");
    return submit("cuLaunchKernelEx", config->stream, [function](Status /*status*/) {
        if (!*static_cast<bool*>(function)) std::abort();
    });
}
#endif
}

}  // namespace fake
