#include "generator/pictures/sheet.h"

#include "generator/ensemble/wording.h"
#include "kernels/output/output.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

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
    HEADER_HEIGHT = MARGIN + 4 * LINE_HEIGHT + 6,
    FAMILY_HEIGHT = LINE_HEIGHT + 16,
    CAPTIONS_HEIGHT = 3 * LINE_HEIGHT + 16, // of a row, besides its panels
    BAR_LINE_HEIGHT = 2 * LINE_HEIGHT + 26,
    BARS_ACROSS = 3,
    FOOTER_HEIGHT = (MAX_MAPS / BARS_ACROSS + 1) * BAR_LINE_HEIGHT + 3 * LINE_HEIGHT + MARGIN,
    BAR_WIDTH = 320,
    BAR_HEIGHT = 12,
};

static const Colour paper = {255, 255, 255}, ink = {28, 32, 40}, faint = {104, 112, 124},
                    rule = {208, 213, 220}, stone = {140, 140, 140}, flame = {255, 96, 0};

// Waves swing about zero; heat and tracers do not.
static bool is_signed(const Sheet *sheet) {
    return sheet->ensemble->equation_type->motion == MOTION_WAVE;
}

PRINTF_LIKE(4, 5) static void write_line(Sheet *sheet, Box box, Pen pen, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(line, sizeof line, format, arguments) > 0) canvas_write(&sheet->canvas, box, pen, line);
    va_end(arguments);
}

