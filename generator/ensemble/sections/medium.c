// `medium`, at the top level and in families. The time step must suit them all, so the families' are read
// along with the top-level one, ahead of their other keys.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections/sections.h"
#include "kernels/output/faults.h"

static const char *unless_fluid(Reader *reader) {
    return unless_elastic(reader) ? unless_waves(reader) : "a solid is given by its speed and shear_speed";
}

static const Key modulus_keys[] = {
    {NAMED("bulk_modulus", Part, modulus), NULL,
     "In place of the speed, which is then the root of this over the density.", MEDIUM_MIN, MEDIUM_MAX,
     .excluded = unless_fluid},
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

// Derives the range, variation and sharpness of a material that is a function of another.
static void follow(Reader *reader, const cJSON *medium, Part *materials, MapNumber map) {
    Part *part = &materials[map];
    const Part *leader = &materials[part->follows];
    const Quantity *quantities = reader->ensemble->equation_type->materials;
    const char *name = quantities[map].key.name, *other = quantities[part->follows].key.name;
    if (leader->is_mask || (!leader->follows && leader->range.low == 0))
        reader_fail(reader, medium,
                    "the %s cannot follow the %s; name a material that is positive everywhere", name, other);
    if (leader->follows)
        reader_fail(reader, medium,
                    "the %s follows the %s, which itself follows another material; give one of them values "
                    "of its own",
                    name, other);
    const Map law = {.modulus = part->modulus, part->factor, part->power, part->zero_up_to};
    double ends[2] = {map_following(&law, leader->range.low), map_following(&law, leader->range.high)};
    part->range = (Range){fmin(ends[0], ends[1]), fmax(ends[0], ends[1])};
    part->variation = leader->variation;
    bool is_cut = part->zero_up_to >= leader->range.low && part->zero_up_to < leader->range.high;
    part->is_sharp = leader->is_sharp || (is_cut && part->variation == VARIES_BY_CELL);
    if (is_cut && part->power < 0)
        reader_fail(reader, medium, "zero_up_to needs a power that is not negative; remove it");
    part->value =
        (Distribution){part->variation == SAME_EVERYWHERE ? DISTRIBUTION_CONSTANT : DISTRIBUTION_UNIFORM,
                       part->range.low, part->range.high};
    if (!(part->range.low >= material_least(reader, map) && part->range.high <= MEDIUM_MAX))
        reader_fail(reader, medium,
                    "the %s would run from %g to %g, but must lie from %g to %g; change its factor", name,
                    part->range.low, part->range.high, material_least(reader, map), MEDIUM_MAX);
}

// A solid needs 4 shear_speed^2 < 3 speed^2. Two materials that are drawn separately may take any values in
// their ranges. But two that vary by cell may rise together, so for those the solver judges each sample.
static void check_solid(Reader *reader, const cJSON *node, const Part *materials, MapNumber map) {
    if (reader->problem->sampling == SAMPLING_AVERAGE)
        reader_refuse(reader, json_get(node, "sampling"), "a solid's means over a cell are not isotropic");
    const Part *speed = &materials[MAP_SPEED], *shear = &materials[map];
    double ratio = shear->range.high / speed->range.low;
    if (shear->follows == MAP_SPEED
            ? shear->power >= 0
            : speed->follows == map || (speed->follows && shear->follows) ||
                  (speed->variation == VARIES_BY_CELL && shear->variation == VARIES_BY_CELL))
        ratio = fmax(shear->range.low / speed->range.low, shear->range.high / speed->range.high);
    if (!(4 * ratio * ratio < 3)) reader_fail(reader, node, "it can have " IMPOSSIBLE_SOLID);
}

// At one speed c, a cell's means give c / sqrt(<rho> <1 / rho>), which is least for equal shares of the
// extreme densities. This is that least speed over c.
static double slowing_by_means(Range density) {
    return 2 * sqrt(density.low * density.high) / (density.low + density.high);
}

// A cell that holds some of a light medium and some of a far denser one is as soft as the first and as heavy
// as the second. Its waves are so slow that a rim of such cells rings, which the drawn medium would not.
void check_means(Reader *reader) {
    const Problem *problem = reader->problem;
    double slowing = slowing_by_means(problem->bounds.maps[MAP_DENSITY]);
    if (problem->scheme == SCHEME_AUTO && problem->sampling == SAMPLING_AVERAGE &&
        !problem->bounds.has_one_modulus && problem_is_sharp(problem, MAP_DENSITY) && slowing < 0.5)
        reader_fail(reader, json_get(reader->root, "medium.sampling"),
                    "across so strong a jump in density, a cell's means can have %.2g of the speed on either "
                    "side, and such cells would trap waves; use \"point\"",
                    slowing);
}

static void read_materials(Reader *reader, cJSON *node, Part *materials) {
    Ensemble *ensemble = reader->ensemble;
    const Equation *equation = reader->problem->equation;
    Part *speed = &materials[MAP_SPEED], *density = &materials[MAP_DENSITY];
    bool is_top = materials == ensemble->materials;
    for (const Key *key = shared_keys; !is_top && key->name; key++)
        if (json_get(node, key->name))
            reader_fail(reader, json_get(node, key->name),
                        "all families share the %s; move this key to the top-level medium", key->name);
    Key keys[MOST_KEYS];
    list_equation_keys(reader, true, keys);
    keys[MAP_SPEED - FIRST_MATERIAL].replaced_by = "bulk_modulus";
    // A family takes the materials that it leaves out from the top level.
    for (MapNumber m = FIRST_MATERIAL; !is_top && m < equation_maps(equation); m++) {
        Key *key = &keys[m - FIRST_MATERIAL];
        key->fallback = NULL;
        if (!json_get(node, key->name) && !(key->replaced_by && json_get(node, key->replaced_by)))
            materials[m] = ensemble->materials[m];
    }
    read_object(reader, node,
                TABLE({INCLUDE(keys), .object = materials}, {INCLUDE(modulus_keys), .object = speed},
                      {INCLUDE(is_top ? shared_keys : NULL)}),
                reader->problem);
    if (speed->modulus > 0) speed->follows = MAP_DENSITY;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (materials[m].follows) follow(reader, node, materials, m);
    if (equation->shear_speed) check_solid(reader, node, materials, equation->shear_speed);
    const PartType *drawn = materials[density->follows ? density->follows : MAP_DENSITY].type;
    bool has_means =
        reader->problem->sampling == SAMPLING_AVERAGE && density->is_sharp && !drawn->fills_cells;
    speed->slowing = has_means && speed->modulus == 0 ? slowing_by_means(density->range) : 0;
}

// Widens the problem's bounds to hold this medium too, as it is stored.
static void widen_bounds(Problem *problem, const Part *materials, bool is_first) {
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++) {
        Part part = materials[m];
        if (part.slowing > 0) part.range.low *= part.slowing;
        // Averaged speeds jump where the density does. A density that is stored in solids jumps at their
        // faces.
        if (part.slowing > 0 || (problem->solid_density && (m == MAP_DENSITY || part.modulus > 0)))
            part.variation = VARIES_BY_CELL, part.is_sharp = true;
        Range *range = &problem->bounds.maps[m];
        *range = is_first ? part.range : range_join(*range, part.range);
        if (part.variation > problem->variation[m]) problem->variation[m] = part.variation;
        if (range->low < range->high && !problem->variation[m]) problem->variation[m] = VARIES_BY_SAMPLE;
        problem->is_smooth[m] = (is_first || problem->is_smooth[m]) && !part.is_sharp;
    }
    problem->bounds.has_one_modulus =
        (is_first || problem->bounds.has_one_modulus) && materials[MAP_SPEED].modulus > 0;
}

// Refuses an optional material that only some families have. A mask may be all zeros, but others have no
// value for "none".
static void check_all_have(Reader *reader, const cJSON *node, int families, MapNumber map) {
    const Material *material = &reader->problem->equation->materials[map];
    for (int f = 0; material->is_optional && !material->is_mask && !material->may_vanish && f < families; f++)
        if (problem_has_material(reader->problem, map) &&
            ensemble_materials(reader->ensemble, f)[map].range.high == 0)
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
    const Key *shared = key->type == &key_medium ? shared_keys : NULL;
    describe_object(TABLE({INCLUDE(keys)}, {INCLUDE(modulus_keys)}, {INCLUDE(shared)}), NULL, schema);
}

const KeyType key_medium = {read_medium, "<rest>", .describe_rest = describe_medium};
const KeyType key_family_medium = {NULL, "<rest>", .describe_rest = describe_medium};
