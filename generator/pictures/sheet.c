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
    SHORTEST_SIDE = 24,
    HEADER_HEIGHT = MARGIN + 4 * LINE_HEIGHT + 6,
    FAMILY_HEIGHT = LINE_HEIGHT + 16,
    CAPTIONS_HEIGHT = 3 * LINE_HEIGHT + 16, // of a row, besides its panels
    FOOTER_HEIGHT = 6 * LINE_HEIGHT + MARGIN,
    BAR_WIDTH = 320,
    BAR_HEIGHT = 12,
};

static const Colour paper = {255, 255, 255}, ink = {28, 32, 40}, faint = {104, 112, 124},
                    rule = {208, 213, 220};

static int panels_of_sample(const Problem *problem) {
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs), panels = outputs[0].time_varying ? 2 : 0;
    for (int o = 0; o < count; o++)
        panels += outputs[o].source == FROM_MATERIAL || outputs[o].source == FROM_RECEIVERS;
    return panels;
}

int sheet_samples_across(const Problem *problem) {
    return panels_of_sample(problem) == 2 ? 3 : 2;
}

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
    text_add(text, "  ·  ");
    word_count(text, problem->steps, "step");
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

// Panels keep the domain's proportions, short of becoming slivers.
static void fit_panels(Sheet *sheet) {
    const int *shape = sheet->ensemble->problem.shape;
    int sample_width = (INNER - (sheet->across - 1) * SAMPLE_GAP) / sheet->across;
    sheet->panel_width = (sample_width - (sheet->panels - 1) * PANEL_GAP) / sheet->panels;
    double height = (double)sheet->panel_width * shape[0] / shape[1];
    sheet->panel_height = (int)lround(fmax(SHORTEST_SIDE, fmin(height, 1.5 * sheet->panel_width)));
}

static int picture_width(const Sheet *sheet) {
    const int *shape = sheet->ensemble->problem.shape;
    if (shape[0] < 1.5 * shape[1]) return sheet->panel_width;
    double width = (double)sheet->panel_height * shape[1] / shape[0];
    return (int)lround(fmax(SHORTEST_SIDE, fmin(width, sheet->panel_width)));
}

bool sheet_create(Sheet *sheet, const Ensemble *ensemble, int families, int rows, Error *error) {
    const Problem *problem = &ensemble->problem;
    *sheet = (Sheet){ensemble, .panels = panels_of_sample(problem), .across = sheet_samples_across(problem)};
    fit_panels(sheet);
    sheet->values = calloc((size_t)sheet->panel_width * (size_t)sheet->panel_height, sizeof *sheet->values);
    if (!sheet->values) return error_no_memory(error);
    int height = HEADER_HEIGHT + families * FAMILY_HEIGHT + rows * (sheet->panel_height + CAPTIONS_HEIGHT) +
                 FOOTER_HEIGHT;
    return canvas_create(&sheet->canvas, WIDTH, height, paper, error) && draw_header(sheet, error);
}

void sheet_free(Sheet *sheet) {
    canvas_free(&sheet->canvas);
    free(sheet->values);
}

static void end_row(Sheet *sheet) {
    int captions = CAPTIONS_HEIGHT - (sheet->ensemble->problem.dims == 2 ? LINE_HEIGHT : 0);
    if (sheet->column > 0) sheet->top += sheet->panel_height + captions;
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
    return medium && medium->high > 100 * medium->low;
}

static Scale medium_scale(const Range *medium) {
    return needs_log_scale(medium) ? (Scale){log(medium->low), log(medium->high)}
                                   : (Scale){medium->low, medium->high};
}

static void draw_outline(Sheet *sheet, Box box) {
    canvas_fill(&sheet->canvas, (Box){box.left - 1, box.top - 1, box.width + 2, box.height + 2}, rule);
}

static void draw_values(Sheet *sheet, Box box, const Panel *panel, const Colormap *colormap, Scale scale) {
    draw_outline(sheet, box);
    plane_resample(&panel->plane, box.height, box.width, sheet->values);
    bool is_logarithmic = needs_log_scale(panel->medium);
    const double *value = sheet->values;
    for (int y = box.top; y < box.top + box.height; y++)
        for (int x = box.left; x < box.left + box.width; x++, value++)
            canvas_fill(&sheet->canvas, (Box){x, y, 1, 1},
                        colormap_colour(colormap, scale, is_logarithmic ? log(*value) : *value));
}

// A speed reads better as 2370 than as 2.37e+03.
static Label label_of(double value) {
    return label_printf(fabs(value) >= 999.5 && fabs(value) < 99999.5 ? "%.0f" : "%.3g", value);
}

