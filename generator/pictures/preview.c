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

static bool add_sample(Preview *preview, Split split, int64_t index, Error *error) {
    const void *values[MAX_OUTPUTS];
    if (!preview->source.read(preview->source.context, split, index, values, error)) return false;
    const Problem *problem = preview->layout;
    const EquationDescription *type = preview->ensemble->equation_type;
    Output outputs[MAX_OUTPUTS];
    Slice slice = {2, problem->stored_shape[2] / 2};
    Panel panels[SHEET_PANELS], *panel = panels;
    for (int o = 0, count = output_list(problem, outputs); o < count; o++) {
        const Output *output = &outputs[o];
        if (o == 0 && output->time_varying) {
            const char *last =
                (const char *)values[0] + output->bytes - output->bytes / (size_t)output->frames;
            slice = slice_at_peak(problem, problem->has_emitters ? last : values[0]);
            Slice last_slice = type->motion == MOTION_DRIFT ? slice_at_peak(problem, last) : slice;
            *panel++ = (Panel){label_printf("t = 0"), NULL, plane_of_frame(problem, values[0], slice), slice};
            *panel++ = (Panel){label_printf("t = %.4g", problem_end(problem)), NULL,
                               plane_of_frame(problem, last, last_slice), last_slice};
        } else if (output->source == FROM_MATERIAL) {
            *panel++ = (Panel){label_printf("%s", type->materials[output->index].key.name),
                               &problem->bounds.maps[output->index],
                               plane_of_frame(problem, values[o], slice), slice};
        } else if (output->source == FROM_RECEIVERS) {
            int shot = output->shape[0] / 2;
            *panel++ =
                (Panel){output->role == ROLE_TARGET ? label_printf("traces of shot %d", shot)
                                                    : label_printf("traces"),
                        NULL, plane_of_traces(output, problem->dtype, values[o], shot), .is_gather = true};
        }
    }
    sheet_add_sample(&preview->sheet, split, index, panels);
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
    drawn = drawn && sheet_finish(&preview->sheet, count, png, error);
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

bool preview_solve(const Ensemble *ensemble, const HardwareOptions *options, Text *png, Error *error) {
    Ensemble ends_only = *ensemble;
    ends_only.problem.frames = 2;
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
