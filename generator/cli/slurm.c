// gen slurm: an sbatch script for an array in which every task runs the same command.
#include "generator/base/words.h"
#include "generator/cli/command.h"
#include "generator/run/cost.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { USUAL_MAX_ARRAY_SIZE = 1001, MAX_REQUEUES = 100 };
// The script asks for a signal this long before the time limit. Slurm may send it up to a minute sooner.
enum { WARNING_SECONDS = 30 };

// These values go into the script without quotes, so their forms allow no other characters.
#define SLURM_WORD "[-[:alnum:]_.,:@+/]+"
static const Option options[] = {
    {"tasks", "K", "Tasks in the array", 1, 1000000},
    {"at-once", "N", "The most tasks that run at a time", 1, 1000000},
    {"partition", "NAME", "Slurm partition", .form = SLURM_WORD, "write it like gpu"},
    {"account", "NAME", "Slurm account", .form = SLURM_WORD, "write it like my-group"},
    {"time", "LIMIT", "Time limit of each task, such as 4:00:00 or UNLIMITED",
     .form = "[0-9]+(-[0-9]+)?(:[0-9]+){0,2}|unlimited|infinite|-1",
     "write it like 90, 4:00:00, 1-12 or UNLIMITED"},
    {"gpus", "[TYPE:]N",
     "GPUs for each task, such as 1 or a100:2 (default: those that --device names, else none)",
     .form = "([-[:alnum:]_.+]+:)?[0-9]+", "use a whole number, alone or after a type, as in a100:2"},
    {"cpus", "N", "CPUs for each task (default: 4, or as many as keep its GPUs busy)", 1, 4096},
    {"mem", "SIZE", "Memory for each task, such as 16G", .form = "[0-9KMGTB]+", "write it like 16G"},
    {"sbatch", "--OPTION", "A further sbatch option, such as --qos=high. Repeatable",
     .form = "(--+)?[[:alnum:]_][-[:alnum:]_]+(=[^[:cntrl:]]*)?",
     "write it like --qos=high or --exclusive: one long option, on one line"},
    {"overwrite", NULL, "Let the array replace a different dataset in the folder"},
    {0},
};

typedef struct {
    Invocation *call;
    const char *device;
    long long tasks, cpus, gpus;
    bool has_gpus; // by --gpus, --device or --sbatch
    Path here, program;
} Script;

// ---- Checking the options

// The nth option that --sbatch passes on, without its dashes; or NULL.
static const char *further_option(const Script *script, int n) {
    const char *option = option_nth(script->call, "sbatch", n);
    return option ? option + strspn(option, "-") : NULL;
}

static bool passes_option(const Script *script, const char *start) {
    for (int n = 0; further_option(script, n); n++)
        if (strncmp(further_option(script, n), start, strlen(start)) == 0) return true;
    return false;
}

static bool read_options(Script *script, Error *error) {
    // sbatch's options that gen slurm must set itself, each with its own name for it.
    static const char *const own[][2] = {{"array", "tasks"}, {"time", "time"}, {"cpus-per-task", "cpus"}};
    const char *gpus = option_text(script->call, "gpus"), *option = NULL;
    for (int n = 0; (option = further_option(script, n)); n++)
        for (int i = 0; i < COUNT_OF(own); i++)
            if (strncmp(option, own[i][0], strcspn(option, "=")) == 0) // sbatch takes abbreviations
                return error_set(error, ERROR_USAGE, "--sbatch --%s: use gen slurm's own --%s for that",
                                 own[i][0], own[i][1]);
    if (script->device && strncasecmp(script->device, "cuda", 4) == 0)
        for (const char *at = script->device; at; at = strchr(at + 1, ',')) script->gpus++;
    if (gpus) script->gpus = strtoll(strchr(gpus, ':') ? strchr(gpus, ':') + 1 : gpus, NULL, 10);
    if (script->gpus > MAX_DEVICES)
        return error_set(error, ERROR_USAGE, "--gpus %.200s: use at most %d", gpus, MAX_DEVICES);
    script->has_gpus = script->gpus || passes_option(script, "gpus") || passes_option(script, "gres=gpu") ||
                       passes_option(script, "tres-per-task=gres/gpu");
    return (getcwd(script->here.text, PATH_MAX) &&
            readlink("/proc/self/exe", script->program.text, PATH_MAX) >= 0) ||
           error_set(error, ERROR_RUN, "cannot find gen's own path or the working folder: %s",
                     strerror(errno));
}

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, which Slurm rounds up to minutes. Zero or a word means no limit.
static double limit_seconds(const char *text) {
    static const double units[] = {86400, 3600, 60, 1};
    const double *unit = units + (strchr(text, '-') ? 0 : strchr(text, ':') != strrchr(text, ':') ? 1 : 2);
    double seconds = 0;
    for (char *end = NULL; unit < units + COUNT_OF(units) && isdigit((unsigned char)*text);
         text = end + (*end != '\0'))
        seconds += *unit++ * (double)strtoll(text, &end, 10);
    return seconds > 0 ? 60 * ceil(seconds / 60) : INFINITY;
}

