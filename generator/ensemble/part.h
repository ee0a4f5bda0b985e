// A part is a source, a medium or a wavelet. Its type has its keys, and says how it adds itself to a recipe.
// types.c lists the types.
//
// A function that takes a Draw returns only if it succeeds. A fault sets the error, and jumps to `escape`.
#ifndef WAVEGEN_PART_H
#define WAVEGEN_PART_H

#include "generator/config/reader.h"
#include "generator/ensemble/ensemble.h"
#include "generator/ensemble/random.h"

// Random.part selects a stream of random numbers. A source's is its place in its family, and these are the
// others. Every draw depends on them, so they must never change.
#define PART_OF_GEOMETRY UINT32_MAX
#define PART_OF_SAMPLE (UINT32_MAX - 3)
#define PART_OF_RECEIVERS (UINT32_MAX - 16)
#define PART_OF_MAP(map) (UINT32_MAX - (uint32_t)(map) - ((map) >= 3))
// Random.seed of the first family's pilots. No config has a seed so large.
#define PILOT_SEED (UINT64_C(1) << 63)

// Whether a sample could recur in another split: see splits.h.
typedef struct {
    bool is_unique;        // one of its numbers is from a continuum: see Random.is_unique
    bool is_reserved;      // it has a file's entry, or a maze, that no other split takes
    double shared_entries; // a weighted sum of the hashes of the entries that splits share
    uint64_t content;      // after a trial that is not unique, its content_hash
} Uniqueness;

// One part of a sample, being drawn.
typedef struct {
    const Ensemble *ensemble;
    const Problem *problem;
    RecipeBook *book;
    Error *error;
    jmp_buf *escape;
    Uniqueness *uniqueness;
    Text *record;   // gets the drawn values as JSON, for /parameters; may be NULL
    unsigned given; // bit m for each MapNumber m that the caller holds, and that is not drawn
    bool is_trial;  // nothing will be rendered, so files are not read and series are not filled
    Random random;
    int family;
    uint32_t placing; // how often its obstacles and survey were drawn again because a source lay in a solid
    MapNumber map;
    Wavelet *wavelet;    // what a wavelet's `draw` fills in
    const Range *region; // along each axis, what a medium fills; NULL for the whole domain
} Draw;

struct PartType {
    const char *name, *help;
    const Key *keys;
    size_t size; // of the settings that the keys fill; 0 if they fill the Part itself
    void (*draw)(Draw *draw, const Part *part);
    void (*check)(Reader *reader, cJSON *node, Part *part); // optional
    bool can_avoid_obstacles;     // a source that is only shapes or a series, and is placed by draw_position
    bool is_smooth;               // a medium that has no jumps of its own
    bool has_obstacles;           // a medium whose shapes sources can avoid
    bool only_combines;           // a medium whose values all come from the media within it
    bool fills_cells;             // a medium that is an array on the grid
    const char *why_no_scale;     // for a medium that draws no values in its range
    const char *why_no_direction; // for a source that does not displace a solid
};

// Each list ends in NULL.
extern const PartType *const source_types[], *const wavelet_types[];
extern const PartType *const medium_types[], *const obstacle_types[];
extern const PartType mixture_source, given_medium, file_medium, halves_medium;

// ---- Reading

// The limits of a material, and of a scalar's size.
#define MEDIUM_MIN 1e-15
#define MEDIUM_MAX 1e15
// clang-format off
#define AMPLITUDE_KEY(Struct, help) {KEY(Struct, amplitude), "1", help, -1e300, 1e300}
// clang-format on

const PartType *read_type(Reader *reader, cJSON *node, const PartType *const *types);
// Reads a part of one of these types. Before its own keys it has the `shared` ones,
// which fill the Part.
void read_part(Reader *reader, cJSON *node, const PartType *const *types, Part *part, const Key *shared);
// Appends a schema for each type, as items of a list. describe_types takes the key type's `types` and `keys`.
void describe_type(const PartType *type, const Key *shared, Text *schema);
void describe_types(const Key *key, Text *schema);

void derive_along_x(const Reader *reader, Text *fallback); // the unit vector
// For Key.excluded.
const char *unless_waves(Reader *reader);
const char *unless_elastic(Reader *reader);
extern const KeyType key_direction; // a key_vector that is not always zero

// ---- Drawing

#define draw_fail(draw, ...) (error_write((draw)->error, __VA_ARGS__), longjmp(*(draw)->escape, 1))
// Returns the memory, or fails if it is NULL.
void *draw_checked(const Draw *draw, void *memory);

// Appends to the record, after a comma where JSON needs one. The format has ' for ", %g for a number, %s for
// a string and %p for a vector of the grid.
void draw_record(const Draw *draw, const char *format, ...) PRINTF_LIKE(2, 3);
void draw_record_list(const Draw *draw, const char *key, const double *values, int count);
double draw_value(const Draw *draw, const char *key, const Distribution *distribution);
// Likewise for a vector, unless it is absent. One that comes out as zero is drawn again.
void draw_direction(const Draw *draw, const char *key, const Distribution vector[MAX_DIMS],
                    double values[MAX_DIMS]);
// Draws and records a source's position: outside solids if it can, and outside all inclusions and maze walls
// if its family avoids them.
void draw_position(const Draw *draw, const Distribution vector[MAX_DIMS], double position[MAX_DIMS]);
// Draws a part inside an object of its own, which `key` names unless it is NULL.
void draw_typed(Draw *draw, const char *key, const Part *part);
Shape *draw_shape(const Draw *draw, ShapeKind kind);

// A family's first pilot has the shortest waves that the config allows, however rare they are.
static inline bool draw_is_hardest(const Draw *draw) {
    return draw->random.seed >= PILOT_SEED && draw->random.index == 0;
}

// ---- Geometry

static inline double vector_dot(const double a[MAX_DIMS], const double b[MAX_DIMS]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline int64_t greatest_divisor(int64_t a, int64_t b) {
    return b ? greatest_divisor(b, a % b) : a < 0 ? -a : a;
}

double domain_diagonal(const Problem *problem);
double shortest_side(const Problem *problem);

#endif
