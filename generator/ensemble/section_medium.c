// `medium`, at the top level and in families. The time step must suit them all, so the families' are read
// along with the top-level one, ahead of their other keys.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections.h"
#include "kernels/equations/acoustic/variables.h"
#include "kernels/output/faults.h"

static const Key modulus_keys[] = {
    {"bulk_modulus", &key_number, offsetof(Part, modulus), NULL,
     "In place of the speed, which is then the root of this over the density.", MEDIUM_MIN, MEDIUM_MAX,
     .excluded = unless_density},
    {0},
};

// Before the object is read, its keys are spelt as they were typed.
static cJSON *member_of(const cJSON *object, const char *name) {
    cJSON *member = cJSON_IsObject(object) ? object->child : NULL;
    while (member && !keyword_equal(member->string, name)) member = member->next;
    return member;
}

static bool has_in_any_medium(const Reader *reader, const char *key) {
    const cJSON *root = reader->storage->root, *families = member_of(root, "families");
    bool has = member_of(member_of(root, "medium"), key) != NULL;
    for (const cJSON *family = families ? families->child : NULL; family; family = family->next)
        has |= member_of(member_of(family, "medium"), key) != NULL;
    return has;
}

static const char *unless_attenuation(Reader *reader, const cJSON *parent) {
    (void)parent;
    return has_in_any_medium(reader, "attenuation") ? NULL
                                                    : "this key is only for a medium with an attenuation";
}

static const char *unless_loss(Reader *reader, const cJSON *parent) {
    return has_in_any_medium(reader, "quality") || !unless_attenuation(reader, parent)
               ? NULL
               : "this key is only for a medium with a quality or an attenuation";
}

static void derive_reference(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    if (has_in_any_medium(reader, "attenuation")) text_add(fallback, "1e6");
}

// Those that all families share.
static const Key shared_keys[] = {
    {"reference_frequency", &key_number, offsetof(Problem, reference_frequency), NULL,
     "The frequency at which the speed is the phase speed. A quality needs it; with an attenuation it is "
     "1 MHz by default.",
     1e-15, 1e15, .derive = derive_reference, .excluded = unless_loss},
    {"attenuation_power", &key_number, offsetof(Problem, attenuation_power), "1",
     "The attenuation rises as this power of the frequency.", 0, 2, .excluded = unless_attenuation},
    {"sampling", &key_word, offsetof(Problem, sampling), "\"point\"",
     "average: a sharp medium holds its means over each cell, so an interface acts where it lies.",
     .words = sampling_names, .excluded = unless_waves},
    {0},
};

const Part *ensemble_materials(const Ensemble *ensemble, int family) {
    const Part *own = ensemble->family_materials && family >= 0 ? ensemble->family_materials[family] : NULL;
    return own ? own : ensemble->materials;
}

const Part *reader_materials(const Reader *reader) {
    return reader->medium ? reader->medium->materials
                          : ensemble_materials(reader->ensemble, reader->ensemble->family_count - 1);
}

// Gives a material that is a function of another what follows from that one's range.
static bool follow(Reader *reader, const cJSON *medium, Part *materials, MapNumber map) {
    Part *part = &materials[map];
    const Part *leader = &materials[part->follows];
    const Quantity *names = reader->ensemble->equation_type->materials;
    if (leader->is_mask || (!leader->follows && leader->range[0] == 0))
        return reader_fail(reader, medium,
                           "the %s cannot follow the %s; name a material that is positive everywhere",
                           names[map].key.name, names[part->follows].key.name);
    if (leader->follows)
        return reader_fail(reader, medium,
                           "the %s follows the %s, which itself follows another material; give "
                           "one of them values of its own",
                           names[map].key.name, names[part->follows].key.name);
    const Map law = {.modulus = part->modulus,
                     .factor = part->factor,
                     .power = part->power,
                     .zero_up_to = part->zero_up_to};
    double ends[2] = {map_following(&law, leader->range[0]), map_following(&law, leader->range[1])};
    part->range[0] = fmin(ends[0], ends[1]);
    part->range[1] = fmax(ends[0], ends[1]);
    part->variation = leader->variation;
    bool is_cut = part->zero_up_to >= leader->range[0] && part->zero_up_to < leader->range[1];
    part->is_sharp = leader->is_sharp || (is_cut && part->variation == VARIES_BY_CELL);
    if (is_cut && part->power < 0)
        return reader_fail(reader, medium, "zero_up_to needs a power that is not negative; remove it");
    double least = reader->problem->equation->materials[map].may_vanish ? 0 : MEDIUM_MIN;
    part->value =
        (Distribution){part->variation == SAME_EVERYWHERE ? DISTRIBUTION_CONSTANT : DISTRIBUTION_UNIFORM,
                       part->range[0], part->range[1]};
    return (part->range[0] >= least && part->range[1] <= MEDIUM_MAX) ||
           reader_fail(reader, medium,
                       "the %s would run from %g to %g, but must lie from %g to %g; change its factor",
                       names[map].key.name, part->range[0], part->range[1], least, MEDIUM_MAX);
}

