#include "generator/pictures/preview.h"

#include "generator/ensemble/equation_type.h"
#include "generator/ensemble/sample.h"
#include "generator/pictures/sheet.h"
#include "generator/run/cost.h"
#include "generator/run/worker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 6, SEARCHED = 1 << 16 }; // for a family, and in a split

// Beyond these totals, each family gets one sample.
static const double BYTES_AFFORDED = 5e8, UPDATES_AFFORDED = 3e10;

typedef struct {
    int count;
    struct {
        Split split;
        int64_t index;
    } samples[MOST_SAMPLES];
} Picks;

typedef struct {
    const Ensemble *ensemble;
    const Problem *layout; // of the fields that the source gives
    SampleSource source;
    Picks *picks; // for each family
    Sheet sheet;
} Preview;

static int leading_families(const Ensemble *ensemble) {
    return ensemble->family_count < SHEET_FAMILIES ? ensemble->family_count : SHEET_FAMILIES;
}

static int samples_a_family(const Sheet *sheet) {
    const Ensemble *ensemble = sheet->ensemble;
    const Problem *problem = &ensemble->problem;
    int families = leading_families(ensemble);
    double updates = cost_work(problem);
    double afforded = fmin(BYTES_AFFORDED / (double)output_sample_bytes(problem), UPDATES_AFFORDED / updates);
    return (int)fmax(1, fmin(afforded / families, sheet->across * (families <= 2 ? 2 : 1)));
}

// Each family's first samples.
static void pick_samples(const Sheet *sheet, Picks *picks) {
    const Ensemble *ensemble = sheet->ensemble;
    int wanted = samples_a_family(sheet), missing = wanted * leading_families(ensemble);
    for (Split split = 0; split < SPLIT_COUNT; split++)
        for (int64_t index = 0; missing > 0 && index < ensemble->samples[split] && index < SEARCHED;
             index++) {
            int family = sample_family(ensemble, split, index);
            if (family < 0 || picks[family].count == wanted) continue;
            picks[family].samples[picks[family].count].split = split;
            picks[family].samples[picks[family].count++].index = index;
            missing -= family < SHEET_FAMILIES;
        }
}

// The panels of one sample, as they are listed.
typedef struct {
    const Ensemble *ensemble;
    const Problem *problem;
    const Output *outputs;
    const void *const *values; // NULL if they are only counted
    Panel items[SHEET_PANELS];
    int count;
    double time_share; // see problem_time_share
} Panels;

// The indices of a frame's strongest value. A slice through the middle would miss most small sources.
static void find_peak(const Panels *panels, int frame, int at[AXIS_COUNT]) {
    enum { RUN = 1024 };
    const Problem *problem = panels->problem;
    const Output *field = panels->outputs;
    int64_t total = problem_stored_cells(problem) * field->interleaved;
    double peak = 0, values[RUN];
    if (!panels->values || (problem->dims == 2 && field->interleaved == 1)) return;
    for (int64_t first = 0; first < total; first += RUN) {
        int64_t count = total - first < RUN ? total - first : RUN;
        output_widen(problem->dtype,
                     (const char *)panels->values[0] +
                         (size_t)(frame * total + first) * number_type_size(problem->dtype),
                     1, count, values);
        for (int64_t i = 0; i < count; i++) {
            if (!(fabs(values[i]) > peak)) continue;
            peak = fabs(values[i]);
            at[AXIS_COMPONENT] = (int)((first + i) % field->interleaved);
            at[AXIS_X + 2] =
                (int)((first + i) / field->interleaved % problem->stored_shape[problem->dims - 1]);
        }
    }
}

