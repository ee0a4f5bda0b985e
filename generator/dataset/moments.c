#include "generator/dataset/moments.h"

#include "generator/base/crc.h"

#include <string.h>

#define INLINE static inline __attribute__((always_inline))

// Value i goes to lane i % LANES, which therefore holds one component of a field with 1, 2 or 3.
// Lanes are emptied after each block, which keeps rounding errors small on any grid.
enum { WIDTH = 4, VECTORS = 3, LANES = WIDTH * VECTORS, BLOCK = 1024 * LANES };

typedef double Doubles __attribute__((vector_size(WIDTH * sizeof(double))));
typedef float Floats __attribute__((vector_size(WIDTH * sizeof(float))));
typedef int32_t Words __attribute__((vector_size(WIDTH * sizeof(int32_t))));
typedef uint16_t Halves __attribute__((vector_size(WIDTH * sizeof(uint16_t))));

typedef struct {
    Doubles sum[VECTORS], squares[VECTORS];
} Lanes;

INLINE Floats widen_halves(const char *from) {
    Halves halves;
    memcpy(&halves, from, sizeof halves);
    Words bits = {halves[0], halves[1], halves[2], halves[3]}, magnitude = bits & 0x7fff;
    Words tiny = magnitude < 0x400, special = magnitude >= 0x7c00;
    // The last bit of 0.5F is worth 2^-24, as is a subnormal half's. GCC 8 cannot convert vectors.
    Words subnormal = (Words)((Floats)(magnitude | 0x3f000000) - 0.5F);
    Words normal = ((magnitude << 13) + (112 << 23)) | (special & 0x7f800000);
    return (Floats)((tiny & subnormal) | (~tiny & normal) | ((bits > 0x7fff) & INT32_MIN));
}

INLINE void load(Doubles *to, const char *from, size_t size) {
    if (size == sizeof(double)) {
        memcpy(to, from, sizeof *to);
        return;
    }
    Floats floats;
    if (size == sizeof(float))
        memcpy(&floats, from, sizeof floats);
    else
        floats = widen_halves(from);
    const double wide[WIDTH] = {floats[0], floats[1], floats[2], floats[3]};
    memcpy(to, wide, sizeof wide);
}

INLINE void add_group(Lanes *values, Lanes *deltas, const char *now, const char *before, size_t size) {
#pragma GCC unroll 3
    for (size_t v = 0; v < VECTORS; v++) {
        // With -g, GCC 8 crashes on a plain Doubles variable that is inlined both with and without AVX2.
        struct {
            Doubles value, earlier, delta;
        } x;
        load(&x.value, now + v * WIDTH * size, size);
        values->sum[v] += x.value;
        values->squares[v] += x.value * x.value;
        if (!before) continue;
        load(&x.earlier, before + v * WIDTH * size, size);
        x.delta = x.value - x.earlier;
        deltas->sum[v] += x.delta;
        deltas->squares[v] += x.delta * x.delta;
    }
}

// Part of a frame, and the same part of the frame before it unless it is the first.
typedef struct {
    const char *now, *before;
    size_t count, size;
} FramePart;

INLINE void sum_sized(FramePart block, size_t size, Lanes result[2]) {
    Lanes values = {0}, deltas = {0};
    size_t group = LANES * size, whole = block.count / LANES * group, rest = block.count * size - whole;
    if (block.before)
        for (size_t at = 0; at < whole; at += group)
            add_group(&values, &deltas, block.now + at, block.before + at, size);
    else
        for (size_t at = 0; at < whole; at += group) add_group(&values, &deltas, block.now + at, NULL, size);
    char now[LANES * sizeof(double)] = {0}, before[sizeof now] = {0};
    memcpy(now, block.now + whole, rest);
    if (block.before) memcpy(before, block.before + whole, rest);
    add_group(&values, &deltas, now, block.before ? before : NULL, size);
    result[0] = values;
    result[1] = deltas;
}

INLINE void sum_any(FramePart block, Lanes result[2]) {
    if (block.size == sizeof(double))
        sum_sized(block, sizeof(double), result);
    else if (block.size == sizeof(float))
        sum_sized(block, sizeof(float), result);
    else
        sum_sized(block, sizeof(uint16_t), result);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void sum_avx2(FramePart block, Lanes result[2]) {
    sum_any(block, result);
}
#endif

static void sum_block(FramePart block, Lanes result[2]) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        sum_avx2(block, result);
        return;
    }
#endif
    sum_any(block, result);
}

static void empty_lanes(const Lanes *lanes, int component, int components, size_t count, Sums *sums) {
    double sum = 0, squares = 0;
    for (int lane = component; lane < LANES; lane += components) {
        sum += lanes->sum[lane / WIDTH][lane % WIDTH];
        squares += lanes->squares[lane / WIDTH][lane % WIDTH];
    }
    sums->count += (double)count / components;
    sums->sum += sum;
    sums->squares += squares;
}

static void measure_field(const Output *field, size_t size, const char *values, Moments moments[MAX_DIMS]) {
    size_t frame_bytes = field->bytes / (size_t)field->frames, count = frame_bytes / size;
    for (size_t first = 0; first < count; first += BLOCK) {
        FramePart block = {values + first * size, NULL, count - first < BLOCK ? count - first : BLOCK, size};
        for (int frame = 0; frame < field->frames; frame++) {
            if (frame) block = (FramePart){block.now + frame_bytes, block.now, block.count, size};
            Lanes lanes[2];
            sum_block(block, lanes);
            for (int c = 0; c < field->components; c++) {
                empty_lanes(&lanes[0], c, field->components, block.count, &moments[c].values);
                if (frame) empty_lanes(&lanes[1], c, field->components, block.count, &moments[c].deltas);
            }
        }
    }
}

void moments_measure(const Layout *layout, const void *const fields[MAX_OUTPUTS], Moments *moments) {
    Moments of_fields[MAX_OUTPUTS][MAX_DIMS] = {0};
    size_t size = number_type_size(layout->dtype);
    for (int f = 0; f < layout->field_count; f++)
        measure_field(&layout->fields[f], size, fields[f], of_fields[f]);
    for (int c = 0; c < layout->channel_count; c++)
        moments[c] = of_fields[layout->channels[c].field][layout->channels[c].component];
}

static Sums sums_add(Sums a, Sums b) {
    return (Sums){a.count + b.count, a.sum + b.sum, a.squares + b.squares};
}

void moments_add(const Layout *layout, Moments *total, const Moments *more) {
    for (int c = 0; c < layout->channel_count; c++)
        total[c] =
            (Moments){sums_add(total[c].values, more[c].values), sums_add(total[c].deltas, more[c].deltas)};
}

bool moments_add_shard(const Layout *layout, Shard shard, const Seal *seal, Moments *total, Error *error) {
    Path path = layout_shard_path(layout, shard);
    Moments moments[MAX_CHANNELS] = {0};
    size_t bytes = (size_t)layout->channel_count * sizeof *moments;
    int64_t got = disk_read_part(path.text, moments, bytes, seal->moments_at);
    if (got < 0) return disk_fail(error, "read", path.text);
    if (got != (int64_t)bytes || libdeflate_crc32(0, moments, bytes) != seal->moments_crc)
        return error_set(error, ERROR_RUN,
                         "%.1500s is corrupt; take it away with `gen verify --repair`, and run again",
                         path.text);
    moments_add(layout, total, moments);
    return true;
}
