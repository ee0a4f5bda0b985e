// A config once read: validated, with every default filled in. After that, only its plan is added.
#ifndef WAVEGEN_ENSEMBLE_H
#define WAVEGEN_ENSEMBLE_H

#include "generator/base/text.h"
#include "generator/config/distribution.h"
#include "generator/config/source.h"
#include "generator/ensemble/plan_json.h"
#include "kernels/core/recipe.h"
#include "kernels/equations/description.h"

typedef enum { SPLIT_TRAIN, SPLIT_VALID, SPLIT_TEST, SPLIT_COUNT } Split;
typedef enum { COMPRESSION_NONE, COMPRESSION_GZIP } Compression;
extern const char *const split_names[]; // ends in NULL
enum { ALL_SPLITS = (1 << SPLIT_COUNT) - 1 };

// A set of splits has bit s for each Split s in it.
static inline bool has_split(unsigned splits, Split split) {
    return splits >> split & 1;
}

enum { MAX_REFINE = 64, MAX_NAME_LENGTH = 100 };
#define MAX_SAMPLES 1e12

typedef char Fingerprint[17]; // 16 hex digits

typedef struct PartType PartType;

typedef enum { SCALE_LINEAR, SCALE_LOG } ValueScale;
typedef enum { OBSTACLES_IGNORE, OBSTACLES_AVOID } Obstacles;

// A source, a medium or a wavelet, with its settings: see part.h.
typedef struct Part {
    const PartType *type; // NULL for a medium that is one value a sample
    void *settings;       // the type's own struct
    MapNumber map;        // the material that a medium fills; MAP_INITIAL for a source
    Variation variation;  // whether a medium or an emitter differs by sample or by cell
    Distribution count;   // how many such sources a sample has
    int emitters;         // how many each of those sources is made of
    double highest;       // the highest frequency that matters in a wavelet
    double duration;      // the time by which a wavelet has died away
    // The rest is a medium's.
    struct Part *outer; // the medium that it lies within, or NULL
    Distribution value; // drawn once a sample, if the medium has no type
    Range range;        // of its values, including those of the media within it
    Range own_range;    // of the values that it draws itself, which its key "range" gives
    ValueScale scale;
    bool is_sharp, has_obstacles;
    bool is_mask;      // of solids
    MapNumber follows; // if not 0, it is a function of that material, as in a recipe's Map
    double modulus, factor, power, zero_up_to;
    double slowing; // if not 0, averaging over a cell can lower the speed by this factor
} Part;

typedef struct {
    const char *name;
    const char *type; // that of its source
    double weight;
    unsigned splits; // bit s for Split s
    Part *parts;
    int part_count;
    Obstacles obstacles;
    Distribution direction[MAX_DIMS]; // as in a Recipe
    bool varies;                      // two of its samples can differ in more than the entries of files
    bool repeats;                     // two of its samples can be equal
} Family;

typedef enum { POSITIONS_LIST, POSITIONS_LINE, POSITIONS_CIRCLE } PositionsKind;

// The size of an element, which is 0 for a point, and which way it faces, if the config says.
typedef struct {
    double size[2];
    bool is_disc;
    Distribution normal[MAX_DIMS];
} Face;

// Where emitters or receivers lie.
typedef struct {
    PositionsKind kind;
    int count;
    int sets; // lists of `count` positions: 1, or one for each shot
    Distribution (*list)[MAX_DIMS];
    Distribution from[MAX_DIMS], to[MAX_DIMS], centre[MAX_DIMS], radius;
    Position *spokes;  // of a circle: the unit vector from its centre toward each
    bool are_drawn;    // they differ between samples
    bool are_relative; // receivers, whose positions are offsets from the shot
    bool follow_shots; // receivers, of which each shot has its own
    Face face;
} Positions;

// Emitters that all send out one wavelet: the shots, or a source of type "emitter" or "array".
typedef struct {
    Positions positions;
    Part wavelet;
    Distribution amplitude;
    Distribution force[MAX_DIMS]; // absent for an explosion, and outside solids
    // In a phased array they fire together, once for each angle or focus: see survey/phased_array.c.
    int firings; // 0 unless they are a phased array
    LIST(Distribution) angles;
    Positions foci;
    double speed;
    bool is_apodised;
} Emitters;

typedef struct Ensemble {
    const char *name;
    int64_t seed;
    int64_t samples[SPLIT_COUNT];
    Problem problem;
    double courant; // as configured; time.end may make dt smaller than it allows
    double courant_limit;
    double longest_dt; // the step before it shrinks to land on the stored times
    double trace_dt;   // receivers.dt, or 0
    const EquationDescription *equation_type;
    Distribution scalars[MAX_SCALARS][MAX_DIMS]; // the equation's numbers, by axis
    Part materials[MAX_MAPS];                    // by MapNumber
    Part **family_materials; // for each family, its own materials or NULL; itself NULL if no family has any
    Family *families;
    int family_count;
    Emitters shots; // if there are any, they are the one source of every family
    Part shot_source;
    Positions receivers;
    int source_rows; // the most emitters of one sample; 0 if all samples have the same ones, or none
    // How samples that can recur are kept to one split: see splits.h.
    bool keeps_splits_apart;
    bool takes_arrays;     // a Solver's: it draws what a dataset would, but never refuses a split
    unsigned divide_among; // bit s for Split s; 0 unless a family has few possible samples
    struct ListedSample *listed_samples; // NULL unless that is set

    const char *directory;
    int64_t samples_per_shard;
    Compression compression;

    bool reads_files;
    const char *config_json;       // for config.json: itself a valid config, with input paths made absolute
    const char *shard_config_json; // less samples, the card's texts and output.directory; paths as typed
    Fingerprint config_hash;       // covers the numerics' revision and all keys that change data
    Fingerprint fingerprint;       // a hash of config_hash and problem.plan
    bool has_plan;                 // false until ensemble_adopt_plan
    LabelError label_error;        // as measured for the plan

    ConfigStorage storage;
} Ensemble;

Ensemble *ensemble_load(const ConfigSource *source, Error *error);
void ensemble_free(Ensemble *ensemble);

// Sets problem.plan, label_error and the fingerprint.
bool ensemble_adopt_plan(Ensemble *ensemble, const Plan *plan, const LabelError *label_error, Error *error);
bool fingerprint_make(const Fingerprint config_hash, const Plan *plan, Fingerprint fingerprint, Error *error);

// A family's materials, by MapNumber. They are the top-level ones if it has none of its own, or if `family`
// is -1.
const Part *ensemble_materials(const Ensemble *ensemble, int family);
int64_t samples_total(const int64_t samples[SPLIT_COUNT]);
Split first_split(const int64_t samples[SPLIT_COUNT]); // the first that has samples

bool sides_are_alike(const Problem *problem);

// Where the config hashes differ, appends the first key that does: "seed is 2 here but 1 there".
void ensemble_difference(const Ensemble *here, const Ensemble *there, Text *text);

// Appends the config as it was typed, less its comments, with absolute input paths. Its solver is left to a
// plan for this tolerance, and its stored times stay.
void ensemble_print_tuned(const Ensemble *ensemble, double tolerance, Text *text);

void ensemble_schema(Text *text);

#endif
