#pragma once

#include "memory/storage.hpp"

// Large blocks that were freed, kept for later calls: the system would clear their pages again.
namespace pixfuse::cpu {

/// As allocate_host(). The block goes to the pool when it is destroyed.
std::shared_ptr<detail::Block> allocate_pooled(std::size_t bytes);

void empty_pool() noexcept;

}  // namespace pixfuse::cpu
