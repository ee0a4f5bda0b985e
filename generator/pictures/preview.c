#include "generator/pictures/preview.h"

#include "generator/ensemble/sample.h"
#include "generator/pictures/sheet.h"
#include "generator/run/cost.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLES = 6, SEARCHED = 1 << 16 }; // for a family, and in a split

// Beyond these totals, each family gets one sample.
static const double BYTES_AFFORDED = 5e8, UPDATES_AFFORDED = 3e10;

typedef struct {
    const Problem *problem; // of the outputs that the source gives
    SampleSource source;
    Sheet sheet;
    Pick picks[SHEET_FAMILIES * MOST_SAMPLES];
    int pick_count;
} Preview;

// The panels of one sample, as they are listed.
typedef struct {
    const Preview *preview;
    const void *const *values; // NULL if the panels are only counted
    Output outputs[MAX_OUTPUTS];
    int output_count, at[AXIS_COUNT]; // what the next panel shows
    Panel items[SHEET_PANELS];
    int count;
} Panels;

// Moves to a frame's strongest value, since a slice through the middle would miss most small sources.
static void find_peak(Panels *panels, int frame) {
    enum { RUN = 1024 };
    const Problem *problem = panels->preview->problem;
    int components = panels->outputs->interleaved;
    int64_t total = problem_stored_cells(problem) * components;
    double peak = 0, values[RUN];
    if (!panels->values || (problem->dims == 2 && components == 1)) return;
    for (int64_t first = 0; first < total; first += RUN) {
        int64_t count = total - first < RUN ? total - first : RUN;
        size_t offset = (size_t)(frame * total + first) * number_type_size(problem->dtype);
        output_widen(problem->dtype, (const char *)panels->values[0] + offset, 1, count, values);
        for (int64_t i = 0; i < count; i++) {
            if (!(fabs(values[i]) > peak)) continue;
            peak = fabs(values[i]);
            panels->at[AXIS_COMPONENT] = (int)((first + i) % components);
            panels->at[AXIS_X + 2] =
                (int)((first + i) / components % problem->stored_shape[problem->dims - 1]);
        }
    }
}

static Panel *add_panel(Panels *panels, int output, Label title) {
    const Problem *problem = panels->preview->problem;
    Panel *panel = &panels->items[panels->count++];
    *panel = (Panel){title, .slice = {2, panels->at[AXIS_X + 2]},
                     .is_clipped = !output_is_on_grid(&panels->outputs[output])};
    if (!panels->values) return panel;
    panel->plane = plane_of_output(&panels->outputs[output], problem->dtype, panels->values[output],
                                   panels->at, panel->slice);
    for (int o = 0; panel->plane.down == AXIS_X && o < panels->output_count; o++)
        if (panels->outputs[o].source == FROM_MATERIAL &&
            problem->equation->materials[panels->outputs[o].index].is_mask)
            panel->solid = plane_of_output(&panels->outputs[o], problem->dtype, panels->values[o], panels->at,
                                           panel->slice);
    return panel;
}

// The panels that follow show the first frame's slice.
static void add_frames(Panels *panels, double end) {
    const Output *field = panels->outputs;
    int last = field->frames - 1;
    find_peak(panels, panels->preview->problem->has_emitters ? last : 0);
    add_panel(panels, 0, label_printf("t = 0"));
    if (!last) return;
    int depth = panels->at[AXIS_X + 2];
    const char *component =
        field->interleaved > 1 ? field->component_names[panels->at[AXIS_COMPONENT]] : NULL;
    panels->at[AXIS_TIME] = last;
    if (panels->preview->sheet.ensemble->equation_type->motion == MOTION_DRIFT) find_peak(panels, last);
    add_panel(panels, 0,
              label_printf("t = %.4g%s%s", end, component ? ", " : "",
                           component ? strrchr(component, '_') + 1 : ""));
    panels->at[AXIS_X + 2] = depth;
}

// A medium that is the same everywhere shows only if shots need a map to lie on.
static void add_medium(Panels *panels, int output) {
    const Ensemble *ensemble = panels->preview->sheet.ensemble;
    MapNumber map = panels->outputs[output].index;
    const Range *range = &ensemble->problem.bounds.maps[map];
    if (ensemble->problem.equation->materials[map].is_mask || (range->low == range->high && panels->count))
        return;
    add_panel(panels, output, label_printf("%s", ensemble->equation_type->materials[map].key.name))->medium =
        range;
}

// An output with shots shows the middle one. A spectrum shows its highest frequency, and on the grid its
// lowest too.
static void add_shots(Panels *panels, int output) {
    const Problem *problem = panels->preview->problem;
    bool is_on_grid = panels->outputs[output].source == FROM_SPECTRUM;
    int last = problem->frequency_count - 1;
    panels->at[AXIS_COMPONENT] = 0;
    panels->at[AXIS_SHOT] = problem->shots / 2;
    if (last < 0)
        add_panel(panels, output,
                  problem->shots ? label_printf("shot %d", problem->shots / 2) : label_printf("traces"));
    for (int f = is_on_grid ? 0 : last; f >= 0 && f <= last; f += last ? last : 1) {
        panels->at[AXIS_FREQUENCY] = f;
        add_panel(panels, output,
                  label_printf(is_on_grid ? "Re P at f = %g" : "receivers, f = %g", problem->frequencies[f]));
    }
}

