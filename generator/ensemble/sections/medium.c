// `medium`, at the top level and in families. The time step must suit them all, so the families' are read
// along with the top-level one, ahead of their other keys.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"
#include "kernels/output/faults.h"

static const Key modulus_keys[] = {
    {NAMED("bulk_modulus", Part, modulus), NULL,
     "In place of the speed, which is then the root of this over the density.", MEDIUM_MIN, MEDIUM_MAX,
     .excluded = unless_density},
    {0},
};

static bool has_in_any_medium(const Reader *reader, const char *key) {
    bool has = json_get(json_get(reader->root, "medium"), key);
    const cJSON *family = NULL;
    cJSON_ArrayForEach (family, json_get(reader->root, "families"))
        has |= json_get(json_get(family, "medium"), key) != NULL;
    return has;
}

static const char *unless_attenuation(Reader *reader) {
    return has_in_any_medium(reader, "attenuation") ? NULL
                                                    : "this key is only for a medium with an attenuation";
}

static const char *unless_loss(Reader *reader) {
    bool has_loss = has_in_any_medium(reader, "quality") || has_in_any_medium(reader, "attenuation");
    return has_loss ? NULL : "this key is only for a medium with a quality or an attenuation";
}

static double usual_reference(const Reader *reader) {
    return has_in_any_medium(reader, "attenuation") ? 1e6 : NAN;
}

// Those that all families share.
static const Key shared_keys[] = {
    {KEY(Problem, reference_frequency), NULL,
     "The frequency at which the speed is the phase speed. A quality needs it; with an attenuation it is "
     "1 MHz by default.",
     1e-15, 1e15, .usual = usual_reference, .excluded = unless_loss},
    {KEY(Problem, attenuation_power), "1", "The attenuation rises as this power of the frequency.", 0, 2,
     .excluded = unless_attenuation},
    {KEY(Problem, sampling), "'point'",
     "average: a sharp medium holds its means over each cell, so an interface acts where it lies.",
     .words = sampling_names, .excluded = unless_waves},
    {0},
};

const Part *reader_materials(const Reader *reader) {
    return reader->medium ? reader->medium->materials
                          : ensemble_materials(reader->ensemble, reader->ensemble->family_count - 1);
}

// Gives a material that is a function of another what follows from that one's range.
static void follow(Reader *reader, const cJSON *medium, Part *materials, MapNumber map) {
    Part *part = &materials[map];
    const Part *leader = &materials[part->follows];
    const Quantity *quantities = reader->ensemble->equation_type->materials;
    const char *name = quantities[map].key.name, *other = quantities[part->follows].key.name;
    if (leader->is_mask || (!leader->follows && leader->range[0] == 0))
        reader_fail(reader, medium,
                    "the %s cannot follow the %s; name a material that is positive everywhere", name, other);
    if (leader->follows)
        reader_fail(reader, medium,
                    "the %s follows the %s, which itself follows another material; give one of them values "
                    "of its own",
                    name, other);
    const Map law = {.modulus = part->modulus, part->factor, part->power, part->zero_up_to};
    double ends[2] = {map_following(&law, leader->range[0]), map_following(&law, leader->range[1])};
    part->range[0] = fmin(ends[0], ends[1]);
    part->range[1] = fmax(ends[0], ends[1]);
    part->variation = leader->variation;
    bool is_cut = part->zero_up_to >= leader->range[0] && part->zero_up_to < leader->range[1];
    part->is_sharp = leader->is_sharp || (is_cut && part->variation == VARIES_BY_CELL);
    if (is_cut && part->power < 0)
        reader_fail(reader, medium, "zero_up_to needs a power that is not negative; remove it");
    part->value =
        (Distribution){part->variation == SAME_EVERYWHERE ? DISTRIBUTION_CONSTANT : DISTRIBUTION_UNIFORM,
                       part->range[0], part->range[1]};
    if (!(part->range[0] >= material_least(reader, map) && part->range[1] <= MEDIUM_MAX))
        reader_fail(reader, medium,
                    "the %s would run from %g to %g, but must lie from %g to %g; change its factor", name,
                    part->range[0], part->range[1], material_least(reader, map), MEDIUM_MAX);
}

// A solid needs 4 shear_speed^2 < 3 speed^2. Two materials that are drawn separately may take any values in
// their ranges. But two that vary by cell may rise together, so for those the solver judges each sample.
static void check_solid(Reader *reader, const cJSON *node, const Part *materials, MapNumber map) {
    if (reader->problem->sampling == SAMPLING_AVERAGE)
        reader_refuse(reader, json_get(node, "sampling"), "a solid's means over a cell are not isotropic");
    const Part *speed = &materials[MAP_SPEED], *shear = &materials[map];
    double ratio = shear->range[1] / speed->range[0];
    if (shear->follows == MAP_SPEED)
        ratio = fmax(shear->range[0] / speed->range[shear->power < 0],
                     shear->range[1] / speed->range[shear->power >= 0]);
    else if (speed->follows == map ||
             (speed->variation == VARIES_BY_CELL && shear->variation == VARIES_BY_CELL) ||
             (speed->follows && shear->follows))
        ratio = fmax(shear->range[0] / speed->range[0], shear->range[1] / speed->range[1]);
    if (!(4 * ratio * ratio < 3)) reader_fail(reader, node, "it can have " IMPOSSIBLE_SOLID);
}

