#include "generator/pictures/sheet.h"

#include "generator/ensemble/wording.h"

#include <math.h>

enum {
    WIDTH = 1200,
    MARGIN = 24,
    INNER = WIDTH - 2 * MARGIN,
    PANEL_GAP = 6,
    SAMPLE_GAP = 24,
    SHORTEST_SIDE = 40,
    LONGEST_SIDE = 560,  // of a tall panel
    READABLE_SIDE = 120, // a panel's shorter side has about this many pixels, where the sheet has room
    TIME_AXIS_WIDTH = 44,
    CAPTIONS_HEIGHT = 3 * LINE_HEIGHT + 16, // of a row, besides its panels
    BAR_LINE_HEIGHT = 2 * LINE_HEIGHT + 26,
    BARS_ACROSS = 3,
    BAR_WIDTH = 320,
    BAR_HEIGHT = 12,
};

static const Colour paper = {255, 255, 255}, ink = {28, 32, 40}, faint = {104, 112, 124},
                    rule = {208, 213, 220}, stone = {140, 140, 140}, flame = {255, 96, 0};

// Waves swing about zero; media, heat and tracers do not.
static bool is_signed(const Sheet *sheet, const Range *medium) {
    return !medium && sheet->ensemble->equation_type->motion == MOTION_WAVE;
}

static void draw_outline(const Sheet *sheet, Box box) {
    canvas_fill(&sheet->canvas, (Box){box.left - 1, box.top - 1, box.width + 2, box.height + 2}, rule);
}

// Panels keep the domain's proportions, short of becoming slivers. The wider the domain is, the fewer lie
// side by side, until a sample's own panels lie below one another.
void sheet_lay_out(Sheet *sheet) {
    const Problem *problem = &sheet->ensemble->problem;
    double aspect = problem_length(problem, 1) / problem_length(problem, 0);
    double fitting = fmax(floor(INNER / (READABLE_SIDE * fmax(aspect, 1.4) + PANEL_GAP)), 1);
    sheet->columns = (int)fmin(fitting, sheet->panel_count);
    sheet->across = (int)fmin(fitting / sheet->columns, 3);
    int sample_width = (INNER - (sheet->across - 1) * SAMPLE_GAP) / sheet->across;
    int width = sheet->panel_width = (sample_width - (sheet->columns - 1) * PANEL_GAP) / sheet->columns;
    int height = sheet->panel_height = (int)lround(
        fmax(sheet->recorded ? READABLE_SIDE : SHORTEST_SIDE, fmin(width / aspect, LONGEST_SIDE)));
    sheet->picture_width =
        height < LONGEST_SIDE ? width : (int)lround(fmax(SHORTEST_SIDE, fmin(height * aspect, width)));
}

static int line_height(const Sheet *sheet) {
    return sheet->panel_height + CAPTIONS_HEIGHT - (sheet->ensemble->problem.dims == 2 ? LINE_HEIGHT : 0);
}

// On a linear scale, all but the highest values of such a medium would look alike.
static bool needs_log_scale(const Range *medium) {
    return medium && medium->low > 0 && medium->high > 100 * medium->low;
}

static Scale medium_scale(const Range *medium) {
    return needs_log_scale(medium) ? (Scale){log(medium->low), log(medium->high)}
                                   : (Scale){medium->low, medium->high};
}

// ---- A sample

// A speed reads better as 2370 than as 2.37e+03.
static Label label_of(double value) {
    return label_printf(fabs(value) >= 999.5 && fabs(value) < 99999.5 ? "%.0f" : "%.3g", value);
}

