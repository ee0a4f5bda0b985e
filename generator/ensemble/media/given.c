// A medium whose values come with each call of a Solver. The config has only their range.
#include "generator/ensemble/media/medium.h"

const Key smooth_keys[] = {
    {"smooth", &key_boolean, 0, "false",
     "true: the values are points of a field with no jumps. Otherwise each one fills its cell."},
    {0},
};

static void check_given(Reader *reader, cJSON *node, Part *part) {
    part->is_sharp = !*(const bool *)part->settings;
    if (!reader->source->takes_arrays)
        reader_fail(reader, node,
                    "only a wavegen.Solver can be given arrays; here use a medium that is drawn, or save "
                    "them and use the type \"file\"");
    if (part->outer)
        reader_fail(reader, node, "a given medium cannot lie within another; give the whole of it");
}

static void draw_given(Draw *draw, const Part *part) {
    draw_fail(draw, ERROR_USAGE, "a medium of type \"%s\" cannot be drawn; pass its values",
              part->type->name);
}

const PartType given_medium = {"given",
                               "Arrays that are passed to a wavegen.Solver.",
                               smooth_keys,
                               sizeof(bool),
                               draw_given,
                               check_given,
                               .fills_cells = true,
                               .why_no_scale = "given values are not drawn"};
