// A kind of source or medium: its keys, and how it adds itself to a recipe. Each lives in one file, and has
// one line in types.c.
#ifndef WAVEGEN_PART_H
#define WAVEGEN_PART_H

#include "generator/base/json_writer.h"
#include "generator/ensemble/ensemble.h"
#include "generator/ensemble/equation_type.h"
#include "generator/ensemble/random.h"
#include "kernels/core/recipe.h"

// Random.part of what is not a source. Every draw depends on these numbers, so they must never change.
#define PART_OF_GEOMETRY UINT32_MAX
#define PART_OF_SAMPLE (UINT32_MAX - 3)
#define PART_OF_RECEIVERS (UINT32_MAX - 16)
#define PART_OF_MAP(map) (UINT32_MAX - (uint32_t)(map) - ((map) >= 3))
// Random.seed of the first family's pilots. No config has a seed so large.
#define PILOT_SEED (UINT64_C(1) << 63)

// What a sample's recipe does not say about how it differs from others.
typedef struct {
    bool is_unique;        // one of its numbers is from a continuum: see Random.is_unique
    bool is_reserved;      // it has a file's entry, or a maze, that no other split takes
    double shared_entries; // a weighted sum of the hashes of the entries that splits share
} Uniqueness;

// One source, or one medium, being drawn.
typedef struct {
    const Problem *problem;
    Random random;
    MapNumber map;
    RecipeBook *book;
    JsonWriter *record; // gets the drawn values, for /parameters; may be NULL
    Error *error;
    const Range *region; // along each axis, what a medium fills; NULL for the whole domain
    Obstacles obstacles; // whether a source must keep out of them
    unsigned given;      // bit m for each MapNumber m that the caller holds, and that is not drawn
    bool is_trial;       // nothing will be rendered, so files are not read and series are not filled
    Uniqueness *uniqueness;
    int family;
    uint32_t placing; // how often its obstacles and survey were drawn again, as a source lay in a solid
} Draw;

struct PartType {
    const char *name, *help;
    const Key *keys;
    size_t size; // of the settings that the keys fill
    bool (*draw)(Draw *draw, const Part *part);
    bool (*check)(Reader *reader, cJSON *node, Part *part); // optional
    bool can_avoid_obstacles; // a source that is only shapes or a series, and is placed by draw_position
    bool is_smooth;           // a medium that has no jumps of its own
    bool has_obstacles;       // a medium whose shapes sources can avoid
    bool only_combines;       // a medium whose values all come from the media within it
};

extern const PartType *const source_types[], *const medium_types[],
                                                 *const wavelet_types[]; // each ends in NULL

// Draws a key's value and records it.
double draw_value(Draw *draw, const char *key, const Distribution *distribution);
// Likewise for a vector, unless it is absent. One that comes out as zero is drawn again.
void draw_direction(Draw *draw, const char *key, const Distribution vector[MAX_DIMS],
                    double values[MAX_DIMS]);
// A family's first pilot has the shortest waves that the config allows, however rare they are.
static inline bool draw_is_hardest(const Draw *draw) {
    return draw->random.seed >= PILOT_SEED && draw->random.index == 0;
}
void draw_record(Draw *draw, const char *key, double value);
void draw_record_list(Draw *draw, const char *key, const double *values, int count);
// Draws a part inside an object of its own, which `key` names unless it is NULL.
bool draw_typed(Draw *draw, const char *key, const Part *part);
// Notes that the sample takes an entry of a file, times `scale`. `shared` is the entry's hash if several
// splits take it, and else 0. Returns false in a trial, for which the file must not be read.
bool draw_file_entry(Draw *draw, uint64_t shared, double scale);
// NULL with the error set when memory runs out.
Shape *draw_shape(Draw *draw, ShapeKind kind);

// Draws and records a source's position, outside solids if it can, and outside all inclusions
// and maze walls if its family avoids them.
bool draw_position(Draw *draw, const Distribution distributions[MAX_DIMS], double position[MAX_DIMS]);

// For a medium: a value in its own range; and the randomness of its geometry, which all materials
// share, so that two media of one type and equal keys have the same interfaces.
double draw_in_range(const Draw *draw, const Part *part, uint32_t item);
Random draw_geometry(const Draw *draw, uint32_t item);

double domain_diagonal(const Problem *problem);

// For keys that only solids have; and for one that is a vector, which must not be zero.
const char *unless_elastic(Reader *reader, const cJSON *parent);
bool check_direction(Reader *reader, cJSON *node, void *object);

// Refuses an initial field with waves as short as this, if the receivers' rows would alias them.
bool check_start_band(Reader *reader, const cJSON *node, double wavelength);

// clang-format off
#define AMPLITUDE_KEY(offset, help) {"amplitude", &key_distribution, offset, "1", help, -1e300, 1e300}
// clang-format on

#endif