// Draws a panel's picture, and returns its caption. `values` has room for two numbers a pixel. A medium's
// values within solids do not count in its range. The scale of traces and spectra is clipped, since the large
// values beside a source would leave the rest blank.
static Label draw_values(const Sheet *sheet, Box box, const Panel *panel, const Plane *plane,
                         const Plane *solid, double *values) {
    enum { MEANS_SHOWN = 6 };
    int count = box.width * box.height;
    double mean_size = 0, *solids = values + count;
    plane_resample(plane, box.height, box.width, values);
    if (solid->values) plane_resample(solid, box.height, box.width, solids);
    Scale range = scale_empty();
    for (int i = 0; i < count; i++) {
        solids[i] = solid->values && solids[i] >= (panel->medium ? 1e-6 : 0.5);
        mean_size += fabs(values[i]) / count;
        if (panel->medium && solid->values && !solids[i])
            range = scale_join(range, (Scale){values[i], values[i]});
    }
    if (range.low > range.high) range = plane_range(plane);
    bool is_symmetric = is_signed(sheet, panel->medium), is_logarithmic = needs_log_scale(panel->medium);
    bool is_clipped = !output_is_on_grid(panel->slice.output);
    double peak = scale_symmetric(range).high + 0.0,
           shown = is_clipped ? fmin(MEANS_SHOWN * mean_size, peak) : peak;
    Scale scale = panel->medium ? medium_scale(panel->medium) : is_symmetric ? (Scale){-shown, shown} : range;
    Colormap colormap = is_symmetric ? colormap_diverging() : colormap_viridis();
    draw_outline(sheet, box);
    for (int y = 0, i = 0; y < box.height; y++)
        for (int x = 0; x < box.width; x++, i++)
            *canvas_pixel(&sheet->canvas, box.left + x, box.top + y) =
                solids[i] ? stone
                          : colormap_colour(&colormap, scale, is_logarithmic ? log(values[i]) : values[i]);
    if (is_symmetric) return label_printf(is_clipped ? "±%.2g of %.2g" : "±%.3g", shown, peak);
    return label_printf(range.high > range.low ? "%s to %s" : "%s", label_of(range.low).text,
                        label_of(range.high).text);
}

// Its marks are 1, 2 or 5 times a power of ten apart.
static void draw_time_axis(const Sheet *sheet, Box traces) {
    const Problem *problem = &sheet->ensemble->problem;
    double end = problem_trace_time(problem, problem_trace_rows(problem) - 1);
    double least = end * 2 * LINE_HEIGHT / traces.height, step = pow(10, floor(log10(least)));
    step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    double unit = end < 0.01 || end >= 1000 ? pow(1000, floor(log10(end) / 3)) : 1;
    Box label = {traces.left - TIME_AXIS_WIDTH, traces.top - LINE_HEIGHT - 3, TIME_AXIS_WIDTH - 2,
                 LINE_HEIGHT};
    if (unit != 1) canvas_write(&sheet->canvas, label, (Pen){faint}, "1e%.0f", log10(unit));
    label.width = TIME_AXIS_WIDTH - 7;
    for (int mark = 0; mark * step <= end * (1 + 1e-9); mark++) {
        int y = traces.top + (int)lround(mark * step / end * (traces.height - 1));
        label.top = (int)fmin(fmax(y - LINE_HEIGHT / 2.0, traces.top - 4),
                              traces.top + traces.height - LINE_HEIGHT + 4);
        canvas_fill(&sheet->canvas, (Box){traces.left - 5, y, 4, 1}, faint);
        canvas_write(&sheet->canvas, label, (Pen){faint, ALIGN_RIGHT}, "%.3g", mark * step / unit);
    }
}

// A square with a dark rim, wholly within the picture. In 3D it is seen along z.
static void draw_marker(const Sheet *sheet, Box picture, Position position, int size, Colour colour) {
    const Problem *problem = &sheet->ensemble->problem;
    int corner[2], sides[2] = {picture.height, picture.width};
    for (int a = 0; a < 2; a++) {
        double offset = position.along[a] - problem_stored_coordinate(problem, a, 0);
        double share = offset / problem_length(problem, a) + 0.5 / problem->stored_shape[a];
        corner[a] = (int)fmin(fmax(round(share * sides[a] - size / 2.0), 0), sides[a] - size);
    }
    Box box = {picture.left + corner[1], picture.top + corner[0], size, size};
    canvas_fill(&sheet->canvas, box, ink);
    canvas_fill(&sheet->canvas, (Box){box.left + 1, box.top + 1, size - 2, size - 2}, colour);
}

// The receivers are those of the shot that is shown. A few dozen stand for many.
static void draw_survey(const Sheet *sheet, Box picture, const RecipeBook *book) {
    const Problem *problem = &sheet->ensemble->problem;
    const Slice *recorded = sheet->recorded;
    int most = (picture.width + picture.height) / 6,
        receivers = recorded ? slice_size(recorded, AXIS_RECEIVER) : 0;
    for (int r = 0; r < receivers; r += (receivers + most - 1) / most)
        draw_marker(sheet, picture,
                    recipe_receivers(book, problem, book->recipes, recorded->at[AXIS_SHOT])[r], 4, paper);
    for (int64_t e = 0; e < book->emitter_count; e += (book->emitter_count + most - 1) / most)
        draw_marker(sheet, picture, book->emitters[e].position, book->emitter_count > 16 ? 5 : 7, flame);
}

