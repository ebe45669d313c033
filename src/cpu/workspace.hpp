#pragma once

#include "core/os.hpp"
#include "cpu/tile_program.hpp"

namespace pixfuse::cpu {

/// Memory that a thread keeps between calls, so that a warm call allocates nothing.
class Workspace {
public:
    /// Makes room for the kernel's scalars, or for its tile buffers.
    void lay_out(const TileProgram& kernel, bool scalars) {
        // Aligned by hand: before 2.38, glibc's aligned allocations leave gaps that it can't use again.
        const std::size_t bytes = (scalars ? kernel.scalar_bytes : kernel.tile_bytes) + cache_line_bytes;
        if (bytes_.size() < bytes) bytes_.resize(bytes);
        aligned_ = bytes_.data() + -reinterpret_cast<std::uintptr_t>(bytes_.data()) % cache_line_bytes;
        values_.resize(kernel.operations.size() + 1);
        if (scalars) return;
        tiles.clear();
        for (const LoopCall& step : kernel.steps) tiles.push_back(kernel.operations[step.last].shape);
        ahead_.assign(kernel.operations.size() + 1, 0);
    }
    std::byte* buffer(const TileProgram::Operation& operation) { return aligned_ + operation.offset; }

    /// Where each instruction's result is. An absent operand, -1, finds null.
    std::byte** values() { return values_.data() + 1; }
    /// For each value, how far ahead loops prefetch it.
    std::size_t* ahead() { return ahead_.data() + 1; }

    std::vector<Total> totals;
    std::vector<Tile> tiles;  ///< By step. Only their pointers and pixels change from tile to tile.

private:
    std::vector<std::byte> bytes_;
    std::byte* aligned_ = nullptr;
    std::vector<std::byte*> values_;
    std::vector<std::size_t> ahead_;
};

/// The thread's workspace, or a new one while the thread is ending and has lost its own. A stencil's source
/// is `nested` in a kernel that has borrowed it.
template <bool scalars>
class BorrowedWorkspace {
public:
    BorrowedWorkspace(const TileProgram& kernel, bool nested)
        : workspace_(nested || gone() ? spare_ : kept()) {
        workspace_.lay_out(kernel, scalars);
    }
    Workspace* operator->() const noexcept { return &workspace_; }

private:
    static bool& gone() {
        static thread_local bool flag = false;
        return flag;
    }
    static Workspace& kept() {
        struct Kept : Workspace {
            ~Kept() { gone() = true; }
        };
        static thread_local Kept* const workspace = os::new_for_thread<Kept>();
        return *workspace;
    }

    Workspace spare_;
    Workspace& workspace_;
};

}  // namespace pixfuse::cpu
