// Linear along each axis, between values v at the domain's corners. In 2D, with s = x / Lx and t = y / Ly:
//     (1 - s) (1 - t) v00 + (1 - s) t v01 + s (1 - t) v10 + s t v11
#include "generator/ensemble/media/medium.h"

// Opposite sides differ, so a periodic axis has a jump at its seam.
static void check_corners(Reader *reader, cJSON *node, Part *part) {
    (void)node;
    part->is_sharp = problem_has_side(reader->problem, SIDE_PERIODIC);
}

static void draw_corners(Draw *draw, const Part *part) {
    double *values = draw_table(draw, draw_shape(draw, SHAPE_CORNERS), 2);
    int count = 1 << draw->problem->dims;
    for (int c = 0; c < count; c++) values[c] = draw_in_range(draw, part, (uint32_t)c);
    draw_record_list(draw, "values", values, count);
}

const PartType corners_medium = {"corners",
                                 "Linear along each axis, between random values at the domain's corners.",
                                 .draw = draw_corners, check_corners, .is_smooth = true};
