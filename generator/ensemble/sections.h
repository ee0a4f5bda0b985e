// The config's sections. They are read in the order of ensemble_keys, so each may look at those before it.
#ifndef WAVEGEN_SECTIONS_H
#define WAVEGEN_SECTIONS_H

#include "generator/ensemble/ensemble.h"
#include "generator/ensemble/equation_type.h"

// What the keys fill: an ensemble, and the settings that only lead to its values.
typedef struct {
    Ensemble ensemble;
    struct ConfigStorage storage;
    const char *schema;
    double end, dt, trace_dt; // each is 0 if the config lacks it
    double longest_dt;        // before it shrinks to land on the stored times
} Settings;

#define SETTING(member) offsetof(Settings, member)
#define IN_ENSEMBLE(member) SETTING(ensemble.member)
#define IN_PROBLEM(member) IN_ENSEMBLE(problem.member)

#define MAX_STEPS 1e12
#define MAX_CELLS 4294967296.0
enum { MAX_AXIS_CELLS = 1 << 24 };

extern const Key ensemble_keys[], grid_keys[], solver_keys[], time_keys[], output_keys[];
extern const KeyType key_equation, key_boundary, key_medium, key_family_medium, key_families;
extern const Key material_definition; // for the schema
void derive_boundary(const Reader *reader, const void *object, Text *fallback);

// ---- Objects with a `type`: section_parts.c

enum { MAX_BINDINGS = 4 };
extern const Key type_keys[];
// Finds the node's type among these. It is NULL for `also`, a name that has no PartType.
bool read_type(Reader *reader, cJSON *node, const PartType *const *types, const char *also,
               const PartType **type);
// Reads a part whose type is one of `types`. `bindings` has room for one more table: the type's own keys.
bool read_part(Reader *reader, cJSON *node, const PartType *const *types, Part *part, Binding *bindings,
               int count);
// Appends a schema for each type, as items of a list. `tables` has room for one more, as `bindings` has.
void describe_types(const PartType *const *types, const Key **tables, int count, Text *schema);
// For a config without `families`: one that has no sources, and serves all splits.
bool add_only_family(Reader *reader, const char *name);

// ---- The keys that equations declare: section_equation.c

extern const KeyType key_obstacles;

enum { MOST_KEYS = MAX_EQUATIONS * (MAX_MAPS + MAX_SCALARS) };
extern const KeyType key_material; // Part: a number, a distribution of one value a sample, or a typed medium
// Lists the keys of one equation, or of all if `only` is NULL. The keys of materials fill an array of Parts,
// and those of scalars an array of vectors.
void list_equation_keys(const EquationDescription *only, bool of_materials, Key keys[MOST_KEYS]);
// Another equation's key gets a better message than an unknown one.
bool refuse_other_equations_keys(Reader *reader, const cJSON *node, bool of_materials);
const char *unless_density(Reader *reader, const cJSON *parent);

// ---- The solver and the times: section_stepping.c

bool check_solver(Reader *reader, cJSON *node, void *object);
bool check_time(Reader *reader, cJSON *node, void *object);
// Whether frames can lie only at steps. A drawn end is then moved to the nearest at which they all do.
bool ends_on_steps(const Problem *problem);
double nearest_end(const Problem *problem, double end);

// ---- Frequencies: section_spectra.c

extern const KeyType key_frequencies, key_spectrum;
// For Key.excluded: of `time`, and of their own two keys.
const char *unless_times(Reader *reader, const cJSON *parent);
const char *unless_acoustic_shots(Reader *reader, const cJSON *parent);
const char *unless_frequencies(Reader *reader, const cJSON *parent);
// If the config has frequencies, reads them, and gives the shots their wavelet.
bool supply_pulse(Reader *reader, Signature *signature);
bool drop_times(Reader *reader, cJSON *node, void *object);

static inline int64_t greatest_divisor(int64_t a, int64_t b) {
    return b ? greatest_divisor(b, a % b) : a < 0 ? -a : a;
}

#endif
