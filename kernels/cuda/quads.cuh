// What both tuned steppers do to a quad: four cells of a row, which one instruction loads. The arithmetic is
// that of steps/update.h, in the order of steps/plain.h.
//
// What lies beyond an array's ends is in its margins, as ghosts. A row's last quad may reach past its end.
// Those spare cells get values that nothing uses, or that its ghosts then replace.
#ifndef WAVEGEN_CUDA_QUADS_CUH
#define WAVEGEN_CUDA_QUADS_CUH

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/primitives.cuh"
#include "kernels/steps/update.h"

#include <algorithm>
#include <initializer_list>
#include <type_traits>

constexpr int QUAD = 4;
#define FOR_QUAD(c) UNROLLED for (int c = 0; c < QUAD; c++)

// A kernel's argument.
struct Stepping {
    Wave wave;
    Weights weights;
};

struct Quad {
    float cells[QUAD];
};

INLINE Quad quad_of(float4 values) {
    return {{values.x, values.y, values.z, values.w}};
}

INLINE Quad quad_all(float value) {
    return {{value, value, value, value}};
}

INLINE Quad load_quad(const float *first) {
    return quad_of(*reinterpret_cast<const float4 *>(first));
}

// Loads through the read-only cache, so no thread of the kernel may change the array.
static __device__ __forceinline__ Quad load_constant(const float *first) {
    return quad_of(__ldg(reinterpret_cast<const float4 *>(first)));
}

INLINE void store_quad(float *first, Quad quad) {
    *reinterpret_cast<float4 *>(first) =
        make_float4(quad.cells[0], quad.cells[1], quad.cells[2], quad.cells[3]);
}

// Where a quad is.
struct Place {
    int run, sample;
    int x, y, z; // y is 0 in 2D
};

INLINE float *in_run(const View &view, Place at) {
    return view_row(&view, {at.run, {at.x, at.y}, 0}) + at.z;
}

INLINE float *in_sample(const View &view, Place at) {
    return view_row(&view, {at.sample, {at.x, at.y}, 0}) + at.z;
}

// Axes X and Y run across rows, and Z along them. Only 3D has Y.
enum { X, Y, Z };

INLINE int index_on(int axis, Place at) {
    return axis == X ? at.x : axis == Y ? at.y : at.z;
}

// A 2D wave's second axis becomes Z, so that the same code serves both.
static inline Stepping stepping_of(const Wave *original) {
    Stepping job = {*original};
    Wave &wave = job.wave;
    if (wave.mesh.dims == 2) {
        wave.mesh.axes[Z] = wave.mesh.axes[Y];
        wave.mesh.axes[Y] = MeshAxis{{1}};
        for (View *views : {wave.flux, wave.face_memory, wave.cell_memory, wave.links, wave.profile})
            views[Z] = views[Y];
    }
    weights_of(&wave, &job.weights);
    return job;
}

// The neighbours of a quad's cells along one axis.
template <int R> struct Around {
    float values[QUAD][2 * R + 1];

    __device__ const float *of(int cell) const {
        return values[cell] + R;
    }

    __device__ Quad middle() const {
        return {{values[0][R], values[1][R], values[2][R], values[3][R]}};
    }

    // Moves on by one row. `ahead` is the quad that now lies LAST rows ahead.
    template <int LAST = R> __device__ void push(Quad ahead) {
        FOR_QUAD(c) {
            UNROLLED for (int j = 0; j < R + LAST; j++) values[c][j] = values[c][j + 1];
            values[c][R + LAST] = ahead.cells[c];
        }
    }
};

// Loads the neighbours from FIRST to LAST points away, and leaves the others 0. `stride` is that of X or Y.
// `own` is the quad itself, if the caller has it.
template <int R, int FIRST = -R, int LAST = R>
static __device__ __forceinline__ Around<R> load_around(const float *quad, int axis, int64_t stride,
                                                        const Quad *own = nullptr) {
    Around<R> around = {};
    if (axis != Z) {
        UNROLLED for (int j = FIRST; j <= LAST; j++) {
            Quad row = j == 0 && own ? *own : load_quad(quad + j * stride);
            FOR_QUAD(c) around.values[c][R + j] = row.cells[c];
        }
        return around;
    }
    constexpr int BEFORE = FIRST < 0 ? divide_up(-FIRST, QUAD) : 0, AFTER = divide_up(LAST, QUAD);
    float row[(BEFORE + 1 + AFTER) * QUAD];
    UNROLLED for (int q = 0; q <= BEFORE + AFTER; q++) {
        Quad part = q == BEFORE && own ? *own : load_quad(quad + (q - BEFORE) * QUAD);
        FOR_QUAD(c) row[q * QUAD + c] = part.cells[c];
    }
    FOR_QUAD(c) {
        UNROLLED for (int j = FIRST; j <= LAST; j++) around.values[c][R + j] = row[BEFORE * QUAD + c + j];
    }
    return around;
}