// A stopped task loses its unfinished shard, so one that outlasts the time limit is never made.
static void warn_of_long_shards(const Script *script, int64_t working_gpus) {
    const double unknown_limit = 3600, lost_to_signal = WARNING_SECONDS + 60, margin = 2;
    const Ensemble *ensemble = script->call->ensemble;
    int64_t samples = 0;
    for (Split split = 0; split < SPLIT_COUNT; split++)
        if (ensemble->samples[split] > samples) samples = ensemble->samples[split];
    if (samples > ensemble->samples_per_shard) samples = ensemble->samples_per_shard;
    double seconds = cost_seconds(&ensemble->problem, samples, script->cpus, working_gpus) +
                     cost_storing_seconds(&ensemble->problem, samples, script->cpus,
                                          ensemble->compression == COMPRESSION_GZIP);
    const char *time = option_text(script->call, "time");
    double limit = time ? limit_seconds(time) : unknown_limit;
    if (margin * seconds <= fmax(limit - lost_to_signal, 1)) return;
    listener_tell(progress_listener(), NOTICE_WARNING,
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
    if (!script->device && script->has_gpus) script->device = "cuda";
    if (!script->device && !option_text(script->call, "gpus"))
        listener_tell(listener, NOTICE_INFO, "the script asks for no GPU; add --gpus 1 for one in each task");
    Dataset dataset = dataset_of(script->call->ensemble);
    space_warn(&dataset, listener);
    if (script->tasks > dataset.shard_count)
        listener_tell(
            listener, NOTICE_WARNING,
            "%lld tasks share %s, so some will only wait; lower --tasks or output.samples_per_shard",
            script->tasks, label_count(dataset.shard_count, "shard").text);
    if (script->tasks > USUAL_MAX_ARRAY_SIZE)
        listener_tell(
            listener, NOTICE_WARNING,
            "Slurm refuses an array of more than 1,001 tasks unless its MaxArraySize was raised (see "
            "`scontrol show config`); lower --tasks, and submit the script several times if need be");
    bool on_cpus = script->device && keyword_equal(script->device, "cpu");
    int64_t working_gpus = on_cpus ? 0 : script->gpus ? script->gpus : script->has_gpus;
    if (!script->cpus)
        script->cpus = cost_cpus(&script->call->ensemble->problem, working_gpus, dataset.is_compressed);
    warn_of_long_shards(script, working_gpus);
    return true;
}

// ---- The script

// For the shell. sbatch refuses a script with DOS line breaks, and reads any line that starts with #PBS or
// #BSUB, so line breaks are spelt out.
static void add_quoted(Text *text, const char *string) {
    text_add(text, "'");
    for (const char *at = string; *at; at++)
        text_printf(text,
                    *at == '\''   ? "'\\''"
                    : *at == '\r' ? "'$'\\r''"
                    : *at == '\n' ? "'$'\\n''"
                                  : "%c",
                    *at);
    text_add(text, "'");
}

static void add_argument(Text *text, const char *name, const char *value) {
    if (!value) return;
    text_printf(text, " \\\n    --%s%s", name, *value ? "=" : "");
    if (*value) add_quoted(text, value);
}

// Links stay as they are: input files are relative to the config's path as it was given.
static Path absolute(const Script *script, const char *path) {
    return path[0] == '/' ? path_printf("%s", path) : path_printf("%s/%s", script->here.text, path);
}

static void add_directives(const Script *script, Text *text) {
    static const char *const passed_on[] = {"partition", "account", "time", "mem"};
    const Invocation *call = script->call;
    const char *name = call->ensemble->name, *gpus = option_text(call, "gpus"), *value = NULL;
    text_printf(text, "#!/bin/bash\n#SBATCH --job-name=wavegen-%s\n#SBATCH --array=0-%lld", name,
                script->tasks - 1);
    if (option_text(call, "at-once")) text_printf(text, "%%%d", (int)option_integer(call, "at-once", 0));
    text_printf(text, "\n#SBATCH --ntasks=1\n#SBATCH --cpus-per-task=%lld\n", script->cpus);
    if (script->gpus)
        text_printf(text, "#SBATCH --gres=gpu:%s\n", gpus ? gpus : label_printf("%lld", script->gpus).text);
    for (int i = 0; i < COUNT_OF(passed_on); i++)
        if ((value = option_text(call, passed_on[i])))
            text_printf(text, "#SBATCH --%s=%s\n", passed_on[i], value);
    text_printf(text,
                "#SBATCH --signal=USR1@%d\n#SBATCH --requeue\n#SBATCH --open-mode=append\n"
                "#SBATCH --output=wavegen-%s-%%A_%%a.log\n",
                WARNING_SECONDS, name);
    // The user's come last, so that they overrule the lines above. sbatch reads these lines itself, with
    // quotes and backslashes but no expansion.
    for (int n = 0; (value = further_option(script, n)); n++) {
        const char *quote = strpbrk(value, " \"'\\#") ? "\"" : "",
                   *at = value + (*quote ? strcspn(value, "=") + 1 : 0);
        text_printf(text, "#SBATCH --%.*s%s", (int)(at - value), value, quote);
        for (; *at; at++) text_printf(text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
        text_printf(text, "%s\n", quote);
    }
}

static void add_command(const Script *script, Text *text) {
    static const char *const passed_on[] = {"threads", "streams", "batch", "kernel", "overwrite", "verbose"};
    const Invocation *call = script->call;
    Path folder = absolute(script, call->ensemble->directory);
    text_printf(
        text,
        "\n# srun and squeue take options from these. Inherited from the job or shell that submitted this "
        "one,\n"
        "# they would contradict its allocation, or hide it.\n"
        "unset \"${!SLURM_MEM_@}\" \"${!SLURM_CPU_BIND@}\" \"${!SLURM_GPUS@}\" \"${!SLURM_NTASKS_PER_@}\" "
        "\\\n"
        "    SLURM_CPUS_PER_GPU SLURM_TRES_PER_TASK SLURM_DISTRIBUTION SLURM_CLUSTERS \"${!SQUEUE_@}\"\n"
        "%s%s\nfolder=",
        passes_option(script, "threads-per-core") ? "" : "unset SLURM_THREADS_PER_CORE\n",
        script->has_gpus ? "" : "unset CUDA_VISIBLE_DEVICES SLURM_JOB_GPUS SLURM_STEP_GPUS\n");
    add_quoted(text, folder.text);
    text_printf(
        text,
        "\nlist_shards() { printf '%%s\\n' \"$folder\"/data/*/*.h5 | cksum; }\n"
        "shards_before=$(list_shards)\n\n"
        "# The tasks share out the shards by themselves, so any subset of the array finishes the dataset.\n"
        "# Under srun, gen hears of time limits and pre-emption in time to stop cleanly.\n"
        "cpus=${SLURM_CPUS_PER_TASK:-%lld}\n"
        "srun --ntasks=1 --cpus-per-task=\"$cpus\" ",
        script->cpus);
    add_quoted(text, script->program.text);
    add_argument(text, "config", absolute(script, option_text(call, "config")).text);
    for (int n = 0; option_nth(call, "set", n); n++) add_argument(text, "set", option_nth(call, "set", n));
    add_argument(text, "output", folder.text);
    add_argument(text, "device", script->device);
    if (!option_text(call, "threads")) text_add(text, " \\\n    --threads=\"$cpus\"");
    for (int i = 0; i < COUNT_OF(passed_on); i++)
        add_argument(text, passed_on[i], option_text(call, passed_on[i]));
    text_printf(
        text,
        "\nstatus=$?\n\n"
        "# 75 means stopped with work left. Go back in the queue, unless the job was cancelled or this is "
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
        call->ensemble->name, ERROR_STOPPED, MAX_REQUEUES, ERROR_RUN);
}

// The plan says how long a shard takes. And a tolerance that cannot be met is refused before a job is queued.
static bool run(Invocation *call, Error *error) {
    Ensemble *ensemble = call->ensemble;
    Script script = {call, call->hardware.device, option_integer(call, "tasks", 0),
                     option_integer(call, "cpus", call->hardware.threads)};
    if (!read_options(&script, error) || !planning_recall(ensemble, error) ||
        !(ensemble->has_plan ||
          planning_make(ensemble, &(HardwareOptions){.device = "cpu"}, NULL, progress_stage(), error)) ||
        !check_and_warn(&script, error))
        return false;
    add_directives(&script, &call->result);
    add_command(&script, &call->result);
    return true;
}

const Command slurm_command = {"slurm",
                               "--config FILE --tasks K [options]",
                               "Print an sbatch script for a job array.",
                               run,
                               .flags = LOADS_CONFIG | TAKES_FOLDER | TAKES_DEVICE,
                               options};
