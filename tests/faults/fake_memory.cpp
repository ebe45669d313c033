#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "faults/fake_state.hpp"

// The fake's allocations, pools and copies.
namespace fake {
namespace {

constexpr std::align_val_t gpu_alignment{256};

char* bytes_at(Pointer address) {
    return reinterpret_cast<char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool is_on_gpu(Allocation::Kind kind) {
    return kind == Allocation::device || kind == Allocation::pooled;
}

const std::pair<const char* const, Allocation>* allocation_at(const char* address) {
    const auto after = state().allocations.upper_bound(address);
    if (after == state().allocations.begin()) return nullptr;
    const auto& found = *std::prev(after);
    return address < found.first + found.second.bytes ? &found : nullptr;
}

// Mapped, so that a large image costs nothing until it is copied, and a freed one can't be touched.
Status allocate(const char* function, void* address, std::size_t bytes, Allocation::Kind kind, int gpu = 0) {
    if (const Status status = enter(function)) return status;
    const Lock lock(state().mutex);
    if (is_on_gpu(kind)) {
        const std::size_t outside_pool = state().allocated_bytes.at(gpu) - state().pooled_bytes[gpu];
        if (kind == Allocation::pooled) {  // As the real one does, a pool keeps what it took before failing.
            state().pool_reserve[gpu] = std::clamp(state().pooled_bytes[gpu] + bytes,
                                                   state().pool_reserve[gpu], gpu_bytes - outside_pool);
        }
        if (state().allocated_bytes[gpu] + bytes > gpu_bytes) return out_of_memory;
        if (kind == Allocation::pooled) state().pooled_bytes[gpu] += bytes;
        state().peak_device_bytes =
            std::max(state().peak_device_bytes, state().allocated_bytes[gpu] += bytes);
    }
    const int access = kind == Allocation::managed ? PROT_NONE : PROT_READ | PROT_WRITE;
    void* data = runs_kernels
                     ? std::memset(operator new(bytes, gpu_alignment), 0xA5, bytes)
                     : mmap(nullptr, bytes, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    state().allocations.emplace(static_cast<char*>(data), Allocation{bytes, kind, gpu});
    std::memcpy(address, &data, sizeof(data));
    return success;
}

Status release(char* data, Allocation::Kind kind) {
    const Lock lock(state().mutex);
    const auto entry = state().allocations.extract(data);
    if (entry.empty() || entry.mapped().kind != kind) std::abort();
    const auto [bytes, same_kind, gpu] = entry.mapped();
    if (is_on_gpu(kind)) state().allocated_bytes.at(gpu) -= bytes;
    if (kind == Allocation::pooled) state().pooled_bytes[gpu] -= bytes;
    if (!runs_kernels) return munmap(data, bytes);
    operator delete(data, gpu_alignment);
    return success;
}

void open_managed(const char* address, int access) {
    const auto* found = allocation_at(address);
    if (found != nullptr && found->second.kind == Allocation::managed)
        mprotect(const_cast<char*>(found->first), found->second.bytes, access);
}

struct Rows {
    char* data;
    std::size_t pitch;
};

/// A peer copy names the GPU of each side. Any other must stay within the current one.
Status copy(const char* function, Rows target, Rows source, std::size_t row_bytes, std::size_t rows,
            Handle stream,
            std::array<Handle, 2> contexts = {context_of(current_gpu()), context_of(current_gpu())}) {
    Lock lock(state().mutex);
    for (const auto& [side, context] : {std::pair(target, contexts[0]), std::pair(source, contexts[1])}) {
        constexpr Status invalid_value = 1;
        const auto* found = allocation_at(side.data);
        if (found != nullptr && is_on_gpu(found->second.kind) && context_of(found->second.gpu) != context)
            return invalid_value;
    }
    std::shared_ptr<std::vector<char>> staged;
    if (allocation_at(source.data) == nullptr && !machine().is_integrated) {
        staged = std::make_shared<std::vector<char>>(source.data,
                                                     source.data + (rows - 1) * source.pitch + row_bytes);
        source.data = staged->data();
    }
    lock.unlock();
    return submit(function, stream, [target, source, row_bytes, rows, staged](Status /*status*/) {
        for (const Rows side : {target, source}) open_managed(side.data, PROT_READ | PROT_WRITE);
        for (std::size_t y = 0; y < rows; ++y)
            std::memcpy(target.data + y * target.pitch, source.data + y * source.pitch, row_bytes);
        for (const Rows side : {target, source}) open_managed(side.data, PROT_NONE);
    });
}

int gpu_of_pool(Handle pool) {
    if (!machine().has_pools) std::abort();
    return pool == context_of(0) ? 0 : 1;
}

}  // namespace

void* allocate_managed(std::size_t bytes) {
    void* data = nullptr;
    allocate("cuMemAllocManaged", &data, bytes, Allocation::managed);
    return data;
}

bool is_allocated(const void* data) {
    const Lock lock(state().mutex);
    return allocation_at(static_cast<const char*>(data)) != nullptr;
}

std::size_t reserved_bytes() {
    const Lock lock(state().mutex);
    return state().allocated_bytes[0] - state().pooled_bytes[0] + state().pool_reserve[0];
}

std::size_t peak_device_bytes() {
    return state().peak_device_bytes;
}

// clang-format off
extern "C" {
Status cuMemAlloc_v2(Pointer* data, std::size_t bytes) { return allocate("cuMemAlloc", data, bytes, Allocation::device, current_gpu()); }
Status cuMemFree_v2(Pointer data) { return release(bytes_at(data), Allocation::device); }
Status cuMemPoolCreate(Handle* pool, const PoolProperties* properties) { return machine().has_pools ? give(pool, context_of(properties->location_id)) : 801; }
Status cuMemPoolSetAttribute(Handle, int, void*) { return success; }
Status cuMemPoolSetAccess(Handle, const AccessRule*, std::size_t) { return machine().has_peer_access ? enter("cuMemPoolSetAccess") : (std::abort(), success); }
Status cuMemAllocFromPoolAsync(Pointer* data, std::size_t bytes, Handle pool, Handle stream) { return submit("allocation", stream) + allocate("cuMemAllocFromPoolAsync", data, bytes, Allocation::pooled, gpu_of_pool(pool)); }
Status cuMemFreeAsync(Pointer data, Handle stream) { return submit("cuMemFreeAsync", stream) + release(bytes_at(data), Allocation::pooled); }
Status cuMemHostAlloc(void** data, std::size_t bytes, unsigned) { return allocate("cuMemHostAlloc", data, bytes, Allocation::pinned); }
Status cuMemFreeHost(void* data) { return release(static_cast<char*>(data), Allocation::pinned); }
Status cuMemHostRegister_v2(void*, std::size_t, unsigned) { return enter("cuMemHostRegister"); }
Status cuMemHostUnregister(void*) { return success; }
Status cuMemGetInfo_v2(std::size_t* available, std::size_t* total) { return give(available, gpu_bytes - reserved_bytes()) + give(total, gpu_bytes); }
Status cuMemsetD8Async(Pointer data, unsigned char value, std::size_t bytes, Handle stream) { return submit("cuMemsetD8Async", stream, [=](Status) { std::memset(bytes_at(data), value, bytes); }); }
Status cuMemcpyAsync(Pointer to, Pointer from, std::size_t bytes, Handle stream) { return copy("cuMemcpyAsync", {bytes_at(to), 0}, {bytes_at(from), 0}, bytes, 1, stream); }
Status cuMemcpy2DAsync_v2(const Copy2D* c, Handle stream) { return copy("cuMemcpy2DAsync", {bytes_at(c->target.address), c->target.pitch}, {bytes_at(c->source.address), c->source.pitch}, c->row_bytes, c->rows, stream); }
Status cuMemcpyPeerAsync(Pointer to, Handle there, Pointer from, Handle here, std::size_t bytes, Handle stream) { return copy("cuMemcpyPeerAsync", {bytes_at(to), 0}, {bytes_at(from), 0}, bytes, 1, stream, {there, here}); }
Status cuMemcpy3DPeerAsync(const PeerCopy* c, Handle stream) { return copy("cuMemcpy3DPeerAsync", {bytes_at(c->target.address), c->target.pitch}, {bytes_at(c->source.address), c->source.pitch}, c->row_bytes, c->rows * c->layers, stream, {c->target.context, c->source.context}); }
// clang-format on

Status cuMemPoolGetAttribute(Handle pool, int /*which*/, void* value) {
    const Lock lock(state().mutex);
    return give(static_cast<std::uint64_t*>(value), state().pool_reserve[gpu_of_pool(pool)]);
}

Status cuMemPoolTrimTo(Handle pool, std::size_t kept) {
    const Lock lock(state().mutex);
    const int gpu = gpu_of_pool(pool);
    return give(&state().pool_reserve[gpu],
                std::clamp(kept, state().pooled_bytes[gpu], state().pool_reserve[gpu]));
}

Status cuPointerGetAttributes(unsigned count, int* which, void** answers, Pointer address) {
    const Lock lock(state().mutex);
    const auto* found = allocation_at(bytes_at(address));
    for (unsigned i = 0; i < count && found != nullptr; ++i) {
        const Allocation::Kind kind = found->second.kind;
        *static_cast<unsigned*>(answers[i]) = which[i] == pointer_is_managed
                                                  ? int{kind == Allocation::managed}
                                              : kind == Allocation::pinned ? memory_host
                                                                           : memory_device;
    }
    return success;
}
}

}  // namespace fake
