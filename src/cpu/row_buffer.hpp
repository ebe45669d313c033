#pragma once

#include <cstring>

#include "memory/storage.hpp"

namespace pixfuse::cpu {

/// Zeros that start on a cache line, so that a loop's vectors don't straddle two.
template <class T>
class RowBuffer {
public:
    RowBuffer() = default;
    explicit RowBuffer(std::size_t size) : memory_(detail::allocate_host(size * sizeof(T))), size_(size) {
        std::memset(memory_->data, 0, size * sizeof(T));
    }

    bool empty() const { return !memory_; }
    std::size_t size() const { return size_; }
    T* data() const { return empty() ? nullptr : reinterpret_cast<T*>(memory_->data); }
    T& operator[](std::size_t index) const { return data()[index]; }
    operator std::span<T>() const { return {data(), size_}; }

private:
    std::shared_ptr<detail::Block> memory_;
    std::size_t size_ = 0;
};

}  // namespace pixfuse::cpu