bool sheet_draw_sample(const Sheet *sheet, const Pick *pick, const Panel *panels, const void *const *values,
                       const RecipeBook *book, Error *error) {
    const Problem *problem = &sheet->ensemble->problem;
    SCOPED(memory_free)
    double *pixels =
        memory_allocate((size_t)sheet->panel_width * (size_t)sheet->panel_height, 2 * sizeof *pixels, error);
    if (!pixels) return false;
    Label sample = label_printf("%s %lld:  ", split_names[pick->split], (long long)pick->index);
    for (int i = 0; i < sheet->panel_count; i++) {
        Slice slice = panels[i].slice;
        Plane plane = slice_plane(&slice, problem->dtype, values[slice.output - sheet->outputs]), solid = {0};
        bool is_on_grid = plane.down == AXIS_X;
        slice.output = sheet->solid;
        if (is_on_grid && sheet->solid)
            solid = slice_plane(&slice, problem->dtype, values[sheet->solid - sheet->outputs]);
        int indent = plane.down == AXIS_TRACE_TIME ? TIME_AXIS_WIDTH : 0;
        Box line = {pick->left + i % sheet->columns * (sheet->panel_width + PANEL_GAP) + indent,
                    pick->top + i / sheet->columns * line_height(sheet), sheet->panel_width - indent,
                    LINE_HEIGHT};
        Box box = {line.left, line.top + LINE_HEIGHT + 3, is_on_grid ? sheet->picture_width : line.width,
                   sheet->panel_height};
        canvas_write(&sheet->canvas, line, (Pen){ink}, "%s%s", i ? "" : sample.text, panels[i].title.text);
        Label caption = draw_values(sheet, box, &panels[i], &plane, &solid, pixels);
        line.top = box.top + box.height + 3;
        line.top += canvas_write(&sheet->canvas, line, (Pen){faint}, "%s", caption.text);
        if (indent) draw_time_axis(sheet, box);
        if (i == sheet->map_panel) draw_survey(sheet, box, book);
        if (problem->dims == 3 && is_on_grid)
            canvas_write(&sheet->canvas, line, (Pen){faint}, "at z = %.3g",
                         problem_stored_coordinate(problem, 2, slice.at[AXIS_Z]));
    }
    return true;
}

// ---- What surrounds the samples. Each part is given its top, and returns its bottom.

static void word_header(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    word_count(text, samples_total(ensemble->samples), "sample");
    text_add(text, " of ");
    word_equation(text, ensemble);
    text_add(text, "  ·  ");
    word_shape(text, problem->shape, problem->dims);
    text_add(text, " cells");
    if (problem_stored_cells(problem) != problem_cells(problem)) {
        text_add(text, ", stored as ");
        word_shape(text, problem->stored_shape, problem->dims);
    }
    if (ensemble->label_error.samples)
        text_printf(text, "  ·  label error %.2g%%", 100 * ensemble->label_error.mean);
    text_add(text, "  ·  boundary: ");
    word_boundary(text, problem);
}

static int draw_rule(const Sheet *sheet, int top) {
    canvas_fill(&sheet->canvas, (Box){MARGIN, top + 4, INNER, 1}, rule);
    return top + 13;
}

// The picks are those of one family.
static int draw_family(const Sheet *sheet, int top, Pick *picks, int count) {
    const Family *family = &sheet->ensemble->families[picks->family];
    top = draw_rule(sheet, top);
    canvas_write(&sheet->canvas, (Box){MARGIN, top, INNER / 2, LINE_HEIGHT}, (Pen){ink, .bold = true}, "%s",
                 family->name);
    canvas_write(&sheet->canvas, (Box){WIDTH / 2, top, INNER / 2, LINE_HEIGHT}, (Pen){faint, ALIGN_RIGHT},
                 "family %d  ·  %s  ·  weight %g", picks->family, family->type, family->weight);
    int width = sheet->columns * (sheet->panel_width + PANEL_GAP) - PANEL_GAP + SAMPLE_GAP;
    int height = (sheet->panel_count + sheet->columns - 1) / sheet->columns * line_height(sheet);
    for (int i = 0; i < count; i++) {
        picks[i].left = MARGIN + i % sheet->across * width;
        picks[i].top = top + LINE_HEIGHT + 3 + i / sheet->across * height;
    }
    return picks[count - 1].top + height;
}

