// gen slurm: an sbatch script for an array in which every task runs the same command.
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/dataset/generation.h"
#include "generator/run/cost.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum { USUAL_MAX_ARRAY_SIZE = 1001, MAX_REQUEUES = 100 };
// The script asks for a signal this long before the time limit. Slurm may send it up to a minute sooner.
enum { WARNING_SECONDS = 30 };

// The checked arguments, and the values that follow from them.
typedef struct {
    const Arguments *arguments;
    const Ensemble *ensemble;
    const char *device;
    int64_t tasks, at_once, gpus, cpus;
    bool passes_gpus; // --sbatch asks for some
    Path gpu_type;    // with its colon, or empty
    Path here, program;
} Script;

// ---- Checking the options

// Whether any option given by --sbatch begins with `start`, after its dashes.
static bool passes_option(const Script *script, const char *start) {
    const char *option = NULL;
    for (int n = 0; (option = arguments_nth(script->arguments, "sbatch", n)); n++)
        if (strncmp(option + strspn(option, "-"), start, strlen(start)) == 0) return true;
    return false;
}

static bool refuse_value(const char *name, const char *value, const char *example, Error *error) {
    return error_set(error, ERROR_USAGE, "--%s \"%.200s\" is not a value that Slurm takes; write it like %s",
                     name, value, example);
}

// The option's value goes into the script without quotes, so it may hold only the `allowed` characters.
static bool check_word(const Arguments *arguments, const char *name, const char *allowed, const char *example,
                       Error *error) {
    const char *value = arguments_text(arguments, name);
    return !value || (value[0] && !value[strspn(value, allowed)]) ||
           refuse_value(name, value, example, error);
}

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Infinite where there is no limit, and NaN if it is none of these.
static double parse_time_limit(const char *text) {
    if (keyword_equal(text, "unlimited") || keyword_equal(text, "infinite") || strcmp(text, "-1") == 0)
        return INFINITY;
    double numbers[4] = {0};
    bool has_days = text[strspn(text, DIGITS)] == '-';
    int count = 0;
    for (const char *at = text;; at++) {
        size_t digits = strspn(at, DIGITS);
        if (!digits || count == 3 + has_days) return NAN;
        numbers[count++] = (double)strtoll(at, NULL, 10);
        at += digits;
        if (!*at) break;
        if (*at != (has_days && count == 1 ? '-' : ':')) return NAN;
    }
    static const double units[] = {86400, 3600, 60, 1};
    double seconds = 0;
    for (int i = 0, first = has_days ? 0 : count == 3 ? 1 : 2; i < count; i++)
        seconds += numbers[i] * units[first + i];
    return seconds > 0 ? 60 * ceil(seconds / 60) : INFINITY;
}

static bool check_sbatch_option(const char *given, Error *error) {
    // sbatch's options that gen slurm must set itself, each with its own name for it.
    static const char *const own[][2] = {{"array", "tasks"}, {"time", "time"}, {"cpus-per-task", "cpus"}};
    const char *option = given + strspn(given, "-");
    size_t name = strspn(option, LETTERS DIGITS "-_");
    bool is_text = true;
    for (const char *at = option; *at; at++) is_text = is_text && (unsigned char)*at >= ' ';
    if (name < 2 || option - given == 1 || (option[name] && option[name] != '=') || !is_text)
        return refuse_value("sbatch", given, "--qos=high or --exclusive: one long option, on one line",
                            error);
    for (int i = 0; i < COUNT_OF(own); i++)
        if (name <= strlen(own[i][0]) && strncmp(option, own[i][0], name) == 0) // sbatch takes abbreviations
            return error_set(error, ERROR_USAGE, "--sbatch --%s: use gen slurm's own --%s for that",
                             own[i][0], own[i][1]);
    return true;
}

static bool check_directives(const Arguments *arguments, Error *error) {
    const char *word = LETTERS DIGITS "_-.,:@+/", *time = arguments_text(arguments, "time");
    if (time && isnan(parse_time_limit(time)))
        return refuse_value("time", time, "90, 4:00:00, 1-12 or UNLIMITED", error);
    for (int n = 0; arguments_nth(arguments, "sbatch", n); n++)
        if (!check_sbatch_option(arguments_nth(arguments, "sbatch", n), error)) return false;
    return check_word(arguments, "partition", word, "gpu", error) &&
           check_word(arguments, "account", word, "my-group", error) &&
           check_word(arguments, "mem", DIGITS "KMGTBkmgtb", "16G", error);
}