static void describe_run(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    word_count(text, ensemble_total_samples(ensemble), "sample");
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

static bool draw_header(Sheet *sheet, Error *error) {
    const Ensemble *ensemble = sheet->ensemble;
    Text text = {0};
    sheet->top = MARGIN;
    sheet->top += canvas_write(&sheet->canvas, (Box){MARGIN, sheet->top, INNER, LINE_HEIGHT},
                               (Pen){ink, .bold = true}, ensemble->name) +
                  2;
    describe_run(&text, ensemble);
    sheet->top += canvas_write(&sheet->canvas, (Box){MARGIN, sheet->top, INNER, 2 * LINE_HEIGHT},
                               (Pen){faint}, text_get(&text)) +
                  4;
    bool drawn = !text.failed || error_no_memory(error);
    text_free(&text);
    return drawn;
}

// Panels keep the domain's proportions, short of becoming slivers. The wider the domain is, the fewer lie
// side by side, until a sample's own panels lie below one another.
Sheet sheet_lay_out(const Ensemble *ensemble, int panels) {
    const Problem *problem = &ensemble->problem;
    double aspect = problem_length(problem, 1) / problem_length(problem, 0);
    int fitting = (int)fmax(INNER / (READABLE_SIDE * fmax(aspect, 1.4) + PANEL_GAP), 1);
    Sheet sheet = {ensemble, .panels = panels, .columns = fitting < panels ? fitting : panels,
                   .across = (int)fmin(fmax(1, floor((double)fitting / panels)), 3)};
    int sample_width = (INNER - (sheet.across - 1) * SAMPLE_GAP) / sheet.across;
    sheet.panel_width = (sample_width - (sheet.columns - 1) * PANEL_GAP) / sheet.columns;
    double least = problem->receivers ? READABLE_SIDE : SHORTEST_SIDE;
    sheet.panel_height = (int)lround(fmax(least, fmin(sheet.panel_width / aspect, LONGEST_SIDE)));
    sheet.picture_width =
        sheet.panel_height < LONGEST_SIDE
            ? sheet.panel_width
            : (int)lround(fmax(SHORTEST_SIDE, fmin(LONGEST_SIDE * aspect, sheet.panel_width)));
    return sheet;
}

static int line_height(const Sheet *sheet) {
    return sheet->panel_height + CAPTIONS_HEIGHT - (sheet->ensemble->problem.dims == 2 ? LINE_HEIGHT : 0);
}

static int sample_height(const Sheet *sheet) {
    return (sheet->panels + sheet->columns - 1) / sheet->columns * line_height(sheet);
}

bool sheet_create(Sheet *sheet, int families, int rows, Error *error) {
    size_t pixels = (size_t)sheet->panel_width * (size_t)sheet->panel_height;
    sheet->values = calloc(2 * pixels, sizeof *sheet->values);
    if (!sheet->values) return error_no_memory(error);
    sheet->solids = sheet->values + pixels;
    int height = HEADER_HEIGHT + families * FAMILY_HEIGHT + rows * sample_height(sheet) + FOOTER_HEIGHT;
    return canvas_create(&sheet->canvas, WIDTH, height, paper, error) && draw_header(sheet, error);
}

void sheet_free(Sheet *sheet) {
    canvas_free(&sheet->canvas);
    free(sheet->values);
}

static void end_row(Sheet *sheet) {
    if (sheet->column > 0) sheet->top += sample_height(sheet);
    sheet->column = 0;
}

static void start_section(Sheet *sheet) {
    end_row(sheet);
    canvas_fill(&sheet->canvas, (Box){MARGIN, sheet->top + 4, INNER, 1}, rule);
    sheet->top += 13;
}

void sheet_add_family(Sheet *sheet, int family) {
    const Family *shown = &sheet->ensemble->families[family];
    start_section(sheet);
    canvas_write(&sheet->canvas, (Box){MARGIN, sheet->top, INNER / 2, LINE_HEIGHT}, (Pen){ink, .bold = true},
                 shown->name);
    write_line(sheet, (Box){WIDTH / 2, sheet->top, INNER / 2, LINE_HEIGHT}, (Pen){faint, ALIGN_RIGHT},
               "family %d  ·  %s  ·  weight %g", family, shown->type, shown->weight);
    sheet->top += LINE_HEIGHT + 3;
}

// On a linear scale, all but the highest values of such a medium would look alike.
static bool needs_log_scale(const Range *medium) {
    return medium && medium->low > 0 && medium->high > 100 * medium->low;
}

static Scale medium_scale(const Range *medium) {
    return needs_log_scale(medium) ? (Scale){log(medium->low), log(medium->high)}
                                   : (Scale){medium->low, medium->high};
}

static void draw_outline(Sheet *sheet, Box box) {
    canvas_fill(&sheet->canvas, (Box){box.left - 1, box.top - 1, box.width + 2, box.height + 2}, rule);
}

// A speed reads better as 2370 than as 2.37e+03.
static Label label_of(double value) {
    return label_printf(fabs(value) >= 999.5 && fabs(value) < 99999.5 ? "%.0f" : "%.3g", value);
}

// Fills the sheet's pixels, and returns the range of the values that show. A medium's values in solids do
// not.
static Scale sample_panel(Sheet *sheet, Box box, const Panel *panel, double *mean_size) {
    int count = box.width * box.height;
    plane_resample(&panel->plane, box.height, box.width, sheet->values);
    if (panel->solid.first) plane_resample(&panel->solid, box.height, box.width, sheet->solids);
    Scale fluid = scale_empty();
    for (int i = 0; i < count; i++) {
        sheet->solids[i] = panel->solid.first && sheet->solids[i] >= (panel->medium ? 1e-6 : 0.5);
        *mean_size += fabs(sheet->values[i]) / count;
        if (!sheet->solids[i])
            fluid = (Scale){fmin(fluid.low, sheet->values[i]), fmax(fluid.high, sheet->values[i])};
    }
    return panel->medium && panel->solid.first && fluid.low <= fluid.high ? fluid
                                                                          : plane_range(&panel->plane);
}

// Beside a source the field would leave the rest of a panel blank, so there the scale is cut at a few times
// its mean size.
static void draw_values(Sheet *sheet, Box box, const Panel *panel, int caption_width) {
    enum { MEANS_SHOWN = 6 };
    double mean_size = 0;
    bool is_symmetric = !panel->medium && is_signed(sheet),
         is_cut = is_symmetric && panel->kind != PANEL_FIELD;
    Scale range = sample_panel(sheet, box, panel, &mean_size);
    double peak = scale_symmetric(range).high, shown = is_cut ? fmin(MEANS_SHOWN * mean_size, peak) : peak;
    Scale scale = panel->medium ? medium_scale(panel->medium) : is_symmetric ? (Scale){-shown, shown} : range;
    Colormap colormap = is_symmetric ? colormap_diverging() : colormap_viridis();
    draw_outline(sheet, box);
    for (int i = 0; i < box.width * box.height; i++) {
        double value = needs_log_scale(panel->medium) ? log(sheet->values[i]) : sheet->values[i];
        canvas_fill(&sheet->canvas, (Box){box.left + i % box.width, box.top + i / box.width, 1, 1},
                    sheet->solids[i] ? stone : colormap_colour(&colormap, scale, value));
    }
    Box line = {box.left, box.top + box.height + 3, caption_width, LINE_HEIGHT};
    if (is_cut)
        write_line(sheet, line, (Pen){faint}, "±%.2g of %.2g", shown + 0.0, peak + 0.0);
    else if (is_symmetric)
        write_line(sheet, line, (Pen){faint}, "±%.3g", peak + 0.0);
    else
        write_line(sheet, line, (Pen){faint}, range.high > range.low ? "%s to %s" : "%s",
                   label_of(range.low).text, label_of(range.high).text);
}

// Its marks are 1, 2 or 5 times a power of ten apart.
static void draw_time_axis(Sheet *sheet, Box gather) {
    const Problem *problem = &sheet->ensemble->problem;
    double end = problem_trace_time(problem, problem_trace_rows(problem) - 1);
    double least = end * 2 * LINE_HEIGHT / gather.height, step = pow(10, floor(log10(least)));
    step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    double unit = end < 0.01 || end >= 1000 ? pow(1000, floor(log10(end) / 3)) : 1;
    for (int mark = 0; mark * step <= end * (1 + 1e-9); mark++) {
        int y = gather.top + (int)lround(mark * step / end * (gather.height - 1));
        int top = (int)fmin(fmax(y - LINE_HEIGHT / 2.0, gather.top - 4),
                            gather.top + gather.height - LINE_HEIGHT + 4);
        canvas_fill(&sheet->canvas, (Box){gather.left - 5, y, 4, 1}, faint);
        write_line(sheet, (Box){gather.left - TIME_AXIS_WIDTH, top, TIME_AXIS_WIDTH - 7, LINE_HEIGHT},
                   (Pen){faint, ALIGN_RIGHT}, "%.3g", mark * step / unit);
    }
    if (unit != 1)
        write_line(sheet,
                   (Box){gather.left - TIME_AXIS_WIDTH, gather.top - LINE_HEIGHT - 3, TIME_AXIS_WIDTH - 2,
                         LINE_HEIGHT},
                   (Pen){faint}, "1e%.0f", log10(unit));
}

// A square with a dark rim, wholly within the picture. In 3D it is seen along z.
static void draw_marker(Sheet *sheet, Box picture, Position position, int size, Colour colour) {
    const Problem *problem = &sheet->ensemble->problem;
    int corner[2], sides[2] = {picture.height, picture.width};
    for (int a = 0; a < 2; a++) {
        double first = problem_stored_coordinate(problem, a, 0) / problem_length(problem, a) -
                       0.5 / problem->stored_shape[a];
        double share = position.along[a] / problem_length(problem, a) - first;
        corner[a] = (int)fmin(fmax(round(share * sides[a] - size / 2.0), 0), sides[a] - size);
    }
    Box box = {picture.left + corner[1], picture.top + corner[0], size, size};
    canvas_fill(&sheet->canvas, box, ink);
    canvas_fill(&sheet->canvas, (Box){box.left + 1, box.top + 1, size - 2, size - 2}, colour);
}

// The receivers are those of the shot that is shown. A few dozen stand for many.
static void draw_survey(Sheet *sheet, Box picture, const RecipeBook *book) {
    const Problem *problem = &sheet->ensemble->problem;
    int most = (picture.width + picture.height) / 6, every = (problem->receivers + most - 1) / most;
    for (int r = 0; r < problem->receivers; r += every)
        draw_marker(sheet, picture, recipe_receivers(book, problem, book->recipes, problem->shots / 2)[r], 4,
                    paper);
    for (int64_t e = 0; e < book->emitter_count; e += (book->emitter_count + most - 1) / most)
        draw_marker(sheet, picture, book->emitters[e].position, book->emitter_count > 16 ? 5 : 7, flame);
}

static void draw_panel(Sheet *sheet, int left, int top, const Panel *panel, const RecipeBook *book) {
    const Problem *problem = &sheet->ensemble->problem;
    bool is_on_grid = panel->kind != PANEL_GATHER && panel->kind != PANEL_MATRIX;
    int axis = panel->kind == PANEL_GATHER ? TIME_AXIS_WIDTH : 0;
    Box box = {left + axis, top, is_on_grid ? sheet->picture_width : sheet->panel_width - axis,
               sheet->panel_height};
    draw_values(sheet, box, panel, sheet->panel_width - axis);
    if (axis) draw_time_axis(sheet, box);
    if (panel->shows_survey) draw_survey(sheet, box, book);
    if (problem->dims == 3 && is_on_grid)
        write_line(sheet, (Box){left, top + box.height + 3 + LINE_HEIGHT, sheet->panel_width, LINE_HEIGHT},
                   (Pen){faint}, "at z = %.3g",
                   problem_stored_coordinate(problem, panel->slice.axis, panel->slice.index));
}

void sheet_add_sample(Sheet *sheet, Split split, int64_t index, const Panel *panels, const RecipeBook *book) {
    if (sheet->column == sheet->across) end_row(sheet);
    int pitch = sheet->panel_width + PANEL_GAP;
    int first = MARGIN + sheet->column++ * (sheet->columns * pitch - PANEL_GAP + SAMPLE_GAP);
    Label sample = label_printf("%s %lld:  ", split_names[split], (long long)index);
    for (int i = 0; i < sheet->panels; i++) {
        int left = first + i % sheet->columns * pitch,
            top = sheet->top + i / sheet->columns * line_height(sheet);
        int indent = panels[i].kind == PANEL_GATHER ? TIME_AXIS_WIDTH : 0;
        write_line(sheet, (Box){left + indent, top, sheet->panel_width - indent, LINE_HEIGHT}, (Pen){ink},
                   "%s%s", i ? "" : sample.text, panels[i].title.text);
        draw_panel(sheet, left, top + LINE_HEIGHT + 3, &panels[i], book);
    }
}

// `marks` are for its left end, middle and right end.
static void draw_bar(Sheet *sheet, const char *title, const char *remark, const Colormap *colormap,
                     const Label marks[3]) {
    if (sheet->column == BARS_ACROSS) sheet->column = 0, sheet->top += BAR_LINE_HEIGHT;
    Box line = {MARGIN + sheet->column++ * (BAR_WIDTH + 2 * SAMPLE_GAP), sheet->top, BAR_WIDTH, LINE_HEIGHT};
    write_line(sheet, line, (Pen){ink}, "%s%s", title, remark);
    Box bar = {line.left, line.top + LINE_HEIGHT + 3, BAR_WIDTH, BAR_HEIGHT};
    draw_outline(sheet, bar);
    for (int x = 0; x < bar.width; x++)
        canvas_fill(&sheet->canvas, (Box){bar.left + x, bar.top, 1, bar.height},
                    colormap_colour(colormap, (Scale){0, bar.width - 1}, x));
    line.top = bar.top + bar.height + 3;
    for (int i = 0; i < 3; i++) canvas_write(&sheet->canvas, line, (Pen){faint, (Alignment)i}, marks[i].text);
}

static void draw_field_bar(Sheet *sheet) {
    static const Label signed_marks[] = {{"−peak"}, {"0"}, {"+peak"}},
                       marks[] = {{"lowest"}, {""}, {"highest"}};
    Colormap colormap = is_signed(sheet) ? colormap_diverging() : colormap_viridis();
    const Problem *problem = &sheet->ensemble->problem;
    bool shows_record = problem->record != RECORD_FIELD && problem->shots;
    draw_bar(sheet, shows_record ? record_names[problem->record] : problem->equation->fields[0].name,
             ", on each panel's own scale", &colormap, is_signed(sheet) ? signed_marks : marks);
}

static void draw_medium_bar(Sheet *sheet, const char *title, const Range *medium) {
    Scale scale = medium_scale(medium);
    Label marks[3];
    for (int i = 0; i < 3; i++) {
        double mark = scale.low + (scale.high - scale.low) * i / 2;
        marks[i] = label_printf("%.4g", needs_log_scale(medium) ? exp(mark) : mark);
    }
    Colormap colormap = colormap_viridis();
    draw_bar(sheet, title, "", &colormap, marks);
}

bool sheet_finish(Sheet *sheet, int families, Text *png, Error *error) {
    const Ensemble *ensemble = sheet->ensemble;
    start_section(sheet);
    draw_field_bar(sheet);
    const Problem *problem = &ensemble->problem;
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (problem->bounds.maps[m].low < problem->bounds.maps[m].high &&
            !problem->equation->materials[m].is_mask)
            draw_medium_bar(sheet, ensemble->equation_type->materials[m].title, &problem->bounds.maps[m]);
    sheet->top += BAR_LINE_HEIGHT;
    Box line = {MARGIN, sheet->top, INNER, LINE_HEIGHT};
    write_line(sheet, line, (Pen){faint}, "x runs down and y across.%s%s%s%s",
               problem->obstacles ? "  Solids are grey." : "",
               problem->has_emitters ? "  Sources are orange." : "",
               problem->receivers ? "  Receivers are white." : "",
               !problem->receivers        ? ""
               : problem->frequency_count ? "  At the receivers, shots run down."
                                          : "  In traces, time runs down.");
    if (families < ensemble->family_count)
        write_line(sheet, line, (Pen){faint, ALIGN_RIGHT}, "This sheet shows %d of the %d families.",
                   families, ensemble->family_count);
    sheet->top += LINE_HEIGHT;
    if (sheet->top + MARGIN < sheet->canvas.height) sheet->canvas.height = sheet->top + MARGIN;
    return canvas_encode(&sheet->canvas, png, error);
}
