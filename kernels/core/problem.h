// What all samples of a dataset share: equation, grid, time stepping and stored form.
#ifndef WAVEGEN_PROBLEM_H
#define WAVEGEN_PROBLEM_H

#include "kernels/core/plan.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The most that an equation can declare. Its components are those of all its fields together.
enum { MAX_FIELDS = 5, MAX_COMPONENTS = 9, MAX_MAPS = 6, MAX_SCALARS = 4 };
// The last scalar is no equation's: it is the time at which a sample ends, if that is drawn.
enum { SCALAR_END = MAX_SCALARS - 1 };
enum { MAX_FREQUENCIES = 128 };

typedef struct Equation Equation;

typedef enum { SIDE_PERIODIC, SIDE_WALL, SIDE_FREE, SIDE_OPEN, SIDE_FIXED } Side;
typedef enum {
    SCHEME_AUTO,
    SCHEME_VERLET,
    SCHEME_LEAPFROG,
    SCHEME_EXACT,
    SCHEME_CHEBYSHEV,
    SCHEME_EULER
} Scheme;
typedef enum { ENGINE_AUTO, ENGINE_STENCIL, ENGINE_REFERENCE, ENGINE_SPECTRAL } Engine;
// What a stored sharp medium holds: its values at the cells' points, or its means over the cells.
typedef enum { SAMPLING_POINT, SAMPLING_AVERAGE } Sampling;

// What receivers record. The first is the main field of any equation, and the others are a solid's.
typedef enum { RECORD_FIELD, RECORD_VELOCITY, RECORD_PRESSURE } Record;

// The config's words for these enums, each list ending in NULL.
extern const char *const side_names[], *const scheme_names[], *const sampling_names[];
extern const char *const engine_names[], *const number_type_names[], *const record_names[];

// A map is a scalar function of space that a recipe describes: the initial field, or one of the equation's
// materials, such as the density.
typedef int MapNumber;
enum { MAP_INITIAL, FIRST_MATERIAL };
// An equation with waves has the first two of these materials, and one with obstacles has the third too.
enum { MAP_SPEED = FIRST_MATERIAL, MAP_DENSITY, MAP_SOLID };
typedef enum { SAME_EVERYWHERE, VARIES_BY_SAMPLE, VARIES_BY_CELL } Variation;

typedef struct {
    double low, high;
} Range;

// The face of an emitter or a receiver: see probes/element.h. All zero, it is a point.
typedef struct {
    double size[2]; // its width, and in 3D its height; a disc has its diameter for both
    bool is_disc;
    double axes[2][MAX_DIMS]; // unit vectors along those
} Element;

// What the materials and scalars of one sample, or of all samples, lie within.
typedef struct {
    Range maps[MAX_MAPS];
    Range scalars[MAX_SCALARS][MAX_DIMS];
    bool has_one_modulus; // density times speed squared is the same throughout a sample
} Bounds;

