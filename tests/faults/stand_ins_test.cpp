#include <latch>
#include <thread>

#include "faults/faults.hpp"

// Quick kernels run while the tuned ones are compiled in the background.
namespace pixfuse::test {
namespace {

void nap() {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

/// An opening is one tuned kernel, or two quick ones.
class Opening {
public:
    std::uint64_t launches() const {
        return cost_of([&] { run(); }).launches;
    }
    void run() const { eval({{out_, morphology(image_, Morphology::open, Matrix::ones({3, 3}))}}, stream); }
    void run_until_tuned() const {
        while (launches() != 1) nap();
    }

    const Stream stream;

private:
    const Mat image_{{640, 480}, Depth::u8, Memory::device};
    const Mat out_{{640, 480}, Depth::u8, Memory::device};
};

/// Holds the compile that comes after an opening's quick ones.
class HeldCompile {
public:
    HeldCompile() {
        fake::during("nvrtcCompileProgram", [this] {
            if (++compiles_ == 3) released_.wait();
        });
    }
    /// It begins only for a kernel that the program goes on using.
    void await(const Opening& opening) const {
        for (opening.run(); compiles_ < 3; opening.run()) nap();
    }
    void release() { released_.count_down(); }

private:
    std::atomic<int> compiles_ = 0;
    std::latch released_{1};
};

class FirstCalls : public Faults {
protected:
    static void in_child(const std::function<void()>& scenario) {
        Faults::in_child([&] {
            unsetenv("PIXFUSE_KERNELS");
            scenario();
        });
    }

    static void expect_tuned_on_disk() {
        in_child([] {
            EXPECT_EQ(Opening().launches(), 1);
            EXPECT_EQ(fake::calls("nvrtcCompileProgram"), 0);
        });
    }
};

TEST_F(FirstCalls, DoNotWaitForTheTunedKernelAndLaterOnesGetIt) {
    in_child([] {
        static HeldCompile& held = *new HeldCompile;
        const Opening opening;
        const Counters first = cost_of([&] { opening.run(); });
        EXPECT_EQ(first.launches, 2);
        EXPECT_EQ(first.compiles, 2);
        held.await(opening);
        EXPECT_EQ(Opening().launches(), 2);
        pipeline(opening.stream);
        held.release();
        opening.run_until_tuned();
        EXPECT_EQ(Opening().launches(), 1);
    });
    expect_tuned_on_disk();
}

TEST_F(FirstCalls, AGraphWaitsForTheTunedKernel) {
    in_child([] {
        static HeldCompile& held = *new HeldCompile;
        const Opening opening;
        held.await(opening);
        const Graph graph = Graph::capture(opening.stream, [&] {
            const std::jthread releaser([] { held.release(); });
            EXPECT_EQ(opening.launches(), 1);
        });
        EXPECT_EQ(fake::calls("nvrtcCompileProgram"), 3);
    });
}

// The real driver would not return from the load.
TEST_F(FirstCalls, NoKernelIsLoadedLateBehindWorkThatWaitsForTheHost) {
    in_child([] {
        const Opening opening;
        const Stream other;
        opening.run();
        fake::hold(other.native_handle());
        other.call([] {});
        const int loads = fake::calls("cuModuleLoadData");
        for (const int asked = fake::calls("cuCtxRecordEvent"); fake::calls("cuCtxRecordEvent") == asked;
             nap())
            ASSERT_EQ(opening.launches(), 2);
        EXPECT_EQ(fake::calls("cuModuleLoadData"), loads);
        fake::let_go(other.native_handle());
        opening.run_until_tuned();
    });
}

TEST_F(FirstCalls, AShortProgramLeavesTheTunedKernelToItsNextRun) {
    in_child([] { Opening().run(); });
    in_child([] {
        EXPECT_EQ(Opening().launches(), 1);
        EXPECT_EQ(fake::calls("nvrtcCompileProgram"), 1);
    });
    expect_tuned_on_disk();
    EXPECT_EQ(entries().size(), 1);
}

TEST_F(FirstCalls, AShortProgramLeavesARecording) {
    in_child([] { Opening().run(); });
    in_child([&] { EXPECT_EQ(warm_cache({.recording = cache}), 1); });
    expect_tuned_on_disk();
}

TEST_F(FirstCalls, TheEndOfAProgramWaitsForItsCompileButThatOfAForkDoesNot) {
    in_child([] {
        // The fork ends after pixfuse's handler but before LeakSanitizer's, which would miss what the other
        // thread's stack holds.
        static const pid_t parent = getpid();
        std::atexit([] {
            if (getpid() != parent) _exit(0);
        });
        static HeldCompile& held = *new HeldCompile;
        held.await(Opening());
        in_child([] {});
        std::atexit([] { held.release(); });
    });
    expect_tuned_on_disk();
}

TEST_F(FirstCalls, AFailureInTheBackgroundIsTriedAgainByACall) {
    in_child([] {
        const Opening opening;
        fake::fail("nvrtcCompileProgram", 6, 2, 2);
        EXPECT_THAT(refusal<DeviceError>([&] { opening.run_until_tuned(); }), HasSubstr("injected"));
        EXPECT_EQ(opening.launches(), 1);
    });
}

// For ThreadSanitizer.
TEST_F(FirstCalls, ManyThreadsCompileEachKernelOnce) {
    in_child([] {
        std::vector<std::jthread> threads(8);
        for (std::jthread& thread : threads) thread = std::jthread([] { Opening().run_until_tuned(); });
        threads.clear();
        EXPECT_EQ(fake::calls("nvrtcCompileProgram"), 3);
        for (std::jthread& thread : threads) {
            thread = std::jthread([] {
                for (int round = 0; round < 5; ++round) pipeline(Stream());
            });
        }
    });
}

TEST_F(FirstCalls, OneKindOfKernelCanBeChosen) {
    in_child([] {
        setenv("PIXFUSE_KERNELS", "fast", 1);
        EXPECT_REFUSED(Opening().run(), "PIXFUSE_KERNELS: must be tuned or quick, not fast");
        setenv("PIXFUSE_KERNELS", "quick", 1);
        EXPECT_EQ(Opening().launches(), 2);
    });
    EXPECT_FALSE(fs::exists(cache));
    in_child([] {
        setenv("PIXFUSE_KERNELS", "tuned", 1);
        EXPECT_EQ(Opening().launches(), 1);
    });
}

}  // namespace
}  // namespace pixfuse::test