static Panel *add_panel(Panels *panels, PanelKind kind, Label title, int output, const int at[AXIS_COUNT]) {
    const Problem *problem = panels->problem;
    Panel *panel = &panels->items[panels->count++];
    *panel = (Panel){kind, title, .slice = {2, at[AXIS_X + 2]}};
    if (!panels->values) return panel;
    OutputAxis down = kind == PANEL_GATHER ? AXIS_TRACE_TIME : kind == PANEL_MATRIX ? AXIS_SHOT : AXIS_X;
    panel->plane = plane_between(&panels->outputs[output], problem->dtype, panels->values[output], at, down,
                                 down == AXIS_X ? AXIS_X + 1 : AXIS_RECEIVER);
    for (int o = 0; down == AXIS_X && panels->outputs[o].name; o++)
        if (panels->outputs[o].source == FROM_MATERIAL &&
            problem->equation->materials[panels->outputs[o].index].is_mask)
            panel->solid =
                plane_between(&panels->outputs[o], problem->dtype, panels->values[o], at, AXIS_X, AXIS_X + 1);
    return panel;
}

static void add_frames(Panels *panels, int at[AXIS_COUNT]) {
    const Problem *problem = panels->problem;
    int last = panels->outputs->frames - 1, later[AXIS_COUNT];
    find_peak(panels, problem->has_emitters ? last : 0, at);
    add_panel(panels, PANEL_FIELD, label_printf("t = 0"), 0, at);
    if (!last) return;
    memcpy(later, at, sizeof later);
    later[AXIS_TIME] = last;
    if (panels->ensemble->equation_type->motion == MOTION_DRIFT) find_peak(panels, last, later);
    const char *component =
        panels->outputs->interleaved > 1 ? panels->outputs->component_names[at[AXIS_COMPONENT]] : NULL;
    add_panel(panels, PANEL_FIELD,
              label_printf("t = %.4g%s%s", panels->time_share * problem_end(problem), component ? ", " : "",
                           component ? strrchr(component, '_') + 1 : ""),
              0, later);
}

// A medium that is the same everywhere shows only if shots need a map to lie on.
static void add_medium(Panels *panels, int output, const int at[AXIS_COUNT]) {
    const Problem *problem = panels->problem;
    MapNumber map = panels->outputs[output].index;
    const Range *range = &problem->bounds.maps[map];
    if (problem->equation->materials[map].is_mask || (range->low == range->high && panels->count)) return;
    add_panel(panels, PANEL_MEDIUM,
              label_printf("%s", panels->ensemble->equation_type->materials[map].key.name), output, at)
        ->medium = range;
}

static void add_spectrum(Panels *panels, int output, int at[AXIS_COUNT]) {
    const Problem *problem = panels->problem;
    bool is_on_grid = panels->outputs[output].source == FROM_SPECTRUM;
    int last = problem->frequency_count - 1;
    for (int f = is_on_grid ? 0 : last; f <= last; f += last ? last : 1) {
        at[AXIS_FREQUENCY] = f;
        add_panel(panels, is_on_grid ? PANEL_SPECTRUM : PANEL_MATRIX,
                  label_printf(is_on_grid ? "Re P at f = %g" : "receivers, f = %g", problem->frequencies[f]),
                  output, at);
    }
}

// `depth` is that of the slice of a sample with no frames.
static void list_panels(Panels *panels, int depth) {
    const Problem *problem = panels->problem;
    Output outputs[MAX_OUTPUTS + 1] = {0};
    int at[AXIS_COUNT] = {[AXIS_X + 2] = depth, [AXIS_SHOT] = problem->shots / 2};
    panels->outputs = outputs;
    for (int o = 0, count = output_list(problem, outputs); o < count; o++) {
        OutputSource source = outputs[o].source;
        if (o == 0 && source == FROM_FIELD)
            add_frames(panels, at);
        else if (source == FROM_MATERIAL)
            add_medium(panels, o, at);
        else if (source == FROM_SPECTRUM || (source == FROM_RECEIVERS && problem->frequency_count))
            add_spectrum(panels, o, at);
        else if (source == FROM_RECEIVERS) {
            at[AXIS_COMPONENT] = 0;
            add_panel(panels, PANEL_GATHER,
                      problem->shots ? label_printf("shot %d", at[AXIS_SHOT]) : label_printf("traces"), o,
                      at);
        }
    }
    panels->outputs = NULL;
    Panel *map = panels->items;
    for (int p = panels->count - 1; p >= 0; p--)
        if (panels->items[p].kind == PANEL_MEDIUM) map = &panels->items[p];
    map->shows_survey = problem->has_emitters || problem->receivers;
}

