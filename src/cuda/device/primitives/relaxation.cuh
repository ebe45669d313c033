#pragma once

#include "cuda/device/primitives/flow_tile.cuh"

// All of a warp's iterations of TV-L1 in one launch. Blocks draw tickets for the tiles of one batch after
// another. A tile starts once those around it have had the batch before, but is written only when all have,
// and the flow has not settled. So a block waits only for earlier tickets, whose blocks are running, and the
// grid need not fit the GPU.
//
// Only when a batch is over is it known that the flow settled within it. That batch is then repeated, as far
// as it should have gone, into the result.
namespace pixfuse::cuda {

struct FlowTurn {
    enum Kind {
        not_yet,
        unconfirmed,  ///< The batch before may prove to be the last.
        confirmed,
        repeat,
        none_left
    };

    Kind kind;
    int batch;
    int iterations;
    int column;
    int row;
};

__forceinline__ u32 latest(const u32& word) {
    return *static_cast<const volatile u32*>(&word);
}

/// One thread of a block finds its turns.
class FlowTickets {
public:
    __forceinline__ explicit FlowTickets(const RelaxArguments& arguments) : a(arguments) {}

    __forceinline__ void draw() { ticket_ = atomicAdd(&a.progress->tickets, 1U); }

    __forceinline__ FlowTurn try_turn() {
        const u32 tiles = a.tiles_across * a.tiles_down;
        for (; ticket_ - first_of_batch_ >= tiles; first_of_batch_ += tiles) ++batch_;
        const int before = batch_ * a.batch_length;
        FlowTurn turn = turn_at(ticket_ - first_of_batch_, batch_, a.relaxation.iterations - before);
        const u32 verdict = latest(a.progress->verdict);
        const u32 finished = min(min(latest(a.finished_in_rows[max(turn.row - 1, 0)]),
                                     latest(a.finished_in_rows[min(turn.row + 1, a.tiles_down - 1)])),
                                 latest(a.finished_in_rows[turn.row]));
        if (verdict % 2 != 0) {
            const u32 tile = atomicAdd(&a.progress->last_tickets, 1U);
            const int last = (verdict / 2 - 1) / a.batch_length;
            turn = turn_at(tile, last, verdict / 2 - last * a.batch_length);
            turn.kind = tile < tiles ? FlowTurn::repeat : FlowTurn::none_left;
        } else if (turn.iterations > 0 && finished >= batch_ * a.tiles_across) {
            turn.kind = verdict / 2 == before ? FlowTurn::confirmed : FlowTurn::unconfirmed;
        }
        __threadfence();
        return turn;
    }

    /// Waits for the verdict on the batch before.
    __forceinline__ bool is_confirmed() const {
        u32 verdict = 0;
        while (verdict % 2 == 0 && verdict / 2 < batch_ * a.batch_length)
            verdict = latest(a.progress->verdict);
        __threadfence();
        return verdict % 2 == 0;
    }

private:
    __forceinline__ FlowTurn turn_at(u32 tile, int batch, int iterations_left) const {
        return {FlowTurn::not_yet, batch, min(iterations_left, a.batch_length),
                static_cast<int>(tile % a.tiles_across), static_cast<int>(tile / a.tiles_across)};
    }

    const RelaxArguments& a;
    u32 ticket_ = 0;
    u32 first_of_batch_ = 0;
    u32 batch_ = 0;
};

/// The last tile of a batch gives the verdict on it.
__forceinline__ void report_finished(const RelaxArguments& a, const FlowTurn& turn) {
    const u32 last_tile = a.tiles_across * a.tiles_down - 1;
    __threadfence();
    atomicAdd(a.finished_in_rows + turn.row, 1U);
    if (atomicInc(&a.progress->finished_tiles, last_tile) != last_tile) return;
    __threadfence();
    u64 changes[RelaxArguments::batch_length];
#pragma unroll
    for (int i = 0; i < a.batch_length; ++i) changes[i] = atomicExch(a.progress->changes + i, 0ULL);
    const int before = turn.batch * a.batch_length;
    u32 verdict = 2 * (before + turn.iterations) + (before + turn.iterations == a.relaxation.iterations);
#pragma unroll
    for (int i = a.batch_length - 1; i >= 0; --i) {
        if (i < turn.iterations && a.relaxation.has_settled(changes[i], a.terms.width, a.terms.height))
            verdict = 2 * (before + i + 1) + 1;
    }
    __threadfence();
    atomicExch(&a.progress->verdict, verdict);
}

/// A warp adds up the threads' units of one iteration. Their sum may pass 32 bits.
__forceinline__ void add_change(u64* total, const u32 (&units)[RelaxArguments::threads]) {
    u64 sum = 0;
#pragma unroll
    for (int first = 0; first < RelaxArguments::threads; first += 32) sum += units[first + threadIdx.x % 32];
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0U, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

/// The block gets the answer of its last thread.
template <class Ask>
__forceinline__ auto ask_last_thread(Ask ask) {
    __shared__ decltype(ask()) answer;
    if (threadIdx.x == RelaxArguments::threads - 1) answer = ask();
    __syncthreads();
    const auto own = answer;
    __syncthreads();
    return own;
}

template <int components>
__forceinline__ void relax_flow(const RelaxArguments& a) {
    static_assert(RelaxArguments::batch_length <= RelaxArguments::threads / 32);
    __shared__ u32 units[RelaxArguments::batch_length][RelaxArguments::threads];
    const bool draws = threadIdx.x == a.threads - 1;
    FlowTickets tickets(a);
    await_previous_kernel();
    if (draws) tickets.draw();
    for (;;) {
        const FlowTurn turn = ask_last_thread([&] { return tickets.try_turn(); });
        if (turn.kind == FlowTurn::not_yet) continue;
        if (turn.kind == FlowTurn::none_left) break;
        FlowTile<components> tile(a, turn.column, turn.row);
        tile.read(turn.batch);
#pragma unroll 1
        for (int i = 0; i < turn.iterations; ++i) {
            units[i][threadIdx.x] = tile.move_flow();
            tile.move_duals();
        }
        if (turn.kind == FlowTurn::repeat) {
            tile.write_result();
        } else if (turn.kind == FlowTurn::confirmed ||
                   ask_last_thread([&] { return tickets.is_confirmed(); })) {
            if (draws) tickets.draw();
            tile.write(turn.batch);
            if (const u32 i = warp_index(); i < turn.iterations)
                add_change(a.progress->changes + i, units[i]);
            __syncthreads();
            if (threadIdx.x == 0) report_finished(a, turn);
        }
    }
    if (!is_last_block(&a.progress->departures, gridDim.x)) return;
    for (int row = threadIdx.x; row < a.tiles_down; row += a.threads) a.finished_in_rows[row] = 0;
    if (threadIdx.x == 0) *a.progress = {};
}

}  // namespace pixfuse::cuda