// ---- The absorbing layer

INLINE bool is_in_strip(const Wave &wave, int axis, Place at) {
    return index_on(axis, at) < wave.mesh.axes[axis].strip;
}

// Returns change(cell, its stretch, its memory) for each cell, and stores the memory. profile(table) loads a
// table's quad.
template <typename Change, typename Profile>
static __device__ __forceinline__ Quad stretched(float *stored, Change change, Profile profile) {
    Quad memory = load_quad(stored), result;
    Quad kept = profile(LAYER_KEPT), gained = profile(LAYER_GAINED), direct = profile(LAYER_DIRECT);
    FOR_QUAD(c) {
        Stretch stretch = {kept.cells[c], gained.cells[c], direct.cells[c]};
        result.cells[c] = change(c, stretch, &memory.cells[c]);
    }
    store_quad(stored, memory);
    return result;
}

// ---- A quad's next value

struct Update {
    Quad now, factor, next;
    float left; // see absorbed()
};

// `sum` is that of the axes' parts of L.
template <bool LINKS>
static __device__ __forceinline__ Update begin_update(const Weights &weights, Quad now, Quad before,
                                                      Quad factor, Quad sum) {
    Update update = {now, factor, {}, 1};
    FOR_QUAD(c) {
        float whole = LINKS ? sum.cells[c] : with_middle_term(weights.centre, now.cells[c], sum.cells[c]);
        update.next.cells[c] =
            next_value(weights.inertia, now.cells[c], before.cells[c], factor.cells[c], whole);
    }
    return update;
}

static __device__ __forceinline__ void absorb(Update &update, Quad terms, Quad loss) {
    FOR_QUAD(c) {
        update.next.cells[c] = absorbed(update.next.cells[c], update.now.cells[c], update.factor.cells[c],
                                        update.left, terms.cells[c], loss.cells[c]);
    }
    update.left *= 1 - loss.cells[0];
}

// The next values with attenuation: relaxed() of update.h, with each load a whole quad's.
static __device__ __forceinline__ Quad relax(const Stepping &job, Place at, Quad next, Quad now) {
    const Relaxation &relaxation = job.wave.relaxation;
    const float *gains = in_sample(relaxation.gain, at);
    float *states = in_run(relaxation.states, at);
    Quad scale = load_constant(in_sample(relaxation.scale, at)), increment;
    FOR_QUAD(c) increment.cells[c] = next.cells[c] - now.cells[c];
    ROLLED for (int l = 0; l < relaxation.terms; l++) {
        Quad gain = load_constant(gains + l * relaxation.gain_gap),
             state = load_quad(states + l * relaxation.gap);
        FOR_QUAD(c) increment.cells[c] = fmaf(gain.cells[c], state.cells[c], increment.cells[c]);
    }
    FOR_QUAD(c) {
        increment.cells[c] *= scale.cells[c];
        next.cells[c] = now.cells[c] + increment.cells[c];
    }
    ROLLED for (int l = 0; l < relaxation.terms; l++, states += relaxation.gap) {
        Quad state = load_quad(states);
        FOR_QUAD(c) state.cells[c] = fmaf(job.weights.kept[l], state.cells[c], increment.cells[c]);
        store_quad(states, state);
    }
    return next;
}

// ---- On the host

// Calls work(std::integral_constant<int, radius>), and is false if no kernel is built for that radius.
template <int MOST, typename Work> static bool with_radius(int radius, Work work) {
    if constexpr (MOST == 0) {
        return false;
    } else {
        if (radius != MOST) return with_radius<(MOST > 4 ? MOST - 2 : MOST - 1)>(radius, work);
        work(std::integral_constant<int, MOST>());
        return true;
    }
}

// Why neither stepper serves, or NULL.
static inline const char *quads_decline(const Mesh *mesh, NumberType precision) {
    if (precision != FLOAT32) return "it needs float32";
    if (!with_radius<MAX_RADIUS>(mesh->radius, [](auto) {})) return "it is not built for this stencil";
    return nullptr;
}

#endif
