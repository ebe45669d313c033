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
        Totals totals{};
        memcpy(&totals, this, sizeof(Totals));
        return totals;
    }
};

/// In a form that the compiler knows to be the same for all lanes. Under a branch on any other, it would add
/// a slow path to every shuffle.
__forceinline__ u32 warp_index() {
    return __shfl_sync(~0U, threadIdx.x / 32, 0);
}

/// Lane 0 gets the merge of the first `lanes` lanes.
template <int lanes, class Totals>
__forceinline__ void merge_warp(Totals& totals) {
#pragma unroll sizeof(Totals) <= 16 ? 5 : 1
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        auto other = Words<Totals>::of(totals);
#pragma unroll
        for (int i = 0; i < other.count; ++i) other.word[i] = __shfl_down_sync(~0U, other.word[i], distance);
        totals.merge(other.totals());
    }
}

/// Shared memory. All who name the same size get the same bytes.
template <int bytes>
__forceinline__ u8* block_memory() {
    __shared__ __align__(16) u8 memory[bytes];
    return memory;
}

inline constexpr int small_totals = 64;

/// The shared memory that merge_block needs, or `at_least`.
template <int threads, class Totals>
constexpr int merge_bytes(int at_least = 0) {
    const int needed = sizeof(Totals) * (sizeof(Totals) <= small_totals ? threads : threads / 32);
    return needed > at_least ? needed : at_least;
}

/// Thread 0 gets the merge of the block. There must be a barrier since the last use of `shared`.
template <int threads, class Totals>
__forceinline__ void merge_block(Totals& totals,
                                 u8* shared = block_memory<merge_bytes<threads, Totals>()>()) {
    constexpr int warps = threads / 32;
    const u32 warp = warp_index(), lane = threadIdx.x % 32;
    if constexpr (sizeof(Totals) <= small_totals) {
        // Four warps take over the others' totals, and then one does, as shuffles are slow.
        const auto of_thread = reinterpret_cast<Totals(*)[32]>(shared);
        of_thread[warp][lane] = totals;
        __syncthreads();
        if (warp < 4) {
#pragma unroll
            for (int other = 4; other < warps; other += 4) totals.merge(of_thread[other + warp][lane]);
            of_thread[warp][lane] = totals;
        }
        __syncthreads();
        if (warp > 0) return;
#pragma unroll
        for (int other = 1; other < 4; ++other) totals.merge(of_thread[other][lane]);
        merge_warp<32>(totals);
    } else {
        const auto of_warp = reinterpret_cast<Totals*>(shared);
        merge_warp<32>(totals);
        if (lane == 0) of_warp[warp] = totals;
        __syncthreads();
        if (warp > 0) return;
        totals = of_warp[lane % warps];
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

/// Adds up a whole number from each of under 2^16 blocks, in a word that starts and ends as 0. Its low bits
/// count the arrivals, so no fence is needed. The last block waits for the others, and gets the sum, which
/// has 48 bits.
__forceinline__ s64 sum_of_blocks(u64* word, s64 own, u32 block, u32 blocks) {
    if (block + 1 < blocks) {
        atomicAdd(word, (static_cast<u64>(own) << 16) + 1);
        return 0;
    }
    if (blocks == 1) return own;
    volatile u64* shared = word;
    u64 others = *shared;
    while (static_cast<u16>(others) != block) others = *shared;
    *shared = 0;
    return own + (static_cast<s64>(others) >> 16);
}

// A mailbox is 64 bits: a word of data under a flag. As one store carries both, no fence is needed.

template <class Totals>
__forceinline__ void post(volatile u64* mailboxes, u32 block, const Totals& totals) {
    const auto words = Words<Totals>::of(totals);
#pragma unroll
    for (int i = 0; i < words.count; ++i) mailboxes[i * gridDim.x + block] = 1ULL << 32 | words.word[i];
}

template <class Totals>
__forceinline__ Totals receive(volatile u64* mailboxes, u32 block) {
    Words<Totals> words;
    for (u32 arrived = 0; arrived == 0;) {
        arrived = 1;
#pragma unroll
        for (int i = 0; i < words.count; ++i) {
            const u64 letter = mailboxes[i * gridDim.x + block];
            words.word[i] = static_cast<u32>(letter);
            arrived &= static_cast<u32>(letter >> 32);
        }
    }
#pragma unroll
    for (int i = 0; i < words.count; ++i) mailboxes[i * gridDim.x + block] = 0;
    return words.totals();
}

/// Returns true in the grid's last block, where thread t < `receivers` then holds the merge of blocks t,
/// t + receivers and so on. Only that block waits, and for blocks that were started before it.
template <int threads, u32 receivers, class Totals>
__forceinline__ bool gather_blocks(Totals& totals, u64* mailboxes, u8* shared) {
    __shared__ Totals of_last_block;
    const u32 last = gridDim.x - 1;
    merge_block<threads>(totals, shared);
    if (blockIdx.x != last) {
        if (threadIdx.x == 0) post(mailboxes, blockIdx.x, totals);
        return false;
    }
    if (threadIdx.x == 0) of_last_block = totals;
    __syncthreads();
    const auto of_block = [&](u32 block) {
        return block == last ? of_last_block : receive<Totals>(mailboxes, block);
    };
    totals.reset();
    if constexpr (receivers == reduction_threads) {
        if (threadIdx.x < gridDim.x) totals = of_block(threadIdx.x);
    } else {
#pragma unroll 1
        for (u32 block = threadIdx.x; block < gridDim.x && threadIdx.x < receivers; block += receivers)
            totals.merge(of_block(block));
    }
    return true;
}

/// For totals whose order does not show. It returns true in the one thread that has the merge of the grid.
/// With only one merge in its code it is slow, but quick to compile.
template <int threads, class Totals>
__forceinline__ bool gather_in_rounds(Totals& totals, u64* mailboxes) {
    __shared__ Words<Totals> of_warp[threads / 32];
    // The warps, the block, and in the last block both once more.
#pragma unroll 1
    for (int round = 0;; ++round) {
#pragma unroll 1
        for (int distance = 16; distance > 0; distance /= 2) {
            auto other = Words<Totals>::of(totals);
#pragma unroll
            for (int i = 0; i < other.count; ++i)
                other.word[i] = __shfl_xor_sync(~0U, other.word[i], distance);
            totals.merge(other.totals());
        }
        if (round == 3) return threadIdx.x == 0;
        if (round == 1) {
            if (threadIdx.x == 0) post(mailboxes, blockIdx.x, totals);
            if (blockIdx.x != gridDim.x - 1) return false;
        } else if (threadIdx.x % 32 == 0) {
            of_warp[threadIdx.x / 32] = Words<Totals>::of(totals);
        }
        __syncthreads();
        totals.reset();
        if (round == 1 && threadIdx.x < gridDim.x) totals = receive<Totals>(mailboxes, threadIdx.x);
        if (round != 1 && threadIdx.x < threads / 32) totals = of_warp[threadIdx.x].totals();
    }
}

}  // namespace pixfuse::cuda
