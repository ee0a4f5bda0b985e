#include "generator/dataset/card.h"

#include "generator/ensemble/sample.h"
#include "generator/ensemble/survey/survey.h"
#include "generator/ensemble/wording.h"
#include "generator/version.h"

#include <ctype.h>

// The config's text for this key, or NULL if it has none. `authors` is a name or a list of names.
static const char *given_text(const cJSON *config, const char *key, int number) {
    const cJSON *node = lookup(config, key);
    const char *text = cJSON_GetStringValue(cJSON_IsArray(node) ? cJSON_GetArrayItem(node, number)
                                            : number            ? NULL
                                                                : node);
    return text && text[0] ? text : NULL;
}

static void add_entry(Text *text, const char *start, const char *value) {
    if (!value) return;
    text_add(text, start);
    yaml_add_quoted(text, value);
    text_add(text, "\n");
}

// The YAML header that Hugging Face reads. Its viewer uses the datasets library, which cannot open shards.
static void add_header(Text *text, const cJSON *config, const char *name, bool is_export) {
    add_entry(text, "---\npretty_name: ", name);
    add_entry(text, "license: ", given_text(config, "license", 0));
    for (int i = 0; given_text(config, "authors", i); i++)
        add_entry(text, i ? "- " : "authors:\n- ", given_text(config, "authors", i));
    add_entry(text, "citation: ", given_text(config, "citation", 0));
    text_printf(text, "tags: [physics, pde, simulation, wavegen]\n%s---\n\n",
                is_export ? "" : "viewer: false\n");
}

// Appends a user's words between two pieces of Markdown, unless there are none.
static void add_words(Text *text, const char *before, const char *words, const char *after) {
    if (!words) return;
    text_add(text, before);
    markdown_add_plain(text, words);
    text_add(text, after);
}

static void add_credits(Text *text, const cJSON *config) {
    text_add(text, "\n## Credits\n");
    for (int i = 0; given_text(config, "authors", i); i++)
        add_words(text, i ? "; " : "\nAuthors: ", given_text(config, "authors", i),
                  given_text(config, "authors", i + 1) ? "" : "\n");
    add_words(text, "\nLicence: ", given_text(config, "license", 0), "\n");
    if (!given_text(config, "citation", 0)) return;
    text_add(text, "\nCite it as:\n\n");
    markdown_add_block(text, given_text(config, "citation", 0));
}

// Each row of the table first ends the row before it.
static void start_quantity(Text *text, const Quantity *quantity) {
    text_printf(text, " |\n| %c%s %s | ", toupper((unsigned char)quantity->title[0]), quantity->title + 1,
                quantity->symbol);
}

static void add_equation(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    const EquationDescription *type = ensemble->equation_type;
    text_printf(text, "## Problem\n\n| Property | Value |\n| --- | --- |\n| Equation | %s: %s",
                problem->equation->name, type->formula);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++) {
        if (!problem_has_material(problem, m)) continue;
        start_quantity(text, &type->materials[m]);
        word_medium(text, ensemble, m);
        if (problem->equation->materials[m].loss == LOSS_DECIBELS)
            text_printf(text, "; in dB / (cm MHz^%g)", problem->attenuation_power);
        if (m == problem_loss_map(problem))
            text_printf(text, "; the speed is that at a frequency of %g", problem->reference_frequency);
        if (ensemble->materials[m].modulus > 0 && !ensemble->family_materials)
            text_printf(text, ", from a bulk modulus of %g", ensemble->materials[m].modulus);
    }
    for (int s = 0; s < equation_scalars(problem->equation); s++) {
        start_quantity(text, &type->scalars[s]);
        for (int axis = 0, count = scalar_components(problem, s); axis < count; axis++) {
            if (count > 1) text_printf(text, "%s%c: ", axis ? "; " : "", "xyz"[axis]);
            word_distribution(text, &ensemble->scalars[s][axis]);
        }
    }
}

static void add_numerics(Text *text, const Problem *problem) {
    text_add(text, " |\n| Grid | ");
    word_shape(text, problem->shape, problem->dims);
    for (int a = 0; a < problem_spacings(problem); a++)
        text_printf(text, a ? " by %g" : " cells of size %g", problem->spacing[a]);
    text_add(text, " |\n| Boundary | ");
    word_boundary(text, problem);
    text_add(text, problem->frequency_count ? " |\n| Frequencies | " : " |\n| Time | ");
    word_times(text, problem);
    if (problem->scheme == SCHEME_AUTO)
        text_printf(text, " |\n| Solver | chosen for a tolerance of %g", problem->tolerance);
    else
        text_printf(text, " |\n| Solver | %s scheme", scheme_names[problem->scheme]);
    if (problem->scheme != SCHEME_AUTO && problem->scheme != SCHEME_EXACT)
        text_printf(text, ", order %d in space", problem->order);
    if (problem->sampling == SAMPLING_AVERAGE) text_add(text, ", with the medium averaged over each cell");
    text_add(text, " |\n| Plan | ");
    word_plan(text, problem);
}