// Whether a family's `medium`, which may be NULL, leaves a material to the top-level one.
static bool inherits(const Ensemble *ensemble, const cJSON *medium, MapNumber map) {
    return !member_of(medium, ensemble->equation_type->materials[map].key.name) &&
           !(map == MAP_SPEED && member_of(medium, "bulk_modulus"));
}

// Materials that are drawn by themselves may be anything in their ranges. Two that vary by cell may keep
// apart though their ranges overlap, so the solver judges each sample too.
static bool check_solid(Reader *reader, const cJSON *node, const Part *materials) {
    MapNumber map = reader->problem->equation->shear_speed;
    if (!map) return true;
    if (reader->problem->sampling == SAMPLING_AVERAGE)
        return reader_refuse(reader, member_of(node, "sampling"),
                             "a solid's means over a cell are not isotropic");
    const Part *speed = &materials[MAP_SPEED], *shear = &materials[map];
    double ratio = shear->range[1] / speed->range[0];
    if (shear->follows == MAP_SPEED)
        ratio = fmax(shear->range[0] / speed->range[shear->power < 0],
                     shear->range[1] / speed->range[shear->power >= 0]);
    else if (speed->follows == map ||
             (speed->variation == VARIES_BY_CELL && shear->variation == VARIES_BY_CELL) ||
             (speed->follows && shear->follows))
        ratio = fmax(shear->range[0] / speed->range[0], shear->range[1] / speed->range[1]);
    return 4 * ratio * ratio < 3 || reader_fail(reader, node, "it can have " IMPOSSIBLE_SOLID);
}

static bool read_materials(Reader *reader, cJSON *node, Part *materials) {
    Ensemble *ensemble = reader->ensemble;
    bool is_top = materials == ensemble->materials;
    for (const Key *key = shared_keys; !is_top && key->name; key++)
        if (member_of(node, key->name))
            return reader_fail(reader, member_of(node, key->name),
                               "all families share the %s; move this key to the top-level medium", key->name);
    Key keys[MOST_KEYS];
    list_equation_keys(ensemble->equation_type, true, keys);
    if (key_find(keys, "density")) keys[MAP_SPEED - FIRST_MATERIAL].replaced_by = "bulk_modulus";
    for (MapNumber m = FIRST_MATERIAL; !is_top && m < equation_maps(reader->problem->equation); m++) {
        keys[m - FIRST_MATERIAL].fallback = NULL;
        if (inherits(ensemble, node, m)) materials[m] = ensemble->materials[m];
    }
    const Binding bindings[] = {
        {keys, materials}, {modulus_keys, &materials[MAP_SPEED]}, {shared_keys, &ensemble->problem}};
    const MediumScope scope = {materials};
    reader->medium = &scope;
    bool read = refuse_other_equations_keys(reader, node, true) &&
                read_object(reader, node, bindings, is_top ? 3 : 2);
    reader->medium = NULL;
    if (materials[MAP_SPEED].modulus > 0) materials[MAP_SPEED].follows = MAP_DENSITY;
    for (MapNumber m = FIRST_MATERIAL; read && m < MAX_MAPS; m++)
        read = !materials[m].follows || follow(reader, node, materials, m);
    return read && check_solid(reader, node, materials);
}

// What the stored maps of a material can be.
static Part as_stored(const Problem *problem, const Part *materials, MapNumber map) {
    Part part = materials[map];
    // What is stored in solids says nothing of the fluid beside them, so no cell's value may reach the next.
    if (problem->solid_density && (map == MAP_DENSITY || part.modulus > 0)) {
        part.variation = VARIES_BY_CELL;
        part.is_sharp = true;
    }
    if (map != MAP_SPEED || !density_changes_speed(problem, materials)) return part;
    const double *density = materials[MAP_DENSITY].range;
    part.range[0] *= slowing_by_means((Range){density[0], density[1]});
    part.variation = VARIES_BY_CELL;
    part.is_sharp = true;
    return part;
}

