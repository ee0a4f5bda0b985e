// How the warps of a cluster, arranged in a ring, hand rows to their two neighbours. Post number n is
// awaited before post n + 1 is sent, so a neighbour is at most one ahead, and two buffers suffice.
#ifndef WAVEGEN_CUDA_INBOX_CUH
#define WAVEGEN_CUDA_INBOX_CUH

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/primitives.cuh"

enum Sender { FROM_ABOVE, FROM_BELOW };

// One warp's, in shared memory. A lane has COLS values of a row.
template <int COLS> struct Inbox {
    float4 rows[2][2][COLS / 4][WARP]; // [parity of the post][Sender]
    uint64_t full[2];                  // barriers, by parity
};

template <int COLS> struct Neighbour {
    Inbox<COLS> *inbox; // where it lies in its own block
    int rank;           // of that block, or -1 for ours
};

// The cluster must synchronise between this and the first post.
template <int COLS> __device__ __forceinline__ void inbox_init(Inbox<COLS> *mine, int lane) {
    if (lane < 2) barrier_init(&mine->full[lane], 2 * WARP);
}

// A row from another block arrives as counted bytes, so the sender supplies the arrivals on its own barrier
// for the row that comes the other way. Every lane arrives: that is no slower, and racecheck can follow it.
template <int COLS>
__device__ __forceinline__ void inbox_post(Inbox<COLS> *mine, Neighbour<COLS> to, Sender sender, int number,
                                           const float *row) {
    int lane = threadIdx.x % WARP, parity = number & 1;
    if (to.rank >= 0) {
        ClusterAddress slot = cluster_address(&to.inbox->rows[parity][sender][0][lane], to.rank);
        ClusterAddress full = cluster_address(&to.inbox->full[parity], to.rank);
        UNROLL for (int j = 0; j < COLS / 4; j++)
            cluster_store(slot + j * WARP * int(sizeof(float4)), pack(row + 4 * j), full);
        barrier_arrive_expecting(&mine->full[parity], COLS * int(sizeof(float)));
    } else {
        UNROLL for (int j = 0; j < COLS / 4; j++) to.inbox->rows[parity][sender][j][lane] = pack(row + 4 * j);
        barrier_arrive(&to.inbox->full[parity]);
    }
}

// A post that never comes aborts the kernel after some ten seconds, which the host sees as a failed launch.
// Only ticks seen while polling count, so time spent pre-empted or in a debugger does not.
template <int COLS> __device__ __forceinline__ void inbox_await(Inbox<COLS> *mine, int number) {
    constexpr int PATIENCE = 1 << 14;
    uint64_t *full = &mine->full[number & 1];
    int parity = number >> 1 & 1;
    if (barrier_passed(full, parity)) return;
    for (uint32_t ticks = 0, latest = 0; !barrier_passed(full, parity);) {
        uint32_t tick = clock_tick();
        ticks += tick != latest;
        latest = tick;
        if (ticks > PATIENCE) __trap();
    }
}

// Room for 2 * WARP * COLS values. It is the warp's own until its post 0, which post 1 must wait for, and
// again once it has awaited the last post.
template <int COLS> __device__ __forceinline__ float *inbox_scratch(Inbox<COLS> *mine) {
    return reinterpret_cast<float *>(mine->rows[1]);
}

#endif
