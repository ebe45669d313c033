#include "gil.hpp"

#include <pixfuse/detail/interruption.hpp>
#include <pixfuse/detail/ordering.hpp>
#include <pixfuse/error.hpp>

#include <atomic>
#include <chrono>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace pixfuse::python {
namespace {

struct Interpreter {
    unsigned long main_thread = 0;
    std::atomic<int> threads_without_gil = 0;
    std::atomic<bool> has_exited = false;

    std::mutex mutex;
    std::vector<std::shared_ptr<void>> orphans;  ///< Let go of by a thread without the GIL.
    std::atomic<bool> has_orphans = false;
};

/// Never destroyed, as daemon threads outlive the module.
Interpreter* interpreter = nullptr;

/// Not null while the thread has let go of the GIL.
thread_local PyThreadState* released_state = nullptr;

bool is_main_thread() noexcept {
    return PyThread_get_thread_ident() == interpreter->main_thread;
}

void release_gil() noexcept {
    ++interpreter->threads_without_gil;
    released_state = PyEval_SaveThread();
}

// Not inlined, as a noexcept caller may terminate without running the guard.
[[gnu::noinline]] void take_gil() {
    --interpreter->threads_without_gil;
    const ParkAtExit park;
    PyEval_RestoreThread(std::exchange(released_state, nullptr));
}

void check_signals() {
    if (released_state == nullptr) return;
    if (interpreter->has_exited) throw Error("wait: Python has exited");
    if (!is_main_thread()) return;
    const WithGil gil;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
}

// The libraries that a daemon thread's call uses are about to be torn down. Its waits end at once, but what
// it computes must finish.
void await_daemon_threads() {
    using namespace std::chrono;
    interpreter->has_exited = true;
    for (const auto deadline = steady_clock::now() + minutes(1);
         interpreter->threads_without_gil > 0 && steady_clock::now() < deadline;) {
        std::this_thread::sleep_for(milliseconds(1));
    }
}

void drop_orphans() {
    if (!interpreter->has_orphans.load(std::memory_order_acquire)) return;
    std::vector<std::shared_ptr<void>> orphans;  // They die after the lock.
    const std::lock_guard lock(interpreter->mutex);
    orphans.swap(interpreter->orphans);
    interpreter->has_orphans = false;
}

}  // namespace

void adopt_interpreter() {
    if (interpreter == nullptr) Py_AtExit(await_daemon_threads);
    const nanobind::object main_thread = nanobind::module_::import_("threading").attr("main_thread")();
    interpreter = new Interpreter{nanobind::cast<unsigned long>(main_thread.attr("ident"))};
}

WithoutGil::WithoutGil() noexcept {
    detail::make_waits_interruptible(check_signals);
    release_gil();
}

WithoutGil::~WithoutGil() {
    take_gil();
    drop_orphans();
}

WithGil::WithGil() noexcept {
    take_gil();
}

WithGil::~WithGil() {
    release_gil();
}

ParkAtExit::~ParkAtExit() {
    while (Py_IsInitialized() == 0 && !is_main_thread()) std::this_thread::sleep_for(std::chrono::hours(1));
}

std::shared_ptr<void> for_any_thread(std::shared_ptr<void> needs_gil) {
    return {nullptr, [held = std::move(needs_gil)](void* /*none*/) mutable {
                const bool has_gil = released_state == nullptr && !interpreter->has_exited &&
                                     PyGILState_GetThisThreadState() != nullptr;
                if (has_gil) return held.reset();
                const std::lock_guard lock(interpreter->mutex);
                interpreter->orphans.push_back(std::move(held));
                interpreter->has_orphans = true;
            }};
}

}  // namespace pixfuse::python
