#include "emulator/grid.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <unistd.h>

#include <atomic>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <deque>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <optional>
#include <string>

namespace emulator {
namespace {

namespace context = boost::context;

constexpr unsigned warp_size = 32;

[[noreturn]] void abort_with(const char* cause) {
    std::fprintf(stderr, "emulator: %s\n", cause);
    std::abort();
}

/// It runs one thread of each block in turn, as making a stack takes longer than most threads.
struct Fibre {
    context::fiber rest;
    context::fiber scheduler;
    bool has_ended = false;
    std::optional<Meeting> awaited;
    unsigned long long value = 0;
    Lanes met{};
};

class Block {
public:
    void run(const Kernel& kernel, Index block, Index blocks, unsigned threads, const void* parameter) {
        kernel_ = &kernel;
        parameter_ = parameter;
        thread_ = {{}, block, {threads, 1, 1}, blocks, meet};
        while (fibres_.size() < threads) start(fibres_.emplace_back());
        for (unsigned thread = 0; thread < threads; ++thread) fibres_[thread].has_ended = false;
        // The count is scrambled, so that a kernel's blocks get each order whatever the grids' sizes.
        const auto order = static_cast<unsigned>(++blocks_run_ * 0x9E3779B97F4A7C15 >> 62);
        const unsigned warps = threads / warp_size;
        for (bool waits = true; waits;) {
            waits = false;
            for (unsigned turn = 0; turn < warps; ++turn)
                waits |= run_warp((order & 1) != 0 ? warps - 1 - turn : turn, (order & 2) != 0);
            for (unsigned thread = 0; thread < threads; ++thread) fibres_[thread].awaited.reset();
        }
    }

    static Block& only() {
        static Block& block = *new Block;
        return block;
    }

private:
    static const Lanes& meet(Meeting meeting, unsigned long long value) {
        Fibre& fibre = only().fibres_[only().thread_.thread.x];
        fibre.awaited = meeting;
        fibre.value = value;
        fibre.scheduler = std::move(fibre.scheduler).resume();
        return fibre.met;
    }

    void start(Fibre& fibre) {
        constexpr std::size_t stack_bytes = std::size_t{1} << 20;
        const auto body = [this, &fibre](context::fiber&& scheduler) -> context::fiber {
            for (fibre.scheduler = std::move(scheduler);;
                 fibre.scheduler = std::move(fibre.scheduler).resume()) {
                kernel_->run_thread(&thread_, parameter_);
                fibre.has_ended = true;
            }
        };
        fibre.rest =
            context::fiber(std::allocator_arg, context::protected_fixedsize_stack(stack_bytes), body);
    }

    /// The warp's lanes that wait at such a meeting.
    Lanes lanes_at(Meeting meeting, unsigned first) const {
        Lanes lanes{};
        for (unsigned lane = 0; lane < warp_size; ++lane) {
            const Fibre& fibre = fibres_[first + lane];
            lanes.present |= (fibre.awaited == meeting ? 1U : 0U) << lane;
            lanes.value[lane] = fibre.value;
        }
        return lanes;
    }

    /// True if it now waits for the block; false if it has ended.
    bool run_warp(unsigned warp, bool backwards) {
        const unsigned first = warp * warp_size;
        for (;;) {
            for (unsigned turn = 0; turn < warp_size; ++turn) {
                thread_.thread.x = first + (backwards ? warp_size - 1 - turn : turn);
                Fibre& fibre = fibres_[thread_.thread.x];
                if (!fibre.has_ended && !fibre.awaited) fibre.rest = std::move(fibre.rest).resume();
            }
            const bool waits_for_block = lanes_at(Meeting::block, first).present != 0;
            Lanes lanes = lanes_at(Meeting::whoever_comes, first);
            if (lanes.present == 0) {
                lanes = lanes_at(Meeting::warp, first);
                if (lanes.present == 0) return waits_for_block;
                if (waits_for_block) abort_with("some lanes wait for their warp, and others for the block");
            }
            for (unsigned lane = 0; lane < warp_size; ++lane) {
                if ((lanes.present >> lane & 1) == 0) continue;
                fibres_[first + lane].met = lanes;
                fibres_[first + lane].awaited.reset();
            }
        }
    }

    const Kernel* kernel_ = nullptr;
    const void* parameter_ = nullptr;
    Thread thread_{};
    std::deque<Fibre> fibres_;
    std::uint64_t blocks_run_ = 0;
};

}  // namespace

const Kernel& load(const void* library) {
    const auto& header = *static_cast<const Elf64_Ehdr*>(library);
    // The loader knows a library by its name, so each gets a new one.
    static std::atomic<int> loaded = 0;
    const std::filesystem::path file =
        std::filesystem::temp_directory_path() /
        ("pixfuse-" + std::to_string(getpid()) + "-" + std::to_string(++loaded) + ".so");
    std::ofstream(file, std::ios::binary)
        .write(
            static_cast<const char*>(library),
            static_cast<std::streamsize>(header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize));
    void* handle = dlopen(file.c_str(), RTLD_NOW);
    std::filesystem::remove(file);
    if (handle == nullptr) abort_with(dlerror());  // NOLINT(concurrency-mt-unsafe)
    return *static_cast<const Kernel*>(dlsym(handle, "emulated_kernel"));
}

void run_grid(const Kernel& kernel, Index blocks, unsigned threads, const void* parameter) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    if (threads % warp_size != 0) abort_with("a block has a part of a warp");
    for (unsigned layer = 0; layer < blocks.y * blocks.z; ++layer) {
        for (unsigned x = 0; x < blocks.x; ++x)
            Block::only().run(kernel, {x, layer % blocks.y, layer / blocks.y}, blocks, threads, parameter);
    }
}

}  // namespace emulator
