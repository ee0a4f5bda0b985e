// What differs between samples, as plain numbers that a device can render. Lengths are physical.
#ifndef WAVEGEN_RECIPE_H
#define WAVEGEN_RECIPE_H

#include "kernels/core/elementary.h"
#include "kernels/core/problem.h"

typedef enum {
    SHAPE_SHELL,     // adds a Gaussian of the distance to a sphere; a point has radius 0
    SHAPE_FRONT,     // adds a Gaussian of the distance to a plane
    SHAPE_LAYER,     // paints all that lies beyond a rippled plane
    SHAPE_ELLIPSOID, // paints its inside
    SHAPE_FILL,      // paints everything
    SHAPE_CORNERS,   // paints what is linear along each axis, between values at the domain's corners
    SHAPE_BUMP,      // blends toward its value, by a Gaussian of the distance to a point
    SHAPE_SERIES,    // paints a Fourier series, squeezed into a range
    SHAPE_TILES,     // paints those tiles of the domain whose number is not 0
    SHAPE_STRATA,    // paints layers that were folded and then faulted: see render/strata.h
} ShapeKind;

// How a source meets the two sides of an axis, so that neither cuts it. All zero, it ignores them.
typedef struct {
    double length; // of the axis
    int mirror[2]; // the sign of its image in the low and the high side; 0 for none
    // Toward each side it is multiplied by a smooth step that is 1 / fade_rate long. This share of the step,
    // its upper part, lies within the domain.
    double fade[2], fade_rate;
} Ends;

typedef struct {
    ShapeKind kind;
    bool moves;   // front: starts with the velocity of a wave along its normal
    double value; // amplitude, or the value painted
    double position[MAX_DIMS];
    double normal[MAX_DIMS]; // front, layer
    double width, radius;    // shell, front
    double period;           // front: the distance between its images, or 0 for none
    Ends ends[MAX_DIMS];     // shell, front
    double ripple, phase;    // layer: ripple * sin(2 pi (wave . x + phase)) shifts the plane
    double wave[MAX_DIMS];
    double axes[MAX_DIMS][MAX_DIMS]; // ellipsoid: each principal direction over its semi-axis
    // Corners, series, tiles and strata have a table in the book's numbers. The first three have `counts`
    // entries along each axis, and `wave` holds the inverses of the domain's sides.
    int64_t table;
    int counts[MAX_DIMS];
    int pixels;       // tiles: unless 0, their edges lie on those of so many pixels along each axis
    Range range;      // series; its `value` is log(high / low) on a log scale, and else 0
    bool is_obstacle; // sources may be kept out of what it paints
    bool is_clipped;  // it acts only from each `low` of the region up to its `high`
    Range region[MAX_DIMS];
} Shape;

// A scalar field: base + series + cells, then the shapes in order. Positions index the RecipeBook.
typedef struct {
    double base;
    double low, high; // a medium's range; its series is squeezed into it
    int64_t first_shape, shapes;
    int64_t series; // (2 cycles + 1)^dims coefficients of 1, cos 1, sin 1, cos 2, ... on each axis; or -1
    Ends series_ends[MAX_DIMS]; // the fades of an initial field's series
    // A value for each cell of the configured grid; or -1. With Problem.is_motion_given,
    // as many for each component of the velocity follow those of the initial field.
    int64_t cells;
    // A start that a planner makes up is smoothed to suit its obstacles and jumps, by so much of a drawn
    // one's smoothing.
    double smoothing;
    bool is_given; // the caller holds the cells, which stay as they are
    // Unless this is 0, the map is only a function of that material: see map_following. Both vary by cell.
    MapNumber follows;
    MapNumber law_of; // the same material, even where it does not vary by cell
    double modulus, factor, power, zero_up_to;
} Map;

// The value of a material that follows another: sqrt(modulus / x) if it has a modulus, else factor x^power
// where x is over `zero_up_to`.
INLINE double map_following(const Map *map, double x) {
    if (x <= map->zero_up_to) return 0;
    return map->modulus > 0 ? sqrt(map->modulus / x) : map->factor * power_of(x, map->power);
}

