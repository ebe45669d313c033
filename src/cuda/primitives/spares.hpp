#pragma once

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "cuda/gpu.hpp"

namespace pixfuse::cuda {

/// Library objects that ended streams have left, for later streams of the same GPU. Making one is slow, and
/// destroying one may wait for the whole device.
template <class T>
class Spares {
public:
    static Spares& of(const Gpu& gpu) {
        static std::mutex& mutex = *new std::mutex;
        static auto& all = *new std::map<const Gpu*, Spares>;
        const std::lock_guard lock(mutex);
        return all[&gpu];
    }

    void give(T spare) {
        const std::lock_guard lock(mutex_);
        spares_.push_back(std::move(spare));
    }

    template <class Predicate>
    bool has(Predicate suits) {
        const std::lock_guard lock(mutex_);
        return std::any_of(spares_.begin(), spares_.end(), suits);
    }

    /// The oldest that `suits`, if there are more than `keep`.
    template <class Predicate>
    std::optional<T> take(Predicate suits, std::size_t keep = 0) {
        const std::lock_guard lock(mutex_);
        const auto found = std::find_if(spares_.begin(), spares_.end(), suits);
        if (found == spares_.end() || spares_.size() <= keep) return {};
        T spare = std::move(*found);
        spares_.erase(found);
        return spare;
    }

private:
    std::mutex mutex_;
    std::list<T> spares_;
};

}  // namespace pixfuse::cuda