static void add_axes(Text *text, const char *before, const Output *output, const char *after) {
    for (int a = 0; a < output->rank; a++)
        text_printf(text, "%s%s", a ? ", " : before, axis_names[output->axes[a]]);
    text_add(text, after);
}

static void add_storage(Text *text, const Dataset *dataset) {
    const Problem *problem = &dataset->ensemble->problem;
    text_add(text, " |\n| Stored | ");
    for (const Output *output = dataset->outputs; output < dataset->outputs + dataset->output_count;
         output++) {
        text_printf(text, "`%s`: ", output->name);
        word_shape(text, output->shape, output->rank);
        add_axes(text, " (", output, "); ");
    }
    if (problem_has_later_frames(problem) && !problem_draws_end(problem))
        text_printf(text, "frames %g apart in time; ", problem_frame_time(problem, 1));
    text_printf(text, "as %s", number_type_names[problem->dtype]);
    if (problem->mantissa_bits < number_type_mantissa_bits(problem->dtype))
        text_printf(text, " rounded to %d mantissa bits", problem->mantissa_bits);
    text_printf(text, "; %s a sample%s", label_bytes(dataset->sample_bytes).text,
                dataset->is_compressed ? " before gzip" : "");
    for (int c = 0; c < dataset->input_count; c++)
        text_printf(text, "%s`%s`", c ? ", " : " |\n| Input channels | ", dataset->channels[c].name);
    const Output *target = dataset_target(dataset);
    for (int c = 0; c < (target ? 1 : dataset->target_count); c++)
        text_printf(text, "%s`%s`", c ? ", " : " |\n| Target channels | ",
                    target ? target->name : dataset->channels[c].name);
    text_add(text, " |\n\n");
}

// A row for each family, with a column for each split that has samples, and then a row for all. Shots without
// families of their own, and a config that cannot be read, get only the last.
static void add_samples(Text *text, const Dataset *dataset) {
    const Ensemble *ensemble = dataset->ensemble;
    bool has_families = ensemble && (dataset->outputs[0].time_varying || ensemble->family_count > 1);
    int families = has_families ? ensemble->family_count : 0;
    SCOPED(memory_free)
    int64_t *counts = memory_allocate((size_t)families + 1, SPLIT_COUNT * sizeof *counts, &(Error){0});
    text->failed |= !counts;
    if (!counts) return;
    text_add(text, families ? "## Families\n\n| Family | Type | Weight |" : "## Samples\n\n| |");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (dataset->samples[split]) text_printf(text, " %s |", split_names[split]);
        counts[families * SPLIT_COUNT + split] = dataset->samples[split];
        for (int64_t index = 0; families && index < dataset->samples[split]; index++) {
            int family = sample_family(ensemble, split, index);
            if (family >= 0) counts[family * SPLIT_COUNT + split]++;
        }
    }
    text_add(text, families ? "\n|---|---|--:|" : "\n|---|");
    for (Split split = 0; split < SPLIT_COUNT; split++) text_add(text, dataset->samples[split] ? "--:|" : "");
    for (int f = 0; f <= families; f++) {
        const Family *family = f < families ? &ensemble->families[f] : NULL;
        if (family)
            add_words(text, "\n| ", family->name,
                      path_printf(" | `%s` | %g |", family->type, family->weight).text);
        if (!family) text_add(text, families ? "\n| **All** | | |" : "\n| **All** |");
        for (Split split = 0; split < SPLIT_COUNT; split++) {
            if (!dataset->samples[split]) continue;
            text_add(text, " ");
            word_count(text, counts[f * SPLIT_COUNT + split], NULL);
            text_add(text, " |");
        }
    }
}

static const char *labels_of(const Dataset *dataset, const LabelError *label_error) {
    if (!dataset->ensemble) return "a label";
    if (dataset->ensemble->problem.frequency_count) return "a sample's worst frequency";
    if (!problem_has_later_frames(&dataset->ensemble->problem)) return "the traces";
    if (dataset->channel_count == dataset->input_count)
        return label_error->frames > 1 ? "a frame" : "the last frame";
    return label_error->frames > 1 ? "a frame or of the traces, whichever is further,"
                                   : "the last frame or of the traces, whichever is further,";
}

static void add_label_error(Text *text, const Dataset *dataset, const LabelError *label_error) {
    text_add(text, "\n\n## Label error\n\n");
    if (label_error->samples == 0) {
        text_printf(text, "Not estimated: %s.\n\n", label_error->method);
        return;
    }
    text_printf(text,
                "The relative L2 distance of %s from the true solution: ", labels_of(dataset, label_error));
    label_error_describe(label_error, text);
    if (dataset->ensemble && dataset->ensemble->problem.has_emitters)
        text_add(text, ".\nThe true pressure is infinite on a point source, so values within half a cell of "
                       "one are left out while it sounds");
    text_add(text, ".\n\n");
}