typedef struct {
    const Equation *equation;
    int dims;
    int shape[MAX_DIMS];     // x, y, z; the last one in use is contiguous
    Side sides[MAX_DIMS][2]; // low, high
    double spacing[MAX_DIMS];
    double dt; // the stored times are multiples of it; only a named scheme steps by it
    int64_t steps;
    int frames; // the initial one included; problem_intervals divides steps

    // What the config asks of the solver. With SCHEME_AUTO, the last three are the least that a plan may
    // have.
    double tolerance; // the most that the mean label error may be
    Scheme scheme;
    Engine engine;
    int order, refine;
    NumberType precision; // FLOAT32 or FLOAT64

    Sampling sampling;
    Variation variation[MAX_MAPS]; // of each material
    Bounds bounds;
    int cycles[MAX_MAPS];     // the most cycles in each map's Fourier series; 0 for no series
    bool is_smooth[MAX_MAPS]; // it has no jump in any sample; only then may a material have a series
    Side obstacles;           // how solid cells meet the fluid: SIDE_WALL, SIDE_FREE, or 0 if there are none
    double solid_density;     // unless 0, it is stored in solid cells; the solver never sees it
    // With attenuation, the speed is the phase speed at this frequency, and the attenuation rises as this
    // power.
    double reference_frequency, attenuation_power;
    bool is_start_generated; // it is drawn, not read or given, and so is zero on a fixed side
    bool starts_moving;      // some source has an initial velocity
    bool is_motion_given;    // instead, each recipe has one cell by cell: see Map.cells

    bool has_emitters;
    double emitted_band; // the highest frequency of the wavelet that has the lowest such; or 0
    int shots;           // unless 0, a sample is solved once for each of so many emitters, and has no frames
    int receivers;       // they record the main field, at the start and then after `every` steps
    int64_t every;
    Record record;
    Element receiver_element;                      // each recipe has its own axes
    double receiver_frequency, receiver_bandwidth; // of their band-pass, or 0: see probes/traces.c
    // With frequencies, shots give the complex field at each in place of traces: see probes/spectra.h.
    int frequency_count;
    double frequencies[MAX_FREQUENCIES]; // rising, in cycles a unit of time
    bool is_spectrum_at_receivers;       // and not on the grid too

    int stored_shape[MAX_DIMS];
    bool stores[MAX_FIELDS]; // which further fields; the main one, 0, is always stored
    NumberType dtype;
    int mantissa_bits;

    Plan plan;
} Problem;

int64_t problem_cells(const Problem *problem);
int64_t problem_stored_cells(const Problem *problem);
double problem_length(const Problem *problem, int axis);
double problem_longest_side(const Problem *problem);
double problem_narrowest_cell(const Problem *problem);
double problem_widest_cell(const Problem *problem);
// The side of the square cells on which differences have the same stability limit.
double problem_stable_cell(const Problem *problem);
// How many spacings describe the grid: one if all axes have the same.
int problem_spacings(const Problem *problem);
bool problem_is_periodic(const Problem *problem, int axis);
bool problem_has_side(const Problem *problem, Side side);
// The most that a material's highest value can be over its lowest, within one sample.
double problem_contrast(const Problem *problem, const Bounds *bounds, MapNumber map);
double problem_stored_coordinate(const Problem *problem, int axis, int index);
// The number of intervals between frames. With only the start stored, the whole run counts as one.
int problem_intervals(const Problem *problem);
// Whether the field is stored at a time after the start.
bool problem_has_later_frames(const Problem *problem);
double problem_frame_time(const Problem *problem, int frame);
// A run is one simulation: a sample, or one of its shots.
int problem_runs(const Problem *problem);
int problem_trace_rows(const Problem *problem);
double problem_trace_time(const Problem *problem, int row);

// If the end is drawn, this and the frames' times are those of the latest.
// With frequencies it is only an estimate, since each run finds its own.
double problem_end(const Problem *problem);
bool problem_draws_end(const Problem *problem);
// What the frames' times are multiplied by in a sample whose SCALAR_END is `end`; 1 unless that is drawn.
double problem_time_share(const Problem *problem, double end);
// Whether the config names a scheme that takes steps.
bool problem_takes_named_steps(const Problem *problem);
// What solves it, as ENGINE_AUTO leaves that to the plan.
Engine problem_engine(const Problem *problem);
// The plan's steps up to the end; 0 for METHOD_MODES.
int64_t problem_steps_taken(const Problem *problem);

// False for an optional one that the config leaves out. Its map is then 0.
bool problem_has_material(const Problem *problem, MapNumber map);
// The material that makes waves attenuate, or 0.
MapNumber problem_loss_map(const Problem *problem);
// A typical value: the geometric mean, unless the range begins at 0.
double range_middle(Range range);
// Whether a material can jump within a sample.
bool problem_is_sharp(const Problem *problem, MapNumber map);
bool problem_has_interfaces(const Problem *problem);

// The same physics in one run, storing just the main field's first and last frame as the solver holds them.
Problem problem_main_field_only(const Problem *problem);

size_t number_type_size(NumberType type);
int number_type_mantissa_bits(NumberType type);

#endif
