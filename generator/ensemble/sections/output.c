// `output`: what is stored, and where.
#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/survey/emitters.h"
#include "kernels/output/faults.h"

#define SHARD_BYTES (512.0 * 1024 * 1024)

enum { MOST_FIELD_NAMES = 31 }; // key_word_set has a bit for each

static void derive_directory(const Reader *reader, Text *fallback) {
    text_printf(fallback, "'out/%s'", reader->ensemble->name);
}

// The fields of all equations, with the main ones first.
static const char *const *list_fields(const char *names[MOST_FIELD_NAMES + 1]) {
    int count = 0;
    for (int f = 0; f < MAX_FIELDS; f++)
        for (const EquationDescription *const *type = equation_types; *type; type++) {
            const char *name = (*type)->equation->fields[f].name;
            for (int n = 0; name && n < count; n++)
                if (strcmp(names[n], name) == 0) name = NULL;
            if (name && count < MOST_FIELD_NAMES) names[count++] = name;
        }
    return names;
}

static void read_fields(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    const Equation *equation = reader->problem->equation;
    const char *names[MOST_FIELD_NAMES + 1] = {0};
    read_as(reader, &key_word_set, &(Key){.words = list_fields(names)}, node, &(unsigned){0});
    bool *stores = field;
    for (const cJSON *item = node->child; item; item = item->next) {
        int f = 0;
        while (f < equation_fields(equation) && strcmp(equation->fields[f].name, item->valuestring) != 0) f++;
        if (f == equation_fields(equation))
            reader_fail(reader, node, "the %s equation has no field \"%s\"; use \"%s\"", equation->name,
                        item->valuestring, equation->fields[0].name);
        stores[f] = true;
    }
    if (!stores[0])
        reader_fail(reader, node, "\"%s\" is always stored; list it too", equation->fields[0].name);
    // The main field alone does not tell which way a moving start goes, so its velocity is stored too.
    if (!reader->problem->starts_moving || problem_stores_velocity(reader->problem)) return;
    stores[1] = true;
    need_memory(reader, cJSON_AddItemToArray(node, cJSON_CreateString(equation->fields[1].name)));
}

static void describe_fields(const Key *key, Text *schema) {
    (void)key;
    const char *names[MOST_FIELD_NAMES + 1] = {0};
    describe_value("<value>", &(Key){.type = &key_word_set, .words = list_fields(names)}, schema);
}

static const KeyType key_fields = {read_fields, "<rest>", .describe_rest = describe_fields};

static void derive_fields(const Reader *reader, Text *fallback) {
    text_printf(fallback, "['%s']", reader->problem->equation->fields[0].name);
}

static void check_shape(Reader *reader, cJSON *node) {
    const Problem *problem = reader->problem;
    if (cJSON_GetArraySize(node) != problem->dims)
        reader_fail(reader, node, "the grid has %d axes; give as many sizes", problem->dims);
    for (int a = 0; a < problem->dims; a++)
        if (problem->stored_shape[a] > problem->shape[a])
            reader_fail(reader, node,
                        "%d is more than the grid's %d cells along %c; lower it, or raise grid.shape",
                        problem->stored_shape[a], problem->shape[a], "xyz"[a]);
}

// A drawn scalar is a channel of the input, so its type must tell its values apart.
static void check_dtype(Reader *reader, cJSON *node) {
    const Problem *problem = reader->problem;
    Output outputs[MAX_OUTPUTS];
    for (int o = 0, count = output_list(problem, outputs); o < count; o++) {
        if (outputs[o].source != FROM_SCALAR) continue;
        Range range = problem->bounds.scalars[outputs[o].index / MAX_DIMS][outputs[o].index % MAX_DIMS];
        if (fmax(-range.low, range.high) < fault_least_value(problem))
            reader_fail(reader, node, "the drawn %s is too small for %s; use a wider type, or other units",
                        outputs[o].name, number_type_names[fault_narrowest_type(problem)]);
    }
}

static double all_bits(const Reader *reader) {
    return number_type_mantissa_bits(reader->problem->dtype);
}

static void check_bits(Reader *reader, cJSON *node) {
    if (reader->problem->mantissa_bits > all_bits(reader))
        reader_fail(reader, node, "%s has only %g; use no more than that",
                    number_type_names[reader->problem->dtype], all_bits(reader));
}

static double usual_shard(const Reader *reader) {
    int count = 1024;
    while (count > 1 && count * (double)output_sample_bytes(reader->problem) > SHARD_BYTES) count /= 2;
    return count;
}

static void check_shard(Reader *reader, cJSON *node) {
    double bytes = node->valuedouble * (double)output_sample_bytes(reader->problem);
    if (bytes >= 1e18) reader_fail(reader, node, "a shard would take %s; use fewer", label_bytes(bytes).text);
}

const Key output_keys[] = {
    {KEY(Ensemble, directory), NULL,
     "The dataset's folder, relative to the working directory. By default out/<name>.", 1,
     .flags = MARK_COSMETIC | MARK_PER_RUN, .derive = derive_directory},
    {INCLUDE(spectrum_keys)},
    {"fields", &key_fields, offsetof(Ensemble, problem.stores), NULL,
     "The equation's main field, and optionally its others. Velocity is always stored if a start can move.",
     .derive = derive_fields},
    {"shape", &key_sizes, offsetof(Ensemble, problem.stored_shape), NULL,
     "Stored cells along each axis, as area averages. By default the grid's.", 1, 1 << 24,
     .copies = "grid.shape", .check = check_shape},
    {NAMED("dtype", Ensemble, problem.dtype), "'float32'", "The stored number type.",
     .words = number_type_names, .check = check_dtype},
    {NAMED("mantissa_bits", Ensemble, problem.mantissa_bits), NULL,
     "Bits to keep, rounding to nearest; fewer compress better. By default all.", 1, 52, .usual = all_bits,
     .check = check_bits},
    {KEY(Ensemble, compression), "'none'", "gzip makes smaller files that are slower to read.",
     WORDS("none", "gzip")},
    {KEY(Ensemble, samples_per_shard), NULL,
     "By default the largest power of two up to 1,024 that fits 512 MiB.", 1, 1 << 20, .usual = usual_shard,
     .check = check_shard},
    {0},
};
