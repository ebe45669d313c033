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

/// One warp of a block finds its turns.
class FlowTickets {
public:
    __forceinline__ explicit FlowTickets(const RelaxArguments& arguments) : a(arguments) {}

    __forceinline__ void draw() {
        if (threadIdx.x % 32 == 0) ticket_ = atomicAdd(&a.progress->tickets, 1U);
    }

    __forceinline__ FlowTurn try_turn() {
        const u32 tiles = a.tiles_across * a.tiles_down;
        const u32 ticket = __shfl_sync(~0U, ticket_, 0);
        for (; ticket - first_of_batch_ >= tiles; first_of_batch_ += tiles) ++batch_;
        const int before = batch_ * a.batch_length;
        FlowTurn turn = turn_at(ticket - first_of_batch_, batch_, a.relaxation.iterations - before);
        // One lane reads the verdict, and the others the three rows around.
        const int lane = threadIdx.x % 32;
        const int row = min(max(turn.row + lane % 3 - 1, 0), a.tiles_down - 1);
        const u32 word = read_acquiring(lane == 0 ? &a.progress->verdict : a.finished_in_rows + row);
        const u32 verdict = __shfl_sync(~0U, word, 0);
        if (verdict % 2 != 0) return last_turn(verdict / 2, tiles);
        if (__all_sync(~0U, lane == 0 || word >= batch_ * a.tiles_across) && turn.iterations > 0)
            turn.kind = verdict / 2 == before ? FlowTurn::confirmed : FlowTurn::unconfirmed;
        return turn;
    }

    /// Waits for the verdict on the batch before.
    __forceinline__ bool is_confirmed() const {
        u32 verdict = 0;
        while (verdict % 2 == 0 && verdict / 2 < batch_ * a.batch_length)
            verdict = read_acquiring(&a.progress->verdict);
        return verdict % 2 == 0;
    }

private:
    __forceinline__ FlowTurn last_turn(int iterations, u32 tiles) const {
        const u32 tile =
            __shfl_sync(~0U, threadIdx.x % 32 == 0 ? atomicAdd(&a.progress->last_tickets, 1U) : 0, 0);
        const int batch = (iterations - 1) / a.batch_length;
        FlowTurn turn = turn_at(tile, batch, iterations - batch * a.batch_length);
        turn.kind = tile < tiles ? FlowTurn::repeat : FlowTurn::none_left;
        return turn;
    }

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
    light_fence();
    atomicAdd(a.finished_in_rows + turn.row, 1U);
    if (atomicInc(&a.progress->finished_tiles, last_tile) != last_tile) return;
    light_fence();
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
    light_fence();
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

/// The last warp has only pixels of the rim, so it has time while the others write.
__forceinline__ bool finds_turns() {
    return warp_index() == RelaxArguments::threads / 32 - 1;
}

/// The block gets that warp's answer.
template <class Ask>
__forceinline__ auto answer_to(Ask ask) {
    __shared__ decltype(ask()) answer;
    if (finds_turns()) {
        const auto found = ask();
        if (threadIdx.x % 32 == 0) answer = found;
    }
    __syncthreads();
    const auto own = answer;
    __syncthreads();
    return own;
}

/// Returns the next turn, which may not be ready.
template <int components>
__forceinline__ FlowTurn take_turn(const RelaxArguments& a, const FlowTurn& turn, FlowTickets& tickets) {
    static_assert(RelaxArguments::batch_length <= RelaxArguments::threads / 32);
    __shared__ u32 units[RelaxArguments::batch_length][RelaxArguments::threads];
    FlowTile<components> tile(a, turn.column, turn.row);
    tile.read(turn.batch);
    tile.iterate(turn.iterations, units);
    if (turn.kind == FlowTurn::repeat) {
        tile.write_result();
        return {};
    }
    if (turn.kind == FlowTurn::unconfirmed && !answer_to([&] { return tickets.is_confirmed(); })) return {};
    if (finds_turns()) tickets.draw();
    tile.write(turn.batch);
    if (const u32 i = warp_index(); i < turn.iterations) add_change(a.progress->changes + i, units[i]);
    const FlowTurn next = answer_to([&] { return tickets.try_turn(); });
    if (threadIdx.x == 0) report_finished(a, turn);
    return next;
}

template <int components>
__forceinline__ void relax_flow(const RelaxArguments& a) {
    FlowTickets tickets(a);
    await_previous_kernel();
    if (finds_turns()) tickets.draw();
    for (FlowTurn turn{}; turn.kind != FlowTurn::none_left;) {
        turn = turn.kind == FlowTurn::not_yet ? answer_to([&] { return tickets.try_turn(); })
                                              : take_turn<components>(a, turn, tickets);
    }
    if (!is_last_block(&a.progress->departures, gridDim.x)) return;
    for (int row = threadIdx.x; row < a.tiles_down; row += a.threads) a.finished_in_rows[row] = 0;
    if (threadIdx.x == 0) *a.progress = {};
}

}  // namespace pixfuse::cuda