// A function of time. Only the host evaluates it.
typedef struct Wavelet {
    double (*value)(const struct Wavelet *wavelet, double time); // for a time from `start` to `end`
    double start, end;                                           // it is zero before and after
    double frequency, delay;
    const double *samples;
    int64_t sample_count;
    double run_end; // its sample's SCALAR_END, which sets the frames' times
} Wavelet;

static inline double wavelet_at(const Wavelet *wavelet, double time) {
    return time < wavelet->start || time > wavelet->end ? 0 : wavelet->value(wavelet, time);
}

typedef struct {
    double along[MAX_DIMS];
} Position;

// The same wavelet, so much later.
static inline Wavelet wavelet_delayed(Wavelet wavelet, double time) {
    wavelet.start += time, wavelet.end += time, wavelet.delay += time;
    return wavelet;
}

// A source of amplitude * wavelet(t), at one point or spread evenly over an element.
typedef struct {
    Position position;
    double amplitude;
    Wavelet wavelet;
    Element element;
    double force[MAX_DIMS]; // in a solid; without one it is an explosion
} Emitter;

static inline bool emitter_has_force(const Emitter *emitter) {
    return emitter->force[0] != 0 || emitter->force[1] != 0 || emitter->force[2] != 0;
}

typedef struct {
    Map maps[MAX_MAPS];
    double scalars[MAX_SCALARS][MAX_DIMS]; // the equation's; one that is not a vector uses only [0]
    double direction[MAX_DIMS]; // where the main field is a vector, it starts as the initial field times this
    int64_t first_emitter, emitters;       // with shots, equally many for each in turn
    int64_t first_receiver, receiver_sets; // one set for all shots, or one for each
    // The first receiver's Element.axes, and the turns about z from each receiver to the next.
    double receiver_axes[2][MAX_DIMS], receiver_turn;
} Recipe;

// The recipes of one batch. Start from a zeroed book.
typedef struct {
    Recipe *recipes;
    Shape *shapes;
    double *numbers;
    Emitter *emitters;
    Position *receivers;
    int64_t recipe_count, shape_count, number_count, emitter_count, receiver_count;
    int64_t recipe_capacity, shape_capacity, number_capacity, emitter_capacity, receiver_capacity;
} RecipeBook;

void recipe_book_clear(RecipeBook *book);
void recipe_book_free(RecipeBook *book);
// Adds the other book's recipes at its end. False if memory runs out.
bool recipe_book_append(RecipeBook *book, const RecipeBook *other);

// Starts a recipe: a zero field in a unit medium. The calls below add to this latest one, a map's shapes
// all in a row. Each returns NULL when out of memory, and a pointer lasts until the next call.
Recipe *recipe_begin(RecipeBook *book);
Recipe *recipe_latest(RecipeBook *book);
Shape *recipe_add_shape(RecipeBook *book, MapNumber map, ShapeKind kind);
// Gives the latest shape a table of zeros.
double *recipe_add_table(RecipeBook *book, int64_t count);
// These two are zero on first use, and the same numbers after that, so that sources can add up.
double *recipe_series(RecipeBook *book, const Problem *problem, MapNumber map);
double *recipe_cells(RecipeBook *book, const Problem *problem, MapNumber map);
int64_t recipe_series_length(const Problem *problem, MapNumber map);
Emitter *recipe_add_emitter(RecipeBook *book);
Position *recipe_add_receivers(RecipeBook *book, const Problem *problem); // one set
// Removes all that was added since `earlier` was copied from the book.
void recipe_book_rewind(RecipeBook *book, const RecipeBook *earlier);

const Position *recipe_receivers(const RecipeBook *book, const Problem *problem, const Recipe *recipe,
                                 int shot);

// Gives the materials that follow this one the range, and the base value, that its range implies.
void recipe_settle_followers(Recipe *recipe, MapNumber leader);

Bounds recipe_bounds(const Recipe *recipe);

#endif
