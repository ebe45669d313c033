#pragma once

// What a kernel that was compiled for the host shares with the emulator. Kernels include it, so it includes
// nothing.
namespace emulator {

struct Index {
    unsigned x;
    unsigned y;
    unsigned z;
};

/// Whom a thread waits for.
enum class Meeting : unsigned char {
    block,
    warp,
    whoever_comes  ///< The lanes of its warp that get to such a meeting before they must wait for anything
                   ///< else.
};

/// What the lanes of a warp brought to a meeting.
struct Lanes {
    unsigned present;  ///< A bit for each.
    unsigned long long value[32];
};

/// The thread that is running.
struct Thread {
    Index thread;
    Index block;
    Index threads;
    Index blocks;
    /// Lets other threads run until the meeting is complete. The result holds until this thread's next
    /// meeting.
    const Lanes& (*meet)(Meeting meeting, unsigned long long value);
};

/// Each kernel's library exports one, as `emulated_kernel`.
struct Kernel {
    void (*run_thread)(const Thread* thread, const void* parameter);
    unsigned long parameter_bytes;
};

}  // namespace emulator
