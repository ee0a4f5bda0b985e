#include "generator/dataset/card.h"
#include "generator/version.h"

#include "generator/config/lookup.h"
#include "generator/dataset/card_survey.h"
#include "generator/dataset/markup.h"
#include "generator/ensemble/equation_type.h"
#include "generator/ensemble/sample.h"
#include "generator/ensemble/wording.h"
#include "kernels/equations/acoustic/variables.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    const Ensemble *ensemble;
    const cJSON *config; // for the description, licence, authors and citation
    const char *name, *export_guide;
    Provenance provenance;
} Card;

static void add_what_a_sample_is(Text *text, const Problem *problem) {
    if (problem->shots) {
        text_printf(text, "a medium with the %s of ", problem->frequency_count ? "complex field" : "traces");
        word_count(text, problem->shots, "shot");
    } else {
        text_add(text, problem->has_emitters ? "a set of sources with " : "an initial condition with ");
        if (problem->frames > 1)
            text_add(text, problem->has_emitters ? "the waves that they make" : "its solution");
        if (problem->receivers) text_add(text, problem->frames > 1 ? ", and the traces" : "the traces");
    }
    if (!problem->receivers) return;
    text_add(text, problem->frequency_count && !problem->is_spectrum_at_receivers ? " on the grid and at "
                                                                                  : " at ");
    word_count(text, problem->receivers, "receiver");
}

static const char *copy_prefix(const Card *card) {
    return card->export_guide ? COPY_PREFIX : "";
}

static const char *given_text(const cJSON *node) {
    const char *text = cJSON_GetStringValue(node);
    return text && text[0] ? text : NULL;
}

static void add_title(Text *text, const Card *card) {
    text_add(text, "# ");
    markdown_add_plain(text, card->name);
    text_add(text, "\n\n");
    const char *description = given_text(lookup(card->config, "description"));
    if (!description) return;
    markdown_add_plain(text, description);
    text_add(text, "\n\n");
}

static void add_introduction(Text *text, const Card *card) {
    const Ensemble *ensemble = card->ensemble;
    word_count(text, ensemble_total_samples(ensemble), "sample");
    text_add(text, " of ");
    word_equation(text, ensemble);
    text_add(text, ", each ");
    add_what_a_sample_is(text, &ensemble->problem);
    text_printf(text, ".\n\n![%s](%spreview.png)\n\n",
                ensemble->problem.shots ? "Media beside their shots"
                                        : "Initial conditions beside their solutions",
                copy_prefix(card));
}

// Ends the row before it.
static void start_row(Text *text, const char *title) {
    text_printf(text, " |\n| %s | ", title);
}

static void start_quantity(Text *text, const Quantity *quantity) {
    text_printf(text, " |\n| %c%s %s | ", toupper((unsigned char)quantity->title[0]), quantity->title + 1,
                quantity->symbol);
}

static void add_equation(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    const EquationDescription *type = ensemble->equation_type;
    start_row(text, "Equation");
    text_printf(text, "%s: %s", problem->equation->name, type->formula);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++) {
        if (!problem_has_material(problem, m)) continue;
        start_quantity(text, &type->materials[m]);
        word_medium(text, ensemble, m);
        if (m == problem_loss_map(problem) && m == MAP_ATTENUATION)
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
    start_row(text, "Grid");
    word_shape(text, problem->shape, problem->dims);
    for (int a = 0; a < problem_spacings(problem); a++)
        text_printf(text, a ? " by %g" : " cells of size %g", problem->spacing[a]);
    start_row(text, "Boundary");
    word_boundary(text, problem);
    start_row(text, problem->frequency_count ? "Frequencies" : "Time");
    word_times(text, problem);
    start_row(text, "Solver");
    if (problem->scheme == SCHEME_AUTO)
        text_printf(text, "chosen for a tolerance of %g", problem->tolerance);
    else
        text_printf(text, "%s scheme", scheme_names[problem->scheme]);
    if (problem->scheme != SCHEME_AUTO && problem->scheme != SCHEME_EXACT)
        text_printf(text, ", order %d in space", problem->order);
    if (problem->sampling == SAMPLING_AVERAGE) text_add(text, ", with the medium averaged over each cell");
    start_row(text, "Plan");
    word_plan(text, problem);
}

