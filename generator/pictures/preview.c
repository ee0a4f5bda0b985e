// Which samples a contact sheet shows, and which slices of their outputs.
#include "generator/pictures/preview.h"

#include "generator/ensemble/sample.h"
#include "generator/pictures/sheet.h"
#include "generator/run/cost.h"
#include "generator/run/executor.h"

#include <math.h>
#include <stdlib.h>

enum { SEARCHED = 1 << 16 }; // the most samples of a split that are searched for each family's first ones

// Beyond these totals, each family gets one sample.
static const double BYTES_AFFORDED = 5e8, UPDATES_AFFORDED = 3e10;

typedef struct {
    Sheet sheet;
    SampleSource source;
} Preview;

// ---- What all samples share

// An output with shots shows the middle one.
static Panel *add_panel(Sheet *sheet, const Output *output, Label title) {
    Panel *panel = &sheet->panels[sheet->panel_count++];
    *panel = (Panel){title, {output, AXIS_Z}};
    panel->slice.at[AXIS_SHOT] = slice_size(&panel->slice, AXIS_SHOT) / 2;
    if (slice_size(&panel->slice, AXIS_RECEIVER)) sheet->recorded = &panel->slice;
    return panel;
}

// A medium that is the same everywhere shows only if the sources would have no other map to lie on.
static void add_medium(Sheet *sheet, const Output *output) {
    const Ensemble *ensemble = sheet->ensemble;
    const Range *range = &ensemble->problem.bounds.maps[output->index];
    if (ensemble->problem.equation->materials[output->index].is_mask) {
        sheet->solid = output;
    } else if (range->low < range->high || !sheet->panel_count) {
        if (!sheet->panels[sheet->map_panel].medium) sheet->map_panel = sheet->panel_count;
        const char *name = ensemble->equation_type->materials[output->index].key.name;
        add_panel(sheet, output, label_printf("%s", name))->medium = range;
    }
}

// A spectrum shows its highest frequency, and on the grid its lowest too.
static void add_record(Sheet *sheet, const Output *output) {
    Slice all = {output};
    int shots = slice_size(&all, AXIS_SHOT), last = slice_size(&all, AXIS_FREQUENCY) - 1;
    bool is_on_grid = slice_size(&all, AXIS_X);
    if (last < 0)
        add_panel(sheet, output, shots > 1 ? label_printf("shot %d", shots / 2) : label_printf("traces"));
    for (int f = is_on_grid ? 0 : last; f >= 0 && f <= last; f += last ? last : 1) {
        Label title = label_printf(is_on_grid ? "Re P at f = %g" : "receivers, f = %g",
                                   sheet->ensemble->problem.frequencies[f]);
        add_panel(sheet, output, title)->slice.at[AXIS_FREQUENCY] = f;
    }
}

// Takes the first few samples of each of the first families that have any.
static bool pick_samples(Sheet *sheet, Error *error) {
    const Ensemble *ensemble = sheet->ensemble;
    int families = ensemble->family_count < SHEET_FAMILIES ? ensemble->family_count : SHEET_FAMILIES;
    double afforded = fmin(BYTES_AFFORDED / (double)output_sample_bytes(&ensemble->problem),
                           UPDATES_AFFORDED / cost_work(&ensemble->problem));
    int wanted = (int)fmax(1, fmin(afforded / families, sheet->across * (families <= 2 ? 2 : 1)));
    SCOPED(memory_free) struct {
        Pick picks[FAMILY_SAMPLES];
        int count;
    } *found = memory_allocate((size_t)ensemble->family_count, sizeof *found, error);
    if (!found) return false;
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
            sheet->picks[sheet->pick_count++] = found[family].picks[i];
        shown += found[family].count > 0;
    }
    return true;
}

// `stored` has the outputs that the samples will come with. The main field shows its first and last frames.
static bool plan_sheet(Sheet *sheet, const Problem *stored, Error *error) {
    const Output *first = sheet->outputs, *end = first + output_list(stored, sheet->outputs);
    if (first->time_varying) add_panel(sheet, first, label_printf("t = 0"));
    if (first->frames > 1) add_panel(sheet, first, (Label){0})->slice.at[AXIS_TIME] = first->frames - 1;
    for (const Output *output = first; output < end; output++) {
        if (output->source == FROM_MATERIAL) add_medium(sheet, output);
        if (!output_is_on_grid(output)) add_record(sheet, output);
    }
    sheet_lay_out(sheet);
    return pick_samples(sheet, error);
}

// ---- One sample

