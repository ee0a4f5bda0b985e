// How resident.cu divides a mesh among a block's threads, and where its arrays lie in shared memory.
#ifndef WAVEGEN_CUDA_RESIDENT_LAYOUT_CUH
#define WAVEGEN_CUDA_RESIDENT_LAYOUT_CUH

#include "kernels/cuda/quads.cuh"

namespace {

// With 12 warps in a block, each thread may have 168 registers.
constexpr int MOST_WARPS = 12;

// A patch is one quad wide. Its height is limited by the registers that the stencil leaves free.
__host__ __device__ constexpr int most_rows(int radius) {
    return radius <= 4 ? 16 : radius <= 6 ? 13 : 8;
}

__host__ __device__ constexpr int round_up(int count, int size) {
    return (count + size - 1) / size * size;
}

// An axis's part of the work. Its lines run along it. Offsets count floats of shared memory.
struct AxisLayout {
    int lines;
    int ghost_sources[2 * MAX_RADIUS]; // the cell that each ghost copies; those before the line come first
    float ghost_signs[2 * MAX_RADIUS];
    int layer_quads, strip_quads; // of a line
    int memories;                 // [quad][face or cell][line]
    int profile, losses;          // [quad][table] for the tables before LAYER_LOSS, and then that one
    int terms, terms_pitch;       // the layer's terms, in rows as the field is
};

struct SharedLayout {
    int quads, rows, warps; // patches along Z, and the height of each
    int pitch, field;
    AxisLayout axes[MAX_DIMS];
    int first_recorder; // the first thread that takes receivers
    int floats;
};

// Rounds a pitch up to an odd number of quads, so that threads on different rows use different banks.
int odd_quads(int floats) {
    return round_up(floats, QUAD) | QUAD;
}

void lay_out_axis(SharedLayout &layout, const MeshAxis &along, int axis, int lines, int radius) {
    AxisLayout &own = layout.axes[axis] = {lines};
    for (int g = 0; g < 2 * radius; g++) {
        Node source = lattice_fold(&along.lattice, g - radius + (g < radius ? 0 : along.lattice.cells));
        own.ghost_sources[g] = source.index;
        own.ghost_signs[g] = float(source.weight);
    }
    if (!along.layer) return;
    own.layer_quads = int(divide_up(along.layer, QUAD));
    own.strip_quads = int(divide_up(along.strip, QUAD));
    own.memories = layout.floats;
    own.profile = own.memories + own.layer_quads * 2 * lines * QUAD;
    own.losses = own.profile + own.strip_quads * LAYER_LOSS * QUAD;
    own.terms = own.losses + own.strip_quads * QUAD;
    own.terms_pitch = axis == X ? round_up(lines, QUAD) : odd_quads(along.strip);
    layout.floats = own.terms + own.terms_pitch * (axis == X ? own.strip_quads * QUAD : lines);
}

// The blocks that fit a multiprocessor share its warps. `warps` is above MOST_WARPS if not even one fits.
void cut_patches(SharedLayout &layout, int cells, int radius, int wanted_warps, size_t shared_bytes) {
    constexpr int FEWEST_ROWS = 4, RESERVED_BYTES = 1024; // the driver's, for each block
    int fewest = int(divide_up(layout.quads * divide_up(cells, most_rows(radius)), WARP));
    int fitting = int((shared_bytes + RESERVED_BYTES) / (layout.floats * sizeof(float) + RESERVED_BYTES));
    int blocks = std::min(fitting, MOST_WARPS / std::max(fewest, wanted_warps));
    layout.warps = MOST_WARPS + 1;
    if (!blocks) return;
    layout.rows = std::max(int(divide_up(cells, MOST_WARPS / blocks * WARP / layout.quads)), FEWEST_ROWS);
    layout.warps = std::max(int(divide_up(layout.quads * divide_up(cells, layout.rows), WARP)), wanted_warps);
}

SharedLayout layout_of(const Mesh *mesh, const Survey &survey, const Device *device) {
    int rows = mesh->axes[0].lattice.cells, columns = mesh->axes[1].lattice.cells;
    int margin = round_up(mesh->radius, QUAD);
    SharedLayout layout = {int(divide_up(columns, QUAD))};
    layout.pitch = odd_quads(columns + 2 * margin);
    layout.field = margin * layout.pitch + margin;
    layout.floats = (round_up(rows, QUAD) + 2 * margin + 1) * layout.pitch; // patches load a row early
    lay_out_axis(layout, mesh->axes[0], X, columns, mesh->radius);
    lay_out_axis(layout, mesh->axes[1], Z, rows, mesh->radius);
    // A layer's lines are best taken all at once, and an emitter needs a thread for each of its nodes.
    int busy = round_up(rows, WARP) + round_up(columns, WARP);
    int for_layer = mesh->axes[0].layer || mesh->axes[1].layer ? std::min(busy / WARP, MOST_WARPS / 2) : 1;
    int for_emitters = survey.signal_length ? int(divide_up(int64_t(POINT_NODES) * POINT_NODES, WARP)) : 1;
    cut_patches(layout, rows, mesh->radius, std::max(for_layer, for_emitters), cuda_shared_bytes(device));
    // A receiver takes half as long as a line. If the threads without a line can take them all, they do.
    layout.first_recorder = survey.receivers <= 2 * (layout.warps * WARP - busy) ? busy : 0;
    return layout;
}

} // namespace

#endif
