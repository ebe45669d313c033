#pragma once

#include "cuda/device/arguments.hpp"
#include "cuda/device/vec.cuh"

// Merging accumulators across a block and across the grid, in an order that timing does not change.
namespace pixfuse::cuda {

template <class Totals>
struct Words {
    static constexpr int count = sizeof(Totals) / 4;
    u32 word[count];

    static __forceinline__ Words of(const Totals& totals) {
        Words words;
        memcpy(&words, &totals, sizeof(Totals));
        return words;
    }
    __forceinline__ Totals totals() const {
        Totals totals;
        memcpy(&totals, this, sizeof(Totals));
        return totals;
    }
};

/// Lane 0 gets the merge of the first `lanes` lanes.
template <int lanes, class Totals>
__forceinline__ void merge_warp(Totals& totals) {
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        auto other = Words<Totals>::of(totals);
#pragma unroll
        for (int i = 0; i < other.count; ++i) other.word[i] = __shfl_down_sync(~0U, other.word[i], distance);
        totals.merge(other.totals());
    }
}

/// Thread 0 gets the merge of the block. There must be a barrier between two calls.
template <int threads, class Totals>
__forceinline__ void merge_block(Totals& totals) {
    constexpr int warps = threads / 32;
    if constexpr (sizeof(Totals) <= 32) {
        // Four warps take over the others' totals, and then one does: a quarter of the merges below.
        __shared__ Totals of_thread[threads - 32];
        if (threadIdx.x >= 128) of_thread[threadIdx.x - 32] = totals;
        __syncthreads();
        if (threadIdx.x < 128) {
#pragma unroll
            for (int other = 128; other < threads; other += 128)
                totals.merge(of_thread[other + threadIdx.x - 32]);
            if (threadIdx.x >= 32) of_thread[threadIdx.x - 32] = totals;
        }
        __syncthreads();
        if (threadIdx.x >= 32) return;
#pragma unroll
        for (int other = 0; other < 96; other += 32) totals.merge(of_thread[other + threadIdx.x]);
        merge_warp<32>(totals);
    } else {
        __shared__ Totals of_warp[warps];
        merge_warp<32>(totals);
        if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = totals;
        __syncthreads();
        if (threadIdx.x >= 32) return;
        totals = of_warp[threadIdx.x % warps];
        merge_warp<warps>(totals);
    }
}

/// True in the last of `blocks` blocks to call it, which then sees what the others wrote before. The ticket
/// starts and ends as 0.
__forceinline__ bool is_last_block(u32* ticket, u32 blocks) {
    __shared__ bool verdict;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        verdict = atomicInc(ticket, blocks - 1) == blocks - 1;
        __threadfence();
    }
    __syncthreads();
    return verdict;
}

// A mailbox is 64 bits: a word of data under a flag. As one store carries both, no fence is needed.

template <class Totals>
__forceinline__ void post(volatile u64* mailboxes, u32 block, const Totals& totals) {
    const auto words = Words<Totals>::of(totals);
#pragma unroll
    for (int i = 0; i < words.count; ++i)
        mailboxes[i * reduction_threads + block] = 1ULL << 32 | words.word[i];
}

template <class Totals>
__forceinline__ Totals receive(volatile u64* mailboxes, u32 block) {
    Words<Totals> words;
    for (u32 arrived = 0; arrived == 0;) {
        arrived = 1;
#pragma unroll
        for (int i = 0; i < words.count; ++i) {
            const u64 letter = mailboxes[i * reduction_threads + block];
            words.word[i] = static_cast<u32>(letter);
            arrived &= static_cast<u32>(letter >> 32);
        }
    }
#pragma unroll
    for (int i = 0; i < words.count; ++i) mailboxes[i * reduction_threads + block] = 0;
    return words.totals();
}

/// Returns true in the grid's last block, where thread t < `receivers` then holds the merge of blocks t,
/// t + receivers and so on. Only that block waits, and for blocks that were started before it.
template <class Totals>
__forceinline__ bool gather_blocks(Totals& totals, u64* mailboxes, u32 receivers) {
    __shared__ Totals of_last_block;
    const u32 last = gridDim.x - 1;
    merge_block<reduction_threads>(totals);
    if (blockIdx.x != last) {
        if (threadIdx.x == 0) post(mailboxes, blockIdx.x, totals);
        return false;
    }
    if (threadIdx.x == 0) of_last_block = totals;
    __syncthreads();
    totals.reset();
    if (threadIdx.x < receivers) {
#pragma unroll 1
        for (u32 block = threadIdx.x; block <= last; block += receivers) {
            totals.merge(block == last ? of_last_block : receive<Totals>(mailboxes, block));
        }
    }
    return true;
}

}  // namespace pixfuse::cuda