// The direct wave beside a source would leave the rest of a gather blank, so the scale is cut at a few times
// its mean size.
static void draw_gather(Sheet *sheet, int left, int top, const Panel *panel) {
    enum { MEANS_SHOWN = 6 };
    Box box = {left, top, sheet->panel_width, sheet->panel_height};
    double sizes = 0, peak = scale_symmetric(plane_range(&panel->plane)).high;
    plane_resample(&panel->plane, box.height, box.width, sheet->values);
    for (int i = 0; i < box.width * box.height; i++) sizes += fabs(sheet->values[i]);
    double cut = fmin(MEANS_SHOWN * sizes / (box.width * box.height), peak);
    Colormap colormap = colormap_diverging();
    draw_values(sheet, box, panel, &colormap, (Scale){-cut, cut});
    write_line(sheet, (Box){left, top + box.height + 3, box.width, LINE_HEIGHT}, (Pen){faint},
               "±%.2g of %.2g", cut + 0.0, peak + 0.0);
}

static void draw_panel(Sheet *sheet, int left, int top, const Panel *panel) {
    bool symmetric = !panel->medium && is_signed(sheet);
    Scale range = plane_range(&panel->plane);
    Scale scale = panel->medium ? medium_scale(panel->medium) : symmetric ? scale_symmetric(range) : range;
    Colormap colormap = symmetric ? colormap_diverging() : colormap_viridis();
    draw_values(sheet, (Box){left, top, picture_width(sheet), sheet->panel_height}, panel, &colormap, scale);

    Box line = {left, top + sheet->panel_height + 3, sheet->panel_width, LINE_HEIGHT};
    if (symmetric)
        write_line(sheet, line, (Pen){faint}, "±%.3g", scale.high + 0.0);
    else
        write_line(sheet, line, (Pen){faint}, range.high > range.low ? "%s to %s" : "%s",
                   label_of(range.low).text, label_of(range.high).text);
    const Problem *problem = &sheet->ensemble->problem;
    line.top += LINE_HEIGHT;
    if (problem->dims == 3)
        write_line(sheet, line, (Pen){faint}, "at z = %.3g",
                   problem_stored_coordinate(problem, panel->slice.axis, panel->slice.index));
}

void sheet_add_sample(Sheet *sheet, Split split, int64_t index, const Panel *panels) {
    if (sheet->column == sheet->across) end_row(sheet);
    int pitch = sheet->panel_width + PANEL_GAP;
    int left = MARGIN + sheet->column++ * (sheet->panels * pitch - PANEL_GAP + SAMPLE_GAP);
    Label sample = label_printf("%s %lld:  ", split_names[split], (long long)index);
    for (int i = 0; i < sheet->panels; i++, left += pitch) {
        write_line(sheet, (Box){left, sheet->top, sheet->panel_width, LINE_HEIGHT}, (Pen){ink}, "%s%s",
                   i ? "" : sample.text, panels[i].title.text);
        (panels[i].is_gather ? draw_gather : draw_panel)(sheet, left, sheet->top + LINE_HEIGHT + 3,
                                                         &panels[i]);
    }
}

// `marks` are for its left end, middle and right end.
static void draw_bar(Sheet *sheet, const char *title, const char *remark, const Colormap *colormap,
                     const Label marks[3]) {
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
    draw_bar(sheet, sheet->ensemble->problem.equation->fields[0].name, ", on each panel's own scale",
             &colormap, is_signed(sheet) ? signed_marks : marks);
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
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (ensemble->problem.variation[m] != SAME_EVERYWHERE)
            draw_medium_bar(sheet, ensemble->equation_type->materials[m].title,
                            &ensemble->problem.bounds.maps[m]);
    sheet->top += 2 * LINE_HEIGHT + BAR_HEIGHT + 14;
    Box line = {MARGIN, sheet->top, INNER, LINE_HEIGHT};
    write_line(sheet, line, (Pen){faint}, "x runs down and y across.  %s",
               ensemble->problem.receivers ? "In traces, time runs down and the receivers across." : "");
    if (families < ensemble->family_count)
        write_line(sheet, line, (Pen){faint, ALIGN_RIGHT}, "This sheet shows %d of the %d families.",
                   families, ensemble->family_count);
    sheet->top += LINE_HEIGHT;
    if (sheet->top + MARGIN < sheet->canvas.height) sheet->canvas.height = sheet->top + MARGIN;
    return canvas_encode(&sheet->canvas, png, error);
}
