// A material that is a function of another, x, at every point:
//     factor x^power
// With the speed in m/s, 310 speed^0.25 is Gardner's rule for the density of rock in kg/m^3.
#include "generator/ensemble/media/medium.h"

typedef struct {
    const char *of;
    double factor, power, zero_up_to;
} PowerLaw;

static const Key keys[] = {
    {"of", &key_text, offsetof(PowerLaw, of), NULL, "The material that it follows, such as speed.", 1,
     .flags = KEY_REQUIRED},
    {"factor", &key_number, offsetof(PowerLaw, factor), "1", "Multiplies the power.", 1e-100, 1e100},
    {"power", &key_number, offsetof(PowerLaw, power), "1", "To which that material is raised.", -10, 10},
    {"zero_up_to", &key_number, offsetof(PowerLaw, zero_up_to), NULL,
     "For a shear speed: it is 0 where that material is at most this, as in water.", 0, MEDIUM_MAX},
    {0},
};

static bool check_power_law(Reader *reader, cJSON *node, Part *part) {
    const PowerLaw *law = part->settings;
    cJSON *of = cJSON_GetObjectItem(node, "of");
    if (reader->medium->is_inner)
        return reader_fail(reader, node,
                           "a power law cannot lie within another medium; make it the whole material");
    if (cJSON_HasObjectItem(node, "range"))
        return reader_refuse(reader, cJSON_GetObjectItem(node, "range"),
                             "the material that it follows decides its range");
    const char *names[MAX_MAPS] = {0};
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(reader->problem->equation); m++)
        names[m - FIRST_MATERIAL] = reader->ensemble->equation_type->materials[m].key.name;
    if (!read_word(reader, of, names, &part->follows)) return false;
    part->follows += FIRST_MATERIAL;
    part->factor = law->factor;
    part->power = law->power;
    // A float32 array holds that bound only to its own precision.
    part->zero_up_to = law->zero_up_to * (1 + 1e-7);
    return part->follows != part->map ||
           reader_fail(reader, of, "it cannot follow itself; name another material");
}

static bool record_power_law(Draw *draw, const Part *part) {
    draw_record(draw, "factor", part->factor);
    draw_record(draw, "power", part->power);
    return true;
}

const PartType power_law_medium = {"power_law",
                                   "A factor times a power of another material.",
                                   keys,
                                   sizeof(PowerLaw),
                                   record_power_law,
                                   check_power_law,
                                   .only_combines = true};