static void read_materials(Reader *reader, cJSON *node, Part *materials) {
    Ensemble *ensemble = reader->ensemble;
    const Equation *equation = reader->problem->equation;
    bool is_top = materials == ensemble->materials;
    for (const Key *key = shared_keys; !is_top && key->name; key++)
        if (json_get(node, key->name))
            reader_fail(reader, json_get(node, key->name),
                        "all families share the %s; move this key to the top-level medium", key->name);
    Key keys[MOST_KEYS];
    list_equation_keys(ensemble->equation_type, true, keys);
    if (key_find(keys, "density")) keys[MAP_SPEED - FIRST_MATERIAL].replaced_by = "bulk_modulus";
    // A family takes the materials that it leaves out from the top level.
    for (MapNumber m = FIRST_MATERIAL; !is_top && m < equation_maps(equation); m++) {
        Key *key = &keys[m - FIRST_MATERIAL];
        key->fallback = NULL;
        if (!json_get(node, key->name) && !(m == MAP_SPEED && json_get(node, "bulk_modulus")))
            materials[m] = ensemble->materials[m];
    }
    refuse_other_equations_keys(reader, node, true);
    reader->medium = &(MediumScope){materials};
    read_object(reader, node, {keys, materials}, {modulus_keys, &materials[MAP_SPEED]},
                {is_top ? shared_keys : NULL, reader->problem});
    reader->medium = NULL;
    if (materials[MAP_SPEED].modulus > 0) materials[MAP_SPEED].follows = MAP_DENSITY;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (materials[m].follows) follow(reader, node, materials, m);
    if (equation->shear_speed) check_solid(reader, node, materials, equation->shear_speed);
}

// The range and smoothness of a material as it is stored, which may differ from those that are drawn.
static Part as_stored(const Problem *problem, const Part *materials, MapNumber map) {
    Part part = materials[map];
    // The density that is stored in solids jumps at their faces, so it must not be interpolated.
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

// A family without obstacles has a mask of zeros, but no number stands for the lack of another material.
static void check_all_have(Reader *reader, const cJSON *node, int families, MapNumber map) {
    const Material *material = &reader->problem->equation->materials[map];
    for (int f = 0; material->is_optional && !material->is_mask && !material->may_vanish && f < families; f++)
        if (problem_has_material(reader->problem, map) &&
            ensemble_materials(reader->ensemble, f)[map].range[1] == 0)
            reader_fail(reader, node, "only some families have a %s; give one here too, for the others",
                        reader->ensemble->equation_type->materials[map].key.name);
}

static void read_medium(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Ensemble *ensemble = field;
    Problem *problem = &ensemble->problem;
    const cJSON *families = json_get(reader->root, "families");
    int count = cJSON_IsArray(families) ? cJSON_GetArraySize(families) : 0, f = 0;
    read_materials(reader, node, ensemble->materials);
    for (const cJSON *family = count ? families->child : NULL; family; family = family->next, f++) {
        if (!json_get(family, "medium")) continue;
        if (!ensemble->family_materials)
            ensemble->family_materials =
                (Part **)reader_allocate(reader, (size_t)count, sizeof(Part *), NULL);
        ensemble->family_materials[f] = reader_allocate(reader, MAX_MAPS, sizeof(Part), NULL);
        read_materials(reader, json_get(family, "medium"), ensemble->family_materials[f]);
    }
    for (f = 0; f == 0 || f < count; f++) widen_bounds(problem, ensemble_materials(ensemble, f), f == 0);
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) {
        if (!problem->is_smooth[m]) problem->cycles[m] = 0;
        check_all_have(reader, node, count, m);
    }
    if (!problem_has_loss(problem, LOSS_QUALITY)) return;
    if (problem_has_loss(problem, LOSS_DECIBELS))
        reader_fail(reader, node, "the attenuation takes the place of the quality; give only one of them");
    if (problem->reference_frequency == 0)
        reader_fail(reader, node,
                    "with a quality, the speed depends on the frequency; add the \"reference_frequency\" at "
                    "which it holds, such as the wavelet's");
}

static void describe_medium(const Key *key, Text *schema) {
    Key keys[MOST_KEYS];
    list_equation_keys(NULL, true, keys);
    describe_object(
        (const Key *[MAX_BINDINGS]){keys, modulus_keys, key->type == &key_medium ? shared_keys : NULL}, NULL,
        schema);
}

const KeyType key_medium = {read_medium, "<rest>", .describe_rest = describe_medium};
const KeyType key_family_medium = {NULL, "<rest>", .describe_rest = describe_medium};