static void add_storage(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    const Layout layout = layout_make(ensemble, "");
    start_row(text, "Stored");
    for (const Output *output = layout.fields; output < layout.fields + layout.field_count; output++) {
        text_printf(text, "`%s`: ", output->name);
        word_shape(text, output->shape, output->rank);
        for (int a = 0; a < output->rank; a++)
            text_printf(text, "%s%s", a ? ", " : " (", axis_names[output->axes[a]]);
        text_add(text, "); ");
    }
    if (problem_has_later_frames(problem) && !problem_draws_end(problem))
        text_printf(text, "frames %g apart in time; ", problem_frame_time(problem, 1));
    text_printf(text, "as %s", number_type_names[problem->dtype]);
    if (problem->mantissa_bits < number_type_mantissa_bits(problem->dtype))
        text_printf(text, " rounded to %d mantissa bits", problem->mantissa_bits);
    text_printf(text, "; %s a sample%s", label_bytes(layout_sample_bytes(&layout)).text,
                layout.is_compressed ? " before gzip" : "");
    for (int input = 1; input >= 0; input--) {
        start_row(text, input ? "Input channels" : "Target channels");
        for (int c = 0; c < (input                    ? layout.input_count
                             : layout_target(&layout) ? 0
                                                      : layout.target_count);
             c++)
            text_printf(text, "%s`%s`", c ? ", " : "", layout.channels[c].name);
    }
    if (layout_target(&layout)) text_printf(text, "`%s`", layout_target(&layout)->name);
}

static void add_label_error(Text *text, const Card *card) {
    const LabelError *label_error = &card->provenance.label_error;
    const Problem *problem = card->ensemble ? &card->ensemble->problem : NULL;
    if (label_error->samples == 0) {
        text_printf(text, "Not estimated: %s.", label_error->method);
        return;
    }
    text_add(text, "The relative L2 distance of ");
    text_add(text, !problem                             ? "a label"
                   : problem->frequency_count           ? "a sample's worst frequency"
                   : !problem_has_later_frames(problem) ? "the traces"
                   : label_error->frames > 1            ? "a frame"
                                                        : "the last frame");
    if (problem && problem->receivers && problem_has_later_frames(problem))
        text_add(text, " or of the traces, whichever is further,");
    text_add(text, " from the true solution: ");
    label_error_describe(label_error, text);
    text_add(text, ".");
    if (problem && problem->has_emitters)
        text_add(text, "\nThe true pressure is infinite on a point source, so values within half a cell of "
                       "one are left out "
                       "while it sounds.");
}

static void add_counts(Text *text, const Ensemble *ensemble, const int64_t counts[SPLIT_COUNT]) {
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (ensemble->samples[split] == 0) continue;
        text_add(text, " ");
        word_count(text, counts[split], NULL);
        text_add(text, " |");
    }
    text_add(text, "\n");
}

static void add_families(Text *text, const Ensemble *ensemble) {
    int64_t(*counts)[SPLIT_COUNT] = calloc((size_t)ensemble->family_count, sizeof *counts);
    text->failed |= !counts;
    if (!counts) return;
    text_add(text, "## Families\n\n| Family | Type | Weight |");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (ensemble->samples[split] > 0) text_printf(text, " %s |", split_names[split]);
        for (int64_t index = 0; index < ensemble->samples[split]; index++) {
            int family = sample_family(ensemble, split, index);
            if (family >= 0) counts[family][split]++;
        }
    }
    text_add(text, "\n|---|---|--:|");
    for (Split split = 0; split < SPLIT_COUNT; split++)
        text_add(text, ensemble->samples[split] > 0 ? "--:|" : "");
    text_add(text, "\n");
    for (int f = 0; f < ensemble->family_count; f++) {
        text_add(text, "| ");
        markdown_add_plain(text, ensemble->families[f].name);
        text_printf(text, " | `%s` | %g |", ensemble->families[f].type, ensemble->families[f].weight);
        add_counts(text, ensemble, counts[f]);
    }
    text_add(text, "| **All** | | |");
    add_counts(text, ensemble, ensemble->samples);
    text_add(text, "\n");
    free((void *)counts);
}

