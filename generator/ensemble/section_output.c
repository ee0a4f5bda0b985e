// What is stored, and where.
#include "generator/ensemble/sections.h"
#include "kernels/output/faults.h"

#include <math.h>
#include <string.h>

#define SHARD_BYTES (512.0 * 1024 * 1024)

enum { MOST_FIELD_NAMES = 31 }; // key_word_set has a bit for each

static void derive_directory(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_printf(fallback, "\"out/%s\"", reader->ensemble->name);
}

// The key, with the fields of all equations as its words. Main fields come first.
static Key with_field_names(const Key *key, const char *names[MOST_FIELD_NAMES + 1]) {
    int count = 0;
    for (int f = 0; f < MAX_FIELDS; f++)
        for (const EquationDescription *const *type = equation_types; *type; type++) {
            const char *name = (*type)->equation->fields[f].name;
            for (int n = 0; name && n < count; n++)
                if (strcmp(names[n], name) == 0) name = NULL;
            if (name && count < MOST_FIELD_NAMES) names[count++] = name;
        }
    names[count] = NULL;
    Key named = *key;
    named.words = names;
    return named;
}

static bool read_fields(Reader *reader, const Key *key, cJSON *node, void *field) {
    const char *names[MOST_FIELD_NAMES + 1];
    Key named = with_field_names(key, names);
    unsigned chosen = 0;
    if (!key_word_set.read(reader, &named, node, &chosen)) return false;
    const Equation *equation = reader->ensemble->problem.equation;
    bool *stores = field;
    for (const cJSON *item = node->child; item; item = item->next) {
        int f = 0;
        while (f < equation_fields(equation) && strcmp(equation->fields[f].name, item->valuestring) != 0) f++;
        if (f == equation_fields(equation))
            return reader_fail(reader, node, "the %s equation has no field \"%s\"; use \"%s\"",
                               equation->name, item->valuestring, equation->fields[0].name);
        if (f && reader->problem->shots) return reader_refuse(reader, node, "shots store no further fields");
        stores[f] = true;
    }
    return stores[0] ||
           reader_fail(reader, node, "\"%s\" is always stored; list it too", equation->fields[0].name);
}

static void describe_fields(const Key *key, Text *schema) {
    const char *names[MOST_FIELD_NAMES + 1];
    Key named = with_field_names(key, names);
    describe_value(key_word_set.schema, &named, schema);
}

static const KeyType key_fields = {read_fields, "<rest>", describe_fields};

static void derive_fields(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_printf(fallback, "[\"%s\"]", reader->problem->equation->fields[0].name);
}

// The main field alone does not tell which way a moving start goes, so its velocity is stored too.
static bool add_velocity(Reader *reader, cJSON *node, void *object) {
    Problem *problem = &((Settings *)object)->ensemble.problem;
    if (!problem->starts_moving || problem_stores_velocity(problem)) return true;
    problem->stores[1] = true;
    return cJSON_AddItemToArray(node, cJSON_CreateString(problem->equation->fields[1].name)) ||
           error_no_memory(reader->error);
}

static void derive_shape(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const int *shape = reader->ensemble->problem.shape;
    text_add_numbers(fallback, (const double[]){shape[0], shape[1], shape[2]},
                     reader->ensemble->problem.dims);
}

static bool check_shape(Reader *reader, cJSON *node, void *object) {
    const Problem *problem = &((Settings *)object)->ensemble.problem;
    if (cJSON_GetArraySize(node) != problem->dims)
        return reader_fail(reader, node, "the grid has %d axes; give as many sizes", problem->dims);
    for (int a = 0; a < problem->dims; a++)
        if (problem->stored_shape[a] > problem->shape[a])
            return reader_fail(reader, node,
                               "%d is more than the grid's %d cells along %c; lower it, or raise grid.shape",
                               problem->stored_shape[a], problem->shape[a], "xyz"[a]);
    return true;
}

