#include "generator/pictures/preview.h"

#include "generator/ensemble/equation_type.h"
#include "generator/ensemble/sample.h"
#include "generator/pictures/sheet.h"
#include "generator/run/cost.h"
#include "generator/run/worker.h"

#include <math.h>
#include <stdlib.h>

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

static int samples_a_family(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    int families = leading_families(ensemble);
    double updates = cost_work(problem);
    double afforded = fmin(BYTES_AFFORDED / (double)output_sample_bytes(problem), UPDATES_AFFORDED / updates);
    return (int)fmax(1, fmin(afforded / families, sheet_samples_across(problem) * (families <= 2 ? 2 : 1)));
}

// Each family's first samples.
static void pick_samples(const Ensemble *ensemble, Picks *picks) {
    int wanted = samples_a_family(ensemble), missing = wanted * leading_families(ensemble);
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

// A slice through the middle would miss most small sources, so take the one through the strongest value.
static Slice slice_at_peak(const Problem *problem, const void *frame) {
    enum { RUN = 1024 };
    if (problem->dims == 2) return (Slice){0};
    int depth = problem->stored_shape[2];
    Slice slice = {2, depth / 2};
    double peak = 0, values[RUN];
    for (int64_t first = 0, cells = problem_stored_cells(problem); first < cells; first += RUN) {
        int64_t count = cells - first < RUN ? cells - first : RUN;
        output_widen(problem->dtype, (const char *)frame + (size_t)first * number_type_size(problem->dtype),
                     1, count, values);
        for (int64_t i = 0; i < count; i++)
            if (fabs(values[i]) > peak) peak = fabs(values[i]), slice.index = (int)((first + i) % depth);
    }
    return slice;
}

static int shown_shot(const Problem *problem) {
    return problem->shots / 2;
}

static Plane gather_of(const Problem *problem, const Output *traces, const void *values) {
    size_t shot_bytes = traces->bytes / (size_t)problem_runs(problem);
    return (Plane){problem->dtype,
                   (const char *)values + (size_t)shown_shot(problem) * shot_bytes,
                   problem_trace_rows(problem),
                   problem->receivers,
                   problem->receivers,
                   1};
}

static void arrange_panels(const Preview *preview, const void *const *values, const char *end_title,
                           const char *gather_title, Panel *panels) {
    const Problem *problem = preview->layout;
    const EquationType *type = preview->ensemble->equation_type;
    Output fields[MAX_OUTPUTS];
    int count = output_list(problem, fields);
    Slice slice = {2, problem->stored_shape[2] / 2};
    if (!problem->shots) {
        const char *last =
            (const char *)values[0] + fields[0].bytes - fields[0].bytes / (size_t)fields[0].frames;
        slice = slice_at_peak(problem, problem->has_emitters ? last : values[0]);
        Slice last_slice = type->motion == MOTION_DRIFT ? slice_at_peak(problem, last) : slice;
        *panels++ = (Panel){"t = 0", NULL, plane_of_frame(problem, values[0], 1, slice), slice};
        *panels++ = (Panel){end_title, NULL, plane_of_frame(problem, last, 1, last_slice), last_slice};
    }
    for (int f = 0; f < count; f++) {
        if (fields[f].source == FROM_MATERIAL)
            *panels++ =
                (Panel){type->materials[fields[f].index].key.name, &problem->bounds.maps[fields[f].index],
                        plane_of_frame(problem, values[f], 1, slice), slice};
        if (fields[f].source == FROM_RECEIVERS)
            *panels++ =
                (Panel){gather_title, NULL, gather_of(problem, &fields[f], values[f]), .is_gather = true};
    }
}

static bool add_sample(Preview *preview, Split split, int64_t index, Error *error) {
    const void *values[MAX_OUTPUTS];
    if (!preview->source.read(preview->source.context, split, index, values, error)) return false;
    Text label = {0}, end_title = {0}, gather_title = {0};
    text_printf(&label, "%s %lld", split_names[split], (long long)index);
    text_printf(&end_title, "t = %.4g", preview->layout->dt * (double)preview->layout->steps);
    text_add(&gather_title, "traces");
    if (preview->layout->shots) text_printf(&gather_title, " of shot %d", shown_shot(preview->layout));
    Panel panels[SHEET_PANELS];
    arrange_panels(preview, values, text_get(&end_title), text_get(&gather_title), panels);
    sheet_add_sample(&preview->sheet, text_get(&label), panels);
    text_free(&label);
    text_free(&end_title);
    text_free(&gather_title);
    return true;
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
    int shown[SHEET_FAMILIES], count = 0, rows = 0, across = sheet_samples_across(&ensemble->problem);
    for (int family = 0; family < ensemble->family_count && count < SHEET_FAMILIES; family++) {
        if (preview->picks[family].count > 0) shown[count++] = family;
        rows += (preview->picks[family].count + across - 1) / across;
    }
    bool drawn = sheet_create(&preview->sheet, ensemble, count, rows, error);
    for (int i = 0; drawn && i < count; i++) drawn = add_family(preview, shown[i], error);
    Text remark = {0};
    if (count < ensemble->family_count)
        text_printf(&remark, "This sheet shows %d of the %d families%s.", count, ensemble->family_count,
                    count < SHEET_FAMILIES ? "; the rest have few samples or none" : "");
    drawn = drawn && sheet_finish(&preview->sheet, text_get(&remark), png, error);
    text_free(&remark);
    sheet_free(&preview->sheet);
    return drawn;
}

static bool render(const Ensemble *ensemble, const Problem *layout, SampleSource source, Text *png,
                   Error *error) {
    Preview preview = {ensemble, layout, source, calloc((size_t)ensemble->family_count, sizeof(Picks))};
    if (!preview.picks) return error_no_memory(error);
    pick_samples(ensemble, preview.picks);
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

bool preview_solve(const Ensemble *ensemble, const FleetOptions *options, Text *png, Error *error) {
    Ensemble ends_only = *ensemble;
    ends_only.problem.frames = 2;
    for (int f = 1; f < MAX_FIELDS; f++) ends_only.problem.stores[f] = false;
    FleetOptions one_at_a_time = *options;
    one_at_a_time.samples = 1;
    Fleet fleet;
    if (!fleet_plan(&fleet, &ends_only, &one_at_a_time, error)) return false;
    Worker worker = {&fleet};
    listener_tell(options->listener, NOTICE_INFO, "%s", fleet.description);
    bool drawn = render(ensemble, &ends_only.problem, (SampleSource){solve_sample, &worker}, png, error);
    worker_close(&worker);
    return drawn;
}