static void add_splits(Text *text, const int64_t samples[SPLIT_COUNT]) {
    text_add(text, "## Samples\n\n| Split | Samples |\n|---|--:|\n");
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        if (samples[split] == 0) continue;
        text_printf(text, "| %s | ", split_names[split]);
        word_count(text, samples[split], NULL);
        text_add(text, " |\n");
    }
    text_add(text, "\n");
}

static void add_loading(Text *text, const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    const char *split = split_names[ensemble_first_split(ensemble)], *z = problem->dims == 3 ? ", z" : "";
    text_printf(text,
                "## Loading\n\n"
                "From this folder, with wavegen's Python package:\n\n"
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
                "```\n\n",
                split, split, ensemble->name);
    if (problem->frequency_count)
        text_printf(text,
                    "`x` is the medium, [channel, x, y%s], and `y` is P, [shot, frequency, %s%s, 2], with "
                    "its real and imaginary\n"
                    "parts last.%s `/frequency` has the frequencies, and `/parameters` all that was drawn "
                    "for each sample.\n",
                    z, problem->is_spectrum_at_receivers ? "receiver" : "x, y",
                    problem->is_spectrum_at_receivers ? "" : z,
                    problem->receivers && !problem->is_spectrum_at_receivers
                        ? " `sample[\"receiver_spectrum\"]` is P at the receivers."
                        : "");
    else if (!problem_has_later_frames(problem))
        text_printf(text,
                    "`x` is the %smedium, [channel, x, y%s], and `y` the traces, [shot, time, receiver].\n"
                    "`/trace_time`%s and `/receiver_positions` say when and where they were "
                    "recorded.\n`/parameters` holds all that was drawn for each sample.\n"
                    "%s",
                    problem->shots ? "" : "start and the ", z,
                    ensemble->shots.count ? ", `/shot_positions`" : "",
                    problem->shots
                        ? "`gen export . --format npy --output DIR` writes the samples in OpenFWI's shapes.\n"
                        : "");
    else
        text_printf(
            text,
            "Both give arrays of [channel, x, y%s]. `/parameters` holds all that was drawn for each sample.\n"
            "The shards also open in The Well's `WellDataset`, and as netCDF-4.\n",
            z);
    if (problem->receivers && problem_has_later_frames(problem))
        text_add(
            text,
            "`sample[\"traces\"]` and `shard[\"traces\"][0]` are [1, time, receiver], with `/trace_time` "
            "and `/receiver_positions` beside them.\n");
    text_add(text, "\n");
}

static void add_remaking(Text *text, const Card *card) {
    const Ensemble *ensemble = card->ensemble;
    text_printf(text, "## Making it again\n\nMade by wavegen %s with seed %lld; its fingerprint is `%s`.\n",
                card->provenance.version, (long long)ensemble->seed, ensemble->fingerprint);
    if (ensemble->reads_files)
        text_printf(text, "Making it again needs the input files that %sconfig.json names.\n",
                    copy_prefix(card));
    text_printf(text,
                "\n```sh\n%s"
                "gen --config %sconfig.json --output again  # make the same samples in the folder \"again\"\n"
                "```\n",
                card->export_guide ? "" : "gen verify .                             # check this copy\n",
                copy_prefix(card));
}