// Widens the problem's bounds to hold this medium too.
static void widen_bounds(Problem *problem, const Part *materials, bool is_first) {
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++) {
        Part part = as_stored(problem, materials, m);
        Range *range = &problem->bounds.maps[m];
        if (is_first) *range = (Range){part.range[0], part.range[1]};
        *range = (Range){fmin(range->low, part.range[0]), fmax(range->high, part.range[1])};
        if (part.variation > problem->variation[m]) problem->variation[m] = part.variation;
        if (range->low < range->high && !problem->variation[m]) problem->variation[m] = VARIES_BY_SAMPLE;
        problem->is_smooth[m] = (is_first || problem->is_smooth[m]) && !part.is_sharp;
    }
    problem->bounds.has_one_modulus =
        (is_first || problem->bounds.has_one_modulus) && materials[MAP_SPEED].modulus > 0;
}

static void settle_problem(Ensemble *ensemble, int families) {
    Problem *problem = &ensemble->problem;
    for (int f = 0; f == 0 || f < families; f++)
        widen_bounds(problem, ensemble_materials(ensemble, f), f == 0);
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (!problem->is_smooth[m]) problem->cycles[m] = 0;
}

static bool read_family_media(Reader *reader, const cJSON *families) {
    Ensemble *ensemble = reader->ensemble;
    int f = 0;
    for (const cJSON *family = families ? families->child : NULL; family; family = family->next, f++) {
        cJSON *node = member_of(family, "medium");
        if (!node) continue;
        if (!ensemble->family_materials)
            ensemble->family_materials =
                (Part **)reader_allocate(reader, sizeof(Part *) * (size_t)cJSON_GetArraySize(families), NULL);
        Part *materials = reader_allocate(reader, sizeof ensemble->materials, NULL);
        if (!ensemble->family_materials || !materials) return false;
        ensemble->family_materials[f] = materials;
        if (!read_materials(reader, node, materials)) return false;
    }
    return true;
}

// A family without obstacles has a mask of zeros, but no number stands for the lack of another material.
static bool check_optional_materials(Reader *reader, const cJSON *node, int families) {
    const Problem *problem = reader->problem;
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++) {
        const Material *material = &problem->equation->materials[m];
        for (int f = 0; material->is_optional && !material->is_mask && !material->may_vanish && f < families;
             f++)
            if (problem_has_material(problem, m) && ensemble_materials(reader->ensemble, f)[m].range[1] == 0)
                return reader_fail(reader, node,
                                   "only some families have a %s; give one here too, for the others",
                                   reader->ensemble->equation_type->materials[m].key.name);
    }
    return true;
}

static bool check_loss(Reader *reader, const cJSON *node) {
    const Problem *problem = reader->problem;
    if (problem_loss_map(problem) != MAP_QUALITY) return true;
    if (problem_has_material(problem, MAP_ATTENUATION))
        return reader_fail(reader, node,
                           "the attenuation takes the place of the quality; give only one of them");
    return problem->reference_frequency > 0 ||
           reader_fail(
               reader, node,
               "with a quality, the speed depends on the frequency; add the \"reference_frequency\" at "
               "which it holds, such as the wavelet's");
}

static bool read_medium(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    (void)field;
    const cJSON *families = member_of(reader->storage->root, "families");
    if (!cJSON_IsArray(families) || !families->child) families = NULL;
    if (!read_materials(reader, node, reader->ensemble->materials)) return false;
    if (!read_family_media(reader, families)) return false;
    settle_problem(reader->ensemble, cJSON_GetArraySize(families));
    return check_optional_materials(reader, node, cJSON_GetArraySize(families)) && check_loss(reader, node);
}

static void describe_medium(const Key *key, Text *schema) {
    Key keys[MOST_KEYS];
    list_equation_keys(NULL, true, keys);
    describe_object((const Key *[]){keys, modulus_keys, shared_keys}, key->type == &key_medium ? 3 : 2, NULL,
                    schema);
}

static bool was_read_already(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)reader;
    (void)key;
    (void)node;
    (void)field;
    return true;
}

const KeyType key_medium = {read_medium, "<rest>", describe_medium};
const KeyType key_family_medium = {was_read_already, "<rest>", describe_medium};