// N or TYPE:N.
static bool read_gpus(Script *script, Error *error) {
    const char *value = arguments_text(script->arguments, "gpus");
    script->passes_gpus = passes_option(script, "gpus") || passes_option(script, "gres=gpu") ||
                          passes_option(script, "tres-per-task=gres/gpu");
    if (!value) return true;
    size_t type = strspn(value, LETTERS DIGITS "_-.+");
    type = type && value[type] == ':' ? type + 1 : 0;
    char *end = NULL;
    script->gpus = strtoll(value + type, &end, 10);
    script->gpu_type = path_printf("%.*s", (int)type, value);
    return (end > value + type && !*end && script->gpus >= 0 && script->gpus <= MAX_DEVICES) ||
           error_set(error, ERROR_USAGE,
                     "--gpus %.200s: use a whole number from 0 to %d, alone or after a type, as in a100:2",
                     value, MAX_DEVICES);
}

static bool read_options(Script *script, Error *error) {
    const Arguments *arguments = script->arguments;
    script->cpus = arguments_number(arguments, "cpus", arguments->hardware.threads);
    if (script->device && strncasecmp(script->device, "cuda", 4) == 0)
        for (const char *at = script->device; at; at = strchr(at + 1, ',')) script->gpus++;
    if (!read_gpus(script, error) || !check_directives(arguments, error)) return false;
    if (!getcwd(script->here.text, sizeof script->here.text) ||
        readlink("/proc/self/exe", script->program.text, sizeof script->program.text - 1) < 0)
        return error_set(error, ERROR_RUN, "cannot find gen's own path or the working folder: %s",
                         strerror(errno));
    return true;
}

static int64_t working_gpus(const Script *script) {
    bool on_cpus = script->device && keyword_equal(script->device, "cpu");
    return on_cpus ? 0 : script->gpus ? script->gpus : script->passes_gpus;
}

// A stopped task loses its unfinished shard, so one that outlasts the time limit is never made.
static void warn_of_long_shards(const Script *script, Listener listener) {
    const double unknown_limit = 3600, lost_to_signal = WARNING_SECONDS + 60, margin = 2;
    const Ensemble *ensemble = script->ensemble;
    int64_t samples = 0;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (ensemble->samples[split] > samples) samples = ensemble->samples[split];
    if (samples > ensemble->samples_per_shard) samples = ensemble->samples_per_shard;
    double seconds = cost_seconds(&ensemble->problem, samples, script->cpus, working_gpus(script)) +
                     cost_storing_seconds(&ensemble->problem, samples, script->cpus,
                                          ensemble->compression == COMPRESSION_GZIP);
    const char *time = arguments_text(script->arguments, "time");
    double limit = time ? parse_time_limit(time) : unknown_limit;
    if (margin * seconds <= fmax(limit - lost_to_signal, 1)) return;
    listener_tell(listener, NOTICE_WARNING,
                  "one shard of %s takes roughly %s, which may outlast %s%s; a task gives up after "
                  "two runs without a shard. Raise --time%s",
                  label_count(samples, "sample").text, label_seconds(seconds).text,
                  time ? "the time limit of " : "the partition's time limit",
                  time ? label_seconds(limit).text : "",
                  samples > 1 ? ", or lower output.samples_per_shard" : "");
}

// The compute nodes may have what this machine lacks, so only a misspelt device is an error.
static bool check_and_warn(Script *script, Error *error) {
    Listener listener = progress_listener();
    Device devices[MAX_DEVICES];
    if (script->device && !devices_select(script->device, devices, error)) {
        if (error->kind == ERROR_USAGE) return false;
        listener_tell(listener, NOTICE_WARNING, "on this machine, %s", error->message);
    }
    // A task that was given a GPU must not quietly use its CPUs instead.
    if (!script->device && (script->gpus || script->passes_gpus)) script->device = "cuda";
    if (!script->device && !arguments_has(script->arguments, "gpus"))
        listener_tell(listener, NOTICE_INFO, "the script asks for no GPU; add --gpus 1 for one in each task");
    Dataset dataset = dataset_of(script->ensemble);
    int64_t shards = dataset.shard_count;
    space_warn(&dataset, listener);
    if (script->tasks > shards)
        listener_tell(listener, NOTICE_WARNING,
                      "%" PRId64 " tasks share %s, so some will only wait; lower --tasks or "
                      "output.samples_per_shard",
                      script->tasks, label_count(shards, "shard").text);
    if (script->tasks > USUAL_MAX_ARRAY_SIZE)
        listener_tell(
            listener, NOTICE_WARNING,
            "Slurm refuses an array of more than 1,001 tasks unless its MaxArraySize was raised (see "
            "`scontrol show config`); lower --tasks, and submit the script several times if need be");
    if (!script->cpus)
        script->cpus = cost_cpus(&script->ensemble->problem, working_gpus(script), dataset.is_compressed);
    warn_of_long_shards(script, listener);
    return true;
}

