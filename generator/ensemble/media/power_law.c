// A material that is a function of another, x, at every point:
//     factor x^power
// With the speed in m/s, 310 speed^0.25 is Gardner's rule for the density of rock in kg/m^3.
#include "generator/ensemble/media/medium.h"

static void read_leader(Reader *reader, const Key *key, cJSON *node, void *field) {
    (void)key;
    Part *part = field;
    const char *names[MAX_MAPS] = {0};
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(reader->problem->equation); m++)
        names[m - FIRST_MATERIAL] = reader->ensemble->equation_type->materials[m].key.name;
    part->follows = FIRST_MATERIAL + read_word(reader, node, names);
    if (part->follows == part->map)
        reader_fail(reader, node, "it cannot follow itself; name another material");
}

static const Key keys[] = {
    {"of", &(const KeyType){read_leader, "'type': 'string', <length>"}, 0, NULL,
     "The material that it follows, such as speed.", 1, .flags = KEY_REQUIRED},
    {KEY(Part, factor), "1", "Multiplies the power.", 1e-100, 1e100},
    {KEY(Part, power), "1", "To which that material is raised.", -10, 10},
    {KEY(Part, zero_up_to), NULL,
     "For a shear speed: it is 0 where that material is at most this, as in water.", 0, MEDIUM_MAX},
    {0},
};

static void check_power_law(Reader *reader, cJSON *node, Part *part) {
    if (part->outer)
        reader_fail(reader, node, "a power law cannot lie within another medium; make it the whole material");
    reader_refuse(reader, json_get(node, "range"), "the material that it follows decides its range");
    part->zero_up_to *= 1 + 1e-7; // a float32 array holds that bound only to its own precision
}

static void record_power_law(Draw *draw, const Part *part) {
    draw_record(draw, "'factor': %g, 'power': %g", part->factor, part->power);
}

const PartType power_law_medium = {"power_law",
                                   "A factor times a power of another material.",
                                   keys,
                                   0,
                                   record_power_law,
                                   check_power_law,
                                   .only_combines = true,
                                   .why_no_scale = "a power law draws nothing"};