// A drawn scalar is a channel of the input, so its type must tell its values apart.
static bool check_dtype(Reader *reader, cJSON *node, void *object) {
    const Problem *problem = &((Settings *)object)->ensemble.problem;
    Output outputs[MAX_OUTPUTS];
    for (int o = 0, count = output_list(problem, outputs); o < count; o++) {
        if (outputs[o].source != FROM_SCALAR) continue;
        Range range = problem->bounds.scalars[outputs[o].index / MAX_DIMS][outputs[o].index % MAX_DIMS];
        if (fmax(-range.low, range.high) < fault_least_value(problem))
            return reader_fail(reader, node,
                               "the drawn %s is too small for %s; use a wider type, or other units",
                               outputs[o].name, number_type_names[fault_narrowest_type(problem)]);
    }
    return true;
}

static void derive_mantissa_bits(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    text_add_number(fallback, number_type_mantissa_bits(reader->ensemble->problem.dtype));
}

static bool check_mantissa_bits(Reader *reader, cJSON *node, void *object) {
    const Problem *problem = &((Settings *)object)->ensemble.problem;
    int bits = number_type_mantissa_bits(problem->dtype);
    return problem->mantissa_bits <= bits ||
           reader_fail(reader, node, "%s has only %d; use no more than that",
                       number_type_names[problem->dtype], bits);
}

static void derive_samples_per_shard(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    int count = 1024;
    while (count > 1 && count * (double)output_sample_bytes(&reader->ensemble->problem) > SHARD_BYTES)
        count /= 2;
    text_add_number(fallback, count);
}

static bool check_samples_per_shard(Reader *reader, cJSON *node, void *object) {
    const Ensemble *ensemble = object;
    double bytes = (double)ensemble->samples_per_shard * (double)output_sample_bytes(&ensemble->problem);
    return bytes < 1e18 ||
           reader_fail(reader, node, "a shard would take %s; use fewer", label_bytes(bytes).text);
}

const Key output_keys[] = {
    {"directory", &key_text, IN_ENSEMBLE(directory), NULL,
     "The dataset's folder, relative to the working directory. By default out/<name>.", 1,
     .flags = MARK_COSMETIC | MARK_PER_RUN, .derive = derive_directory},
    {"frequencies", &key_frequencies, IN_PROBLEM(frequencies), NULL,
     "With shots: store the complex field at each of these, in cycles a unit of time, in place of traces.",
     1e-30, 1e30, .excluded = unless_acoustic_shots, .check = drop_times},
    {"spectrum", &key_spectrum, IN_PROBLEM(is_spectrum_at_receivers), "\"grid\"",
     "With frequencies: receivers stores the field only at those, and grid stores it on the grid too.",
     .words = (const char *const[]){"grid", "receivers", NULL}, .excluded = unless_frequencies},
    {"fields", &key_fields, IN_PROBLEM(stores), NULL,
     "The equation's main field, and optionally its others. Velocity is always stored if a start can move.",
     .derive = derive_fields, .check = add_velocity},
    {"shape", &key_sizes, IN_PROBLEM(stored_shape), NULL,
     "Stored cells along each axis, as area averages. By default the grid's.", 1, 1 << 24,
     .derive = derive_shape, .check = check_shape},
    {"dtype", &key_word, IN_PROBLEM(dtype), "\"float32\"", "The stored number type.",
     .words = number_type_names, .check = check_dtype},
    {"mantissa_bits", &key_int, IN_PROBLEM(mantissa_bits), NULL,
     "Bits to keep, rounding to nearest; fewer compress better. By default all.", 1, 52,
     .derive = derive_mantissa_bits, .check = check_mantissa_bits},
    {"compression", &key_word, IN_ENSEMBLE(compression), "\"none\"",
     "gzip makes smaller files that are slower to read.",
     .words = (const char *const[]){"none", "gzip", NULL}},
    {"samples_per_shard", &key_int64, IN_ENSEMBLE(samples_per_shard), NULL,
     "By default the largest power of two up to 1,024 that fits 512 MiB.", 1, 1 << 20,
     .derive = derive_samples_per_shard, .check = check_samples_per_shard},
    {0},
};