static void add_loading(Text *text, const Dataset *dataset) {
    const char *split = split_names[first_split(dataset->samples)];
    const Output *target = dataset_target(dataset);
    text_printf(text,
                "## Loading\n\nFrom this folder, with wavegen's Python package:\n\n"
                "```python\n"
                "import wavegen\n\n"
                "sample = wavegen.Dataset(\".\", split=\"%s\")[0]\n"
                "x, y = sample[\"x\"], sample[\"y\"]\n"
                "```\n\n"
                "Or with h5py alone:\n\n"
                "```python\n"
                "import h5py\n\n"
                "with h5py.File(\"data/%s/%s_00000.h5\") as shard:\n"
                "    x, y = shard[\"input\"][0], shard[\"target\"][0]\n"
                "```\n\n"
                "%s [channel, x, y%s].",
                split, split, dataset->name, target ? "`x` is" : "`x` and `y` are",
                dataset->dims == 3 ? ", z" : "");
    for (int c = dataset->input_count; c < dataset->channel_count; c++) {
        const Output *output = &dataset->outputs[dataset->channels[c].field];
        text_printf(text, output == target ? " `y` is the %s," : " `sample[\"%s\"]` is", output->name);
        add_axes(text, " [", output,
                 output->axes[output->rank - 1] == AXIS_PART ? "]; the parts are real and imaginary." : "].");
    }
    text_add(text, "\nA shard has each axis's coordinates under that axis's name, and `/parameters` holds "
                   "all that was drawn for each sample.\n");
    PositionArray arrays[MAX_POSITION_ARRAYS];
    for (int a = 0, count = survey_arrays(dataset->ensemble, arrays); a < count; a++)
        text_printf(text, "`/%s` says where the %ss lie.\n", arrays[a].output.name,
                    axis_names[arrays[a].output.axes[arrays[a].output.rank - 2]]);
    if (!target) text_add(text, "The shards also open in The Well's `WellDataset`, and as netCDF-4.\n");
    if (target && !dataset->outputs[0].time_varying && target->axes[1] == AXIS_TRACE_TIME)
        text_add(text, "`gen export . --format npy --output DIR` writes the samples in OpenFWI's shapes.\n");
    text_add(text, "\n");
}

static void add_remaking(Text *text, const Ensemble *ensemble, const char *version, const char *prefix) {
    text_printf(text, "## Making it again\n\nMade by wavegen %s with seed %lld; its fingerprint is `%s`.\n",
                version, (long long)ensemble->seed, ensemble->fingerprint);
    if (ensemble->reads_files)
        text_printf(text, "Making it again needs the input files that %sconfig.json names.\n", prefix);
    text_printf(text,
                "\n```sh\n%sgen --config %sconfig.json --output again  # make the same samples in the folder "
                "\"again\"\n```\n",
                prefix[0] ? "" : "gen verify .                             # check this copy\n", prefix);
}

void card_render(const Dataset *dataset, const Catalog *catalog, const char *export_guide, Text *text) {
    const Ensemble *ensemble = dataset->ensemble;
    SCOPED(json_release) cJSON *own_config = catalog ? NULL : cJSON_Parse(ensemble->config_json);
    text->failed |= !catalog && !own_config;
    const cJSON *config = catalog ? catalog->config : own_config;
    const char *version = catalog ? catalog->made.version : WAVEGEN_VERSION,
               *prefix = catalog ? COPY_PREFIX : "";
    bool has_credits = given_text(config, "license", 0) || given_text(config, "citation", 0) ||
                       given_text(config, "authors", 0);
    if (catalog || has_credits) add_header(text, config, dataset->name, catalog != NULL);
    add_words(text, "# ", dataset->name, "\n\n");
    add_words(text, "", given_text(config, "description", 0), "\n\n");
    if (ensemble) {
        word_count(text, samples_total(dataset->samples), "sample");
        text_printf(text, " of %dD %s, each ", dataset->dims, ensemble->equation_type->subject);
        word_sample(text, &ensemble->problem);
    } else {
        text_printf(text, "Made by wavegen %s from `%sconfig.json`; its fingerprint is `%s`", version, prefix,
                    dataset->fingerprint);
    }
    text_printf(text, ".\n\n![Some of the samples](%spreview.png)\n\n", prefix);
    if (ensemble) {
        add_equation(text, ensemble);
        add_numerics(text, &ensemble->problem);
        add_storage(text, dataset);
        word_survey(text, ensemble);
    }
    add_samples(text, dataset);
    add_label_error(text, dataset, catalog ? &catalog->made.label_error : &ensemble->label_error);
    if (catalog)
        text_printf(text, "## This export\n\n%s\n", export_guide);
    else
        add_loading(text, dataset);
    if (ensemble) add_remaking(text, ensemble, version, prefix);
    if (has_credits) add_credits(text, config);
}