// Colour bar `number`, which is for a medium, or else for the field.
static int draw_bar(const Sheet *sheet, int top, int number, const char *title, const Range *medium) {
    static const char *const field_marks[2][3] = {{"lowest", "", "highest"}, {"−peak", "0", "+peak"}};
    Colormap colormap = is_signed(sheet, medium) ? colormap_diverging() : colormap_viridis();
    top += number / BARS_ACROSS * BAR_LINE_HEIGHT;
    Box line = {MARGIN + number % BARS_ACROSS * (BAR_WIDTH + 2 * SAMPLE_GAP), top, BAR_WIDTH, LINE_HEIGHT};
    Box bar = {line.left, top + LINE_HEIGHT + 3, BAR_WIDTH, BAR_HEIGHT};
    canvas_write(&sheet->canvas, line, (Pen){ink}, "%s%s", title,
                 medium ? "" : ", on each panel's own scale");
    draw_outline(sheet, bar);
    for (int x = 0; x < bar.width; x++)
        canvas_fill(&sheet->canvas, (Box){bar.left + x, bar.top, 1, bar.height},
                    colormap_colour(&colormap, (Scale){0, bar.width - 1}, x));
    line.top = bar.top + bar.height + 3;
    Scale scale = medium ? medium_scale(medium) : (Scale){0};
    for (Alignment place = ALIGN_LEFT; place <= ALIGN_RIGHT; place++) {
        double mark = scale.low + (scale.high - scale.low) * place / 2;
        Label value = label_printf("%.4g", needs_log_scale(medium) ? exp(mark) : mark);
        canvas_write(&sheet->canvas, line, (Pen){faint, place}, "%s",
                     medium ? value.text : field_marks[is_signed(sheet, NULL)][place]);
    }
    return top + BAR_LINE_HEIGHT;
}

static int draw_footer(const Sheet *sheet, int top, int families) {
    const Ensemble *ensemble = sheet->ensemble;
    const Problem *problem = &ensemble->problem;
    bool shows_record = problem->record != RECORD_FIELD && !sheet->outputs->time_varying;
    top = draw_rule(sheet, top);
    int bars = 0,
        bottom =
            draw_bar(sheet, top, bars++,
                     shows_record ? record_names[problem->record] : problem->equation->fields[0].name, NULL);
    for (const Panel *panel = sheet->panels; panel < sheet->panels + sheet->panel_count; panel++)
        if (panel->medium && panel->medium->low < panel->medium->high)
            bottom =
                draw_bar(sheet, top, bars++,
                         ensemble->equation_type->materials[panel->slice.output->index].title, panel->medium);
    Box line = {MARGIN, bottom, INNER, LINE_HEIGHT};
    canvas_write(&sheet->canvas, line, (Pen){faint}, "x runs down and y across.%s%s%s",
                 sheet->solid ? "  Solids are grey." : "",
                 problem->has_emitters ? "  Sources are orange." : "",
                 !sheet->recorded ? ""
                 : slice_size(sheet->recorded, AXIS_FREQUENCY)
                     ? "  Receivers are white.  At the receivers, shots run down."
                     : "  Receivers are white.  In traces, time runs down.");
    if (families < ensemble->family_count)
        canvas_write(&sheet->canvas, line, (Pen){faint, ALIGN_RIGHT},
                     "This sheet shows %d of the %d families.", families, ensemble->family_count);
    return bottom + LINE_HEIGHT;
}

static int draw_surroundings(Sheet *sheet, const char *header) {
    Box line = {MARGIN, MARGIN, INNER, LINE_HEIGHT},
        lines = {MARGIN, MARGIN + LINE_HEIGHT + 2, INNER, 2 * LINE_HEIGHT};
    canvas_write(&sheet->canvas, line, (Pen){ink, .bold = true}, "%s", sheet->ensemble->name);
    int top = lines.top + canvas_write(&sheet->canvas, lines, (Pen){faint}, "%s", header) + 4, families = 0;
    for (Pick *first = sheet->picks, *end = first; first < sheet->picks + sheet->pick_count;
         first = end, families++) {
        while (end < sheet->picks + sheet->pick_count && end->family == first->family) end++;
        top = draw_family(sheet, top, first, (int)(end - first));
    }
    return draw_footer(sheet, top, families) + MARGIN;
}

// Drawing on the canvas while it is still empty changes nothing, and finds the height that it needs.
bool sheet_create(Sheet *sheet, Error *error) {
    SCOPED(text_free) Text header = {0};
    word_header(&header, sheet->ensemble);
    if (header.failed) return error_no_memory(error);
    int height = draw_surroundings(sheet, header.bytes);
    sheet->canvas =
        (Picture){height, WIDTH, PIXELS_RGB, memory_allocate((size_t)height * WIDTH, PIXELS_RGB, error)};
    if (!sheet->canvas.pixels) return false;
    canvas_fill(&sheet->canvas, (Box){0, 0, WIDTH, height}, paper);
    draw_surroundings(sheet, header.bytes);
    return true;
}
