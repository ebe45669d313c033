#pragma once

#include <array>
#include <condition_variable>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/driver/api.hpp"
#include "faults/fake.hpp"

// What the fake driver's files share.
namespace fake {

using namespace pixfuse::cuda::api;

/// The emulator's build has one small GPU, which runs its kernels, in memory that AddressSanitizer guards.
#ifdef FAKE_RUNS_KERNELS
inline constexpr bool runs_kernels = true;
#else
inline constexpr bool runs_kernels = false;
#endif

struct Stream;

/// So many pieces of a stream's work.
struct Point {
    std::shared_ptr<Stream> stream;
    std::uint64_t count;
};
using Points = std::vector<Point>;

struct Stream {
    struct Work {
        Points after;
        std::function<void(Status)> run;
    };

    int device = 0;
    bool is_blocking = false;
    std::deque<Work> queue;
    std::uint64_t finished = 0;
    std::uint64_t held_from = UINT64_MAX;
};

struct Allocation {
    enum Kind : std::uint8_t { device, pooled, pinned, managed };

    std::size_t bytes;
    Kind kind;
    int gpu;
};

struct Graph {
    std::vector<std::shared_ptr<void>> user_objects;
    std::vector<std::function<void(Status)>> work;
};

struct State {
    /// Recursive, as callbacks run under it.
    std::recursive_mutex mutex;
    std::condition_variable_any changed;

    std::map<std::string, int> calls;
    std::map<std::string, std::function<void()>> actions;
    std::string failing;
    int status = 0;
    int skipped = 0;
    int failures = 0;
    Status lost = success;
    bool is_slow = false;

    std::map<Handle, std::shared_ptr<Stream>> handles;
    std::list<std::shared_ptr<Stream>> streams;  ///< Also the destroyed ones that have work left.
    std::array<std::shared_ptr<Stream>, 2> null_streams;
    std::map<Handle, Points> events;
    std::shared_ptr<Stream> captured;
    Graph* graph = nullptr;

    std::map<const char*, Allocation> allocations;
    std::array<std::size_t, 2> allocated_bytes{};
    std::array<std::size_t, 2> pooled_bytes{};
    std::array<std::size_t, 2> pool_reserve{};
    std::size_t peak_device_bytes = 0;
    int modules = 0;
    std::string log;
};

State& state();
using Lock = std::unique_lock<std::recursive_mutex>;

/// The GPU whose context is current; -1 without one.
int current_gpu();
Handle context_of(int gpu);

/// Queues work on the stream, unless enter() or the stream refuses. In a capture it goes to the graph.
Status submit(const char* function, Handle handle, std::function<void(Status)> work = {});

template <class T, class Value>
Status give(T* out, Value value) {
    *out = value;
    return success;
}

}  // namespace fake