static void add_problem(Text *text, const Card *card) {
    const Ensemble *ensemble = card->ensemble;
    add_introduction(text, card);
    text_add(text, "## Problem\n\n| Property | Value |\n| --- | ---");
    add_equation(text, ensemble);
    add_numerics(text, &ensemble->problem);
    add_storage(text, ensemble);
    text_add(text, " |\n\n");
    card_add_survey(ensemble, text);
}

// `authors` is a name or a list of names. NULL after the last.
static const char *author(const Card *card, int number) {
    const cJSON *authors = lookup(card->config, "authors");
    return given_text(cJSON_IsArray(authors) ? cJSON_GetArrayItem(authors, number) : number ? NULL : authors);
}

static bool has_credits(const Card *card) {
    return given_text(lookup(card->config, "license")) || given_text(lookup(card->config, "citation")) ||
           author(card, 0);
}

static void add_credits(Text *text, const Card *card) {
    const char *license = given_text(lookup(card->config, "license")),
               *citation = given_text(lookup(card->config, "citation"));
    text_add(text, "\n## Credits\n");
    for (int i = 0; author(card, i); i++) {
        text_add(text, i ? "; " : "\nAuthors: ");
        markdown_add_plain(text, author(card, i));
        if (!author(card, i + 1)) text_add(text, "\n");
    }
    if (license) {
        text_add(text, "\nLicence: ");
        markdown_add_plain(text, license);
        text_add(text, "\n");
    }
    if (citation) {
        text_add(text, "\nCite it as:\n\n");
        markdown_add_block(text, citation);
    }
}

static void add_entry(Text *text, const char *start, const char *value) {
    if (!value) return;
    text_add(text, start);
    yaml_add_quoted(text, value);
    text_add(text, "\n");
}

// The YAML header that Hugging Face reads.
static void add_header(Text *text, const Card *card) {
    text_add(text, "---\n");
    add_entry(text, "pretty_name: ", card->name);
    add_entry(text, "license: ", given_text(lookup(card->config, "license")));
    for (int i = 0; author(card, i); i++) add_entry(text, i ? "- " : "authors:\n- ", author(card, i));
    add_entry(text, "citation: ", given_text(lookup(card->config, "citation")));
    text_add(text, "tags: [physics, pde, simulation, wavegen]\n");
    // The Hub's viewer uses the datasets library, which cannot open shards.
    if (!card->export_guide) text_add(text, "viewer: false\n");
    text_add(text, "---\n\n");
}

void card_render(const Ensemble *ensemble, const Catalog *catalog, const char *export_guide, Text *text) {
    cJSON *config = catalog ? NULL : cJSON_Parse(ensemble->config_json);
    text->failed |= !catalog && !config;
    Card card = catalog ? (Card){ensemble, catalog->config, catalog->name, export_guide, catalog->provenance}
                        : (Card){ensemble,
                                 config,
                                 ensemble->name,
                                 NULL,
                                 {NUMERICS_REVISION, WAVEGEN_VERSION, ensemble->label_error}};
    if (catalog || has_credits(&card)) add_header(text, &card);
    add_title(text, &card);
    if (ensemble)
        add_problem(text, &card);
    else
        text_printf(text,
                    "Made by wavegen %s from `" COPY_PREFIX "config.json`; its fingerprint is `%s`.\n\n"
                    "![Some of the samples](" COPY_PREFIX "preview.png)\n\n",
                    card.provenance.version, catalog->fingerprint);
    if (ensemble && (!ensemble->problem.shots || ensemble->family_count > 1))
        add_families(text, ensemble);
    else
        add_splits(text, ensemble ? ensemble->samples : catalog->layout.samples);
    text_add(text, "## Label error\n\n");
    add_label_error(text, &card);
    text_add(text, "\n\n");
    if (catalog)
        text_printf(text, "## This export\n\n%s\n", export_guide);
    else
        add_loading(text, ensemble);
    if (ensemble) add_remaking(text, &card);
    if (has_credits(&card)) add_credits(text, &card);
    cJSON_Delete(config);
}