// ---- The script

// For the shell.
static void add_quoted(Text *text, const char *string) {
    text_add(text, "'");
    for (const char *at = string; *at; at++)
        if (*at == '\'')
            text_add(text, "'\\''");
        else if (*at == '\r') // sbatch refuses a script with DOS line breaks
            text_add(text, "'$'\\r''");
        else if (*at == '\n') // sbatch reads any line that starts with #PBS or #BSUB
            text_add(text, "'$'\\n''");
        else
            text_add_bytes(text, at, 1);
    text_add(text, "'");
}

static void add_argument(Text *text, const char *name, const char *value) {
    if (!value) return;
    text_printf(text, " \\\n    --%s=", name);
    add_quoted(text, value);
}

// Links stay as they are: input files are relative to the config's path as it was given.
static Path absolute(const Script *script, const char *path) {
    return path[0] == '/' ? path_printf("%s", path) : path_printf("%s/%s", script->here.text, path);
}

// NAME or NAME=VALUE. sbatch reads these lines itself, with quotes and backslashes but no expansion.
static void add_users_directive(Text *text, const char *option) {
    bool is_quoted = strpbrk(option, " \"'\\#") != NULL;
    size_t name = is_quoted ? strcspn(option, "=") + 1 : strlen(option);
    text_printf(text, "#SBATCH --%.*s%s", (int)name, option, is_quoted ? "\"" : "");
    for (const char *at = option + name; *at; at++)
        text_printf(text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    text_add(text, is_quoted ? "\"\n" : "\n");
}

static void add_directives(const Script *script, Text *text) {
    static const char *const passed_on[] = {"partition", "account", "time", "mem"};
    const char *name = script->ensemble->name, *value = NULL;
    text_printf(text, "#!/bin/bash\n#SBATCH --job-name=wavegen-%s\n#SBATCH --array=0-%" PRId64, name,
                script->tasks - 1);
    if (script->at_once) text_printf(text, "%%%" PRId64, script->at_once);
    text_printf(text, "\n#SBATCH --ntasks=1\n#SBATCH --cpus-per-task=%" PRId64 "\n", script->cpus);
    if (script->gpus)
        text_printf(text, "#SBATCH --gres=gpu:%s%" PRId64 "\n", script->gpu_type.text, script->gpus);
    for (int i = 0; i < COUNT_OF(passed_on); i++) {
        value = arguments_text(script->arguments, passed_on[i]);
        if (value) text_printf(text, "#SBATCH --%s=%s\n", passed_on[i], value);
    }
    text_printf(text,
                "#SBATCH --signal=USR1@%d\n#SBATCH --requeue\n#SBATCH --open-mode=append\n"
                "#SBATCH --output=wavegen-%s-%%A_%%a.log\n",
                WARNING_SECONDS, name);
    // Last, so that they overrule the lines above.
    for (int n = 0; (value = arguments_nth(script->arguments, "sbatch", n)); n++)
        add_users_directive(text, value + strspn(value, "-"));
}

static void add_preparation(const Script *script, Text *text) {
    text_add(
        text,
        "\n# srun and squeue take options from these. Inherited from the job or shell that submitted "
        "this one,\n"
        "# they would contradict its allocation, or hide it.\n"
        "unset \"${!SLURM_MEM_@}\" \"${!SLURM_CPU_BIND@}\" \"${!SLURM_GPUS@}\" "
        "\"${!SLURM_NTASKS_PER_@}\" \\\n"
        "    SLURM_CPUS_PER_GPU SLURM_TRES_PER_TASK SLURM_DISTRIBUTION SLURM_CLUSTERS \"${!SQUEUE_@}\"\n");
    if (!passes_option(script, "threads-per-core")) text_add(text, "unset SLURM_THREADS_PER_CORE\n");
    if (!script->gpus && !script->passes_gpus)
        text_add(text, "unset CUDA_VISIBLE_DEVICES SLURM_JOB_GPUS SLURM_STEP_GPUS\n");
    text_add(text, "\nfolder=");
    add_quoted(text, absolute(script, script->ensemble->directory).text);
    text_add(text, "\nlist_shards() { printf '%s\\n' \"$folder\"/data/*/*.h5 | cksum; }\n"
                   "shards_before=$(list_shards)\n");
}

static void add_command(const Script *script, Text *text) {
    static const char *const passed_on[] = {"threads", "streams", "batch", "kernel"};
    const Arguments *arguments = script->arguments;
    text_printf(
        text,
        "\n# The tasks share out the shards by themselves, so any subset of the array finishes the dataset.\n"
        "# Under srun, gen hears of time limits and pre-emption in time to stop cleanly.\n"
        "cpus=${SLURM_CPUS_PER_TASK:-%" PRId64 "}\n"
        "srun --ntasks=1 --cpus-per-task=\"$cpus\" ",
        script->cpus);
    add_quoted(text, script->program.text);
    add_argument(text, "config", absolute(script, arguments_text(arguments, "config")).text);
    for (int n = 0; arguments_nth(arguments, "set", n); n++)
        add_argument(text, "set", arguments_nth(arguments, "set", n));
    add_argument(text, "output", absolute(script, script->ensemble->directory).text);
    add_argument(text, "device", script->device);
    for (int i = 0; i < COUNT_OF(passed_on); i++)
        add_argument(text, passed_on[i], arguments_text(arguments, passed_on[i]));
    if (!arguments_has(arguments, "threads")) text_add(text, " \\\n    --threads=\"$cpus\"");
    if (arguments_has(arguments, "overwrite")) text_add(text, " \\\n    --overwrite");
    if (arguments_has(arguments, "verbose")) text_add(text, " \\\n    --verbose");
    text_add(text, "\nstatus=$?\n");
}

static void add_requeuing(const Script *script, Text *text) {
    text_printf(
        text,
        "\n# 75 means stopped with work left. Go back in the queue, unless the job was cancelled or this is "
        "the\n"
        "# second run in a row in which the dataset gained no shard. A file remembers the first.\n"
        "task=${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}\n"
        "fruitless=wavegen-%s-$task.fruitless\n"
        "if [ \"$status\" = %d ] && [ \"${SLURM_RESTART_COUNT:-0}\" -lt %d ] &&\n"
        "    [ \"$(squeue --noheader --jobs=\"$task\" --format=%%T)\" = RUNNING ]; then\n"
        "    if [ \"$(list_shards)\" != \"$shards_before\" ]; then\n"
        "        rm -f \"$fruitless\"\n"
        "        scontrol requeue \"$task\" && exit \"$status\"\n"
        "    elif [ -e \"$fruitless\" ]; then\n"
        "        echo 'gen: two runs in a row were stopped before any shard was finished, so this task gives "
        "up;' \\\n"
        "            'raise --time or --cpus, or lower output.samples_per_shard (with --overwrite)' >&2\n"
        "        status=%d\n"
        "    else\n"
        "        touch \"$fruitless\" && scontrol requeue \"$task\" && exit \"$status\"\n"
        "    fi\n"
        "fi\n"
        "rm -f \"$fruitless\"\n"
        "exit \"$status\"\n",
        script->ensemble->name, ERROR_STOPPED, MAX_REQUEUES, ERROR_RUN);
}

// The plan says how long a shard takes. And a tolerance that cannot be met is refused before a job is queued.
static bool run(const Arguments *arguments, Error *error) {
    Ensemble *ensemble = arguments->ensemble;
    Script script = {arguments, ensemble, arguments->hardware.device, arguments_number(arguments, "tasks", 0),
                     arguments_number(arguments, "at-once", 0)};
    if (!read_options(&script, error) || !planning_recall(ensemble, error) ||
        !(ensemble->has_plan ||
          planning_make(ensemble, &(HardwareOptions){.device = "cpu"}, NULL, progress_stage(), error)) ||
        !check_and_warn(&script, error))
        return false;
    Text text = {0};
    add_directives(&script, &text);
    add_preparation(&script, &text);
    add_command(&script, &text);
    add_requeuing(&script, &text);
    return print_result(&text, error);
}

static const Option options[] = {
    {"tasks", "K", "Tasks in the array", 1, 1000000},
    {"at-once", "N", "The most tasks that run at a time", 1, 1000000},
    {"partition", "NAME", "Slurm partition"},
    {"account", "NAME", "Slurm account"},
    {"time", "LIMIT", "Time limit of each task, such as 4:00:00 or UNLIMITED"},
    {"gpus", "[TYPE:]N",
     "GPUs for each task, such as 1 or a100:2 (default: those that --device names, else none)"},
    {"cpus", "N", "CPUs for each task (default: 4, or as many as keep its GPUs busy)", 1, 4096},
    {"mem", "SIZE", "Memory for each task, such as 16G"},
    {"sbatch", "--OPTION", "A further sbatch option, such as --qos=high. Repeatable"},
    {"overwrite", NULL, "Let the array replace a different dataset in the folder"},
    {0},
};

const Command slurm_command = {.name = "slurm",
                               .usage = "--config FILE --tasks K [options]",
                               .summary = "Print an sbatch script for a job array.",
                               run,
                               LOADS_CONFIG | TAKES_FOLDER | TAKES_DEVICE,
                               options};