static bool add_sample(Preview *preview, Split split, int64_t index, Error *error) {
    const void *values[MAX_OUTPUTS];
    const Problem *problem = preview->layout;
    RecipeBook book = {0};
    bool read = preview->source.read(preview->source.context, split, index, values, error) &&
                (!(problem->has_emitters || problem->receivers || problem_draws_end(problem)) ||
                 sample_draw(preview->ensemble, split, index, &book, NULL, error));
    if (read) {
        int last = problem->dims - 1, cells = problem->stored_shape[last];
        double share =
            problem->shots && book.emitters
                ? book.emitters[book.emitter_count / 2].position.along[last] / problem_length(problem, last)
                : 0.5;
        Panels panels = {preview->ensemble, problem, .values = values};
        panels.time_share =
            book.recipes ? problem_time_share(problem, book.recipes->scalars[SCALAR_END][0]) : 1;
        list_panels(&panels, (int)fmin(fmax(share * cells, 0), cells - 1));
        sheet_add_sample(&preview->sheet, split, index, panels.items, &book);
    }
    recipe_book_free(&book);
    return read;
}

static bool add_family(Preview *preview, int family, Error *error) {
    const Picks *picks = &preview->picks[family];
    sheet_add_family(&preview->sheet, family);
    for (int i = 0; i < picks->count; i++)
        if (!add_sample(preview, picks->samples[i].split, picks->samples[i].index, error)) return false;
    return true;
}

static bool draw(Preview *preview, Text *png, Error *error) {
    const Ensemble *ensemble = preview->ensemble;
    int shown[SHEET_FAMILIES], count = 0, rows = 0, across = preview->sheet.across;
    for (int family = 0; family < ensemble->family_count && count < SHEET_FAMILIES; family++) {
        if (preview->picks[family].count > 0) shown[count++] = family;
        rows += (preview->picks[family].count + across - 1) / across;
    }
    bool drawn = sheet_create(&preview->sheet, count, rows, error);
    for (int i = 0; drawn && i < count; i++) drawn = add_family(preview, shown[i], error);
    drawn = drawn && sheet_finish(&preview->sheet, count, png, error);
    sheet_free(&preview->sheet);
    return drawn;
}

static bool render(const Ensemble *ensemble, const Problem *layout, SampleSource source, Text *png,
                   Error *error) {
    Preview preview = {ensemble, layout, source, calloc((size_t)ensemble->family_count, sizeof(Picks))};
    if (!preview.picks) return error_no_memory(error);
    Panels panels = {ensemble, layout};
    list_panels(&panels, 0);
    preview.sheet = sheet_lay_out(ensemble, panels.count);
    pick_samples(&preview.sheet, preview.picks);
    bool drawn = draw(&preview, png, error);
    free(preview.picks);
    return drawn;
}

bool preview_render(const Ensemble *ensemble, SampleSource source, Text *png, Error *error) {
    return render(ensemble, &ensemble->problem, source, png, error);
}

static bool solve_sample(void *worker, Split split, int64_t index, const void *fields[MAX_OUTPUTS],
                         Error *error) {
    return worker_solve(worker, (SampleRange){split, index, 1, 1}, fields, error);
}

bool preview_solve(const Ensemble *ensemble, const HardwareOptions *options, Text *png, Error *error) {
    Ensemble ends_only = *ensemble;
    if (ends_only.problem.frames > 2) ends_only.problem.frames = 2;
    for (int f = 1; f < MAX_FIELDS; f++) ends_only.problem.stores[f] = false;
    HardwareOptions one_at_a_time = *options;
    one_at_a_time.samples = 1;
    Hardware hardware;
    if (!hardware_choose(&hardware, &ends_only, &one_at_a_time, error)) return false;
    Worker worker = {&hardware};
    listener_tell(options->listener, NOTICE_INFO, "%s", hardware.description);
    bool drawn = render(ensemble, &ends_only.problem, (SampleSource){solve_sample, &worker}, png, error);
    worker_close(&worker);
    return drawn;
}