// The survey is drawn on the first medium, or else on the first panel.
static void list_panels(Panels *panels, double end) {
    const Problem *problem = panels->preview->problem;
    panels->output_count = output_list(problem, panels->outputs);
    for (int o = 0; o < panels->output_count; o++) {
        if (o == 0 && panels->outputs[o].time_varying) add_frames(panels, end);
        if (panels->outputs[o].source == FROM_MATERIAL) add_medium(panels, o);
        if (!output_is_on_grid(&panels->outputs[o])) add_shots(panels, o);
    }
    Panel *map = panels->items;
    for (int p = panels->count - 1; p >= 0; p--)
        if (panels->items[p].medium) map = &panels->items[p];
    map->shows_survey = problem->has_emitters || problem->receivers;
}

// A 3D sample without frames is cut through its middle shot.
static bool draw_sample(void *context, Worker *worker, int64_t number, int count, Error *error) {
    (void)count;
    Preview *preview = context;
    const Problem *problem = preview->problem;
    const Pick *pick = &preview->picks[number];
    const void *values[MAX_OUTPUTS];
    SCOPED(recipe_book_free) RecipeBook book = {0};
    bool needs_recipe = problem->has_emitters || problem->receivers || problem_draws_end(problem);
    if (!preview->source.read(preview->source.context, worker, pick->split, pick->index, values, error) ||
        (needs_recipe && !sample_draw(preview->sheet.ensemble, pick->split, pick->index, &book, NULL, error)))
        return false;
    int last = problem->dims - 1, cells = problem->stored_shape[last];
    double depth =
        problem->shots && book.emitters
            ? book.emitters[book.emitter_count / 2].position.along[last] / problem_length(problem, last)
            : 0.5;
    Panels panels = {preview, values, .at[AXIS_X + 2] = (int)fmin(fmax(depth * cells, 0), cells - 1)};
    double share = book.recipes ? problem_time_share(problem, book.recipes->scalars[SCALAR_END][0]) : 1;
    list_panels(&panels, share * problem_end(problem));
    return sheet_draw_sample(&preview->sheet, pick, panels.items, &book, error);
}

// Takes the first few samples of each of the first families that have any.
static bool pick_samples(Preview *preview, Error *error) {
    const Ensemble *ensemble = preview->sheet.ensemble;
    int families = ensemble->family_count < SHEET_FAMILIES ? ensemble->family_count : SHEET_FAMILIES;
    double afforded = fmin(BYTES_AFFORDED / (double)output_sample_bytes(&ensemble->problem),
                           UPDATES_AFFORDED / cost_work(&ensemble->problem));
    int wanted = (int)fmax(1, fmin(afforded / families, preview->sheet.across * (families <= 2 ? 2 : 1)));
    struct {
        Pick picks[MOST_SAMPLES];
        int count;
    } *found = calloc((size_t)ensemble->family_count, sizeof *found);
    if (!found) return error_no_memory(error);
    int missing = wanted * families;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        for (int64_t index = 0; missing > 0 && index < ensemble->samples[split] && index < SEARCHED;
             index++) {
            int family = sample_family(ensemble, split, index);
            if (family < 0 || found[family].count == wanted) continue;
            found[family].picks[found[family].count++] = (Pick){family, split, index};
            missing -= family < SHEET_FAMILIES;
        }
    for (int family = 0, shown = 0; family < ensemble->family_count && shown < SHEET_FAMILIES; family++) {
        for (int i = 0; i < found[family].count; i++)
            preview->picks[preview->pick_count++] = found[family].picks[i];
        shown += found[family].count > 0;
    }
    free(found);
    return true;
}

static bool plan_sheet(Preview *preview, const Ensemble *ensemble, Error *error) {
    Panels panels = {preview, .count = 0};
    preview->sheet.ensemble = ensemble;
    list_panels(&panels, 0);
    preview->sheet = sheet_lay_out(ensemble, panels.count);
    return pick_samples(preview, error);
}

static bool draw(Preview *preview, const Hardware *hardware, Text *png, Error *error) {
    bool drawn = sheet_create(&preview->sheet, preview->picks, preview->pick_count, error) &&
                 executor_run(hardware, preview->source.threads,
                              (Job){draw_sample, preview, preview->pick_count, 1}, error) &&
                 picture_encode(&preview->sheet.canvas, NULL, png, error);
    free(preview->sheet.canvas.pixels);
    return drawn;
}

bool preview_render(const Ensemble *ensemble, SampleSource source, Text *png, Error *error) {
    Preview preview = {&ensemble->problem, source};
    return plan_sheet(&preview, ensemble, error) && draw(&preview, NULL, png, error);
}

static bool solve_sample(void *context, Worker *worker, Split split, int64_t index,
                         const void *fields[MAX_OUTPUTS], Error *error) {
    (void)context;
    return worker_solve(worker, (SampleRange){split, index, 1, 1}, fields, error);
}

bool preview_solve(const Ensemble *ensemble, HardwareOptions options, bool is_verbose, Text *png,
                   Error *error) {
    Ensemble ends_only = *ensemble;
    if (ends_only.problem.frames > 2) ends_only.problem.frames = 2;
    for (int f = 1; f < MAX_FIELDS; f++) ends_only.problem.stores[f] = false;
    Preview preview = {&ends_only.problem};
    Hardware hardware;
    if (!plan_sheet(&preview, ensemble, error)) return false;
    options.samples = preview.pick_count;
    options.batch = options.streams = 1;
    if (!hardware_choose(&hardware, &ends_only, &options, error)) return false;
    if (is_verbose) listener_tell(options.listener, NOTICE_INFO, "%s", hardware.description);
    preview.source = (SampleSource){solve_sample, NULL, hardware.worker_count};
    return draw(&preview, &hardware, png, error);
}
