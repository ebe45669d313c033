#include "cuda/jit/compilation.hpp"

#include <utility>

#include "core/counters.hpp"
#include "cuda/jit/background.hpp"
#include "cuda/jit/compiler.hpp"
#include "cuda/jit/disk_cache.hpp"

namespace pixfuse::cuda {

void Compilation::start() {
    if (is_started_.exchange(true)) return;
    is_started_ = run_in_background([this, self = shared_from_this()] {
        const std::lock_guard lock(mutex_);
        try {
            if (!has_ended_) code_ = compile();
        } catch (const std::exception&) {  // take() tries again, and has a caller to tell.
        }
        has_ended_ = true;
    });
}

std::string Compilation::take() {
    const std::lock_guard lock(mutex_);
    if (code_.empty()) {
        code_ = compile();
        ++detail::tally().compiles;
    }
    has_ended_ = true;
    return std::exchange(code_, {});
}

std::string Compilation::compile() const {
    std::string code = compiler().compile(source_, architecture_);
    if (source_.build == Build::tuned)
        disk_cache().write(cache_key(source_, architecture_, compiler().toolkit()), source_, code);
    return code;
}

}  // namespace pixfuse::cuda