// Moves the slice to the depth and the component of a frame's strongest value, since a slice through the
// middle would miss most small sources.
static void find_peak(Slice *slice, const Problem *problem, const void *values, int frame) {
    int components = slice->output->interleaved;
    if (problem->dims == 2 && components == 1) return;
    int64_t total = problem_stored_cells(problem) * components;
    double peak = 0;
    for (int64_t i = 0; i < total; i++) {
        double size = fabs(stored_value(problem->dtype, values, frame * total + i));
        if (!(size > peak)) continue;
        peak = size;
        slice->at[AXIS_COMPONENT] = (int)(i % components);
        slice->at[AXIS_Z] = (int)(i / components % problem->stored_shape[problem->dims - 1]);
    }
}

// All of a 3D sample's panels are cut where its first is: through the field's peak, or else through its
// middle emitter. Only a field that drifts is cut anew in its last frame.
static void cut_panels(const Sheet *sheet, Panel *panels, const void *field, const RecipeBook *book) {
    const Problem *problem = &sheet->ensemble->problem;
    const Output *output = sheet->outputs;
    int last = problem->dims - 1, cells = problem->stored_shape[last];
    double depth = book->emitter_count ? book->emitters[book->emitter_count / 2].position.along[last] /
                                             problem_length(problem, last)
                                       : 0.5;
    Slice *first = &panels[0].slice;
    first->at[AXIS_Z] = (int)fmin(fmax(depth * cells, 0), cells - 1);
    if (output->time_varying)
        find_peak(first, problem, field, problem->has_emitters ? output->frames - 1 : 0);
    for (int p = 1; p < sheet->panel_count; p++) panels[p].slice.at[AXIS_Z] = first->at[AXIS_Z];
    if (output->frames == 1) return;
    int component = panels[1].slice.at[AXIS_COMPONENT] = first->at[AXIS_COMPONENT];
    if (sheet->ensemble->equation_type->motion == MOTION_DRIFT)
        find_peak(&panels[1].slice, problem, field, output->frames - 1);
    double share = book->recipes ? problem_time_share(problem, book->recipes->scalars[SCALAR_END][0]) : 1;
    bool is_vector = output->interleaved > 1;
    panels[1].title = label_printf("t = %.4g%s%s", share * problem_end(problem), is_vector ? ", " : "",
                                   is_vector ? strrchr(output->component_names[component], '_') + 1 : "");
}

static bool draw_sample(void *context, Worker *worker, int64_t number, int count, Error *error) {
    (void)count;
    const Preview *preview = context;
    const Sheet *sheet = &preview->sheet;
    const Problem *problem = &sheet->ensemble->problem;
    const Pick *pick = &sheet->picks[number];
    const void *values[MAX_OUTPUTS];
    SCOPED(recipe_book_free) RecipeBook book = {0};
    bool needs_recipe = problem->has_emitters || sheet->recorded || problem_draws_end(problem);
    if (!preview->source.read(preview->source.context, worker, pick->split, pick->index, values, error) ||
        (needs_recipe && !sample_draw(sheet->ensemble, pick->split, pick->index, &book, NULL, error)))
        return false;
    Panel panels[SHEET_PANELS];
    cut_panels(sheet, memcpy(panels, sheet->panels, sizeof panels), values[0], &book);
    return sheet_draw_sample(sheet, pick, panels, values, &book, error);
}

// ---- The whole

static bool draw(Preview *preview, const Hardware *hardware, Text *png, Error *error) {
    Sheet *sheet = &preview->sheet;
    Job job = {draw_sample, preview, sheet->pick_count, 1};
    bool drawn = sheet_create(sheet, error) && executor_run(hardware, preview->source.threads, job, error) &&
                 picture_encode(&sheet->canvas, NULL, png, error);
    free(sheet->canvas.pixels);
    return drawn;
}

bool preview_render(const Ensemble *ensemble, SampleSource source, Text *png, Error *error) {
    Preview preview = {{ensemble}, source};
    return plan_sheet(&preview.sheet, &ensemble->problem, error) && draw(&preview, NULL, png, error);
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
    Preview preview = {{ensemble}};
    Hardware hardware;
    if (!plan_sheet(&preview.sheet, &ends_only.problem, error)) return false;
    options.samples = preview.sheet.pick_count;
    options.batch = options.streams = 1;
    if (!hardware_choose(&hardware, &ends_only, &options, error)) return false;
    if (is_verbose) listener_tell(options.listener, NOTICE_INFO, "%s", hardware.description);
    preview.source = (SampleSource){solve_sample, NULL, hardware.worker_count};
    return draw(&preview, &hardware, png, error);
}
