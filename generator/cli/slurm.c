// gen slurm: an sbatch script for an array in which every task runs the same command.
#include "generator/cli/command.h"
#include "generator/store/layout.h"
#include "generator/store/space.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { WARNING_SECONDS = 30, MAX_REQUEUES = 100 };

typedef struct {
    const Arguments *arguments;
    const Ensemble *ensemble;
    const char *device;
    int64_t tasks, at_once, gpus, cpus;
    Path here, program;
    Text text;
} Script;

static void add_quoted(Text *text, const char *string) {
    text_add(text, "'");
    for (const char *at = string; *at; at++)
        if (*at == '\'')
            text_add(text, "'\\''");
        else if (*at == '\r') // sbatch refuses a script with DOS line breaks
            text_add(text, "'$'\\r''");
        else
            text_add_bytes(text, at, 1);
    text_add(text, "'");
}

static void add_argument(Script *script, const char *name, const char *value) {
    if (!value) return;
    text_printf(&script->text, " \\\n    --%s=", name);
    add_quoted(&script->text, value);
}

// Links stay as they are: input files are relative to the config's path as it was given.
static void add_path(Script *script, const char *name, const char *path) {
    add_argument(script, name, path[0] == '/' ? path : path_printf("%s/%s", script->here.text, path).text);
}

// sbatch reads these lines itself, by quoting rules of its own, so only plain words get in.
static bool add_directive(Script *script, const char *name, const char *allowed, const char *example,
                          Error *error) {
    const char *value = arguments_text(script->arguments, name);
    if (!value) return true;
    if (!value[0] || value[strspn(value, allowed)])
        return error_set(error, ERROR_USAGE,
                         "--%s \"%.200s\" is not a value that Slurm takes; write it like %s", name, value,
                         example);
    text_printf(&script->text, "#SBATCH --%s=%s\n", name, value);
    return true;
}

static bool add_directives(Script *script, Error *error) {
    const char *word = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:@+/";
    const char *name = script->ensemble->name;
    Text *text = &script->text;
    text_printf(text, "#!/bin/bash\n#SBATCH --job-name=wavegen-%s\n#SBATCH --array=0-%" PRId64, name,
                script->tasks - 1);
    if (script->at_once) text_printf(text, "%%%" PRId64, script->at_once);
    text_printf(text, "\n#SBATCH --ntasks=1\n#SBATCH --cpus-per-task=%" PRId64 "\n", script->cpus);
    if (script->gpus) text_printf(text, "#SBATCH --gres=gpu:%" PRId64 "\n", script->gpus);
    if (!add_directive(script, "partition", word, "gpu", error) ||
        !add_directive(script, "account", word, "my-group", error) ||
        !add_directive(script, "time", "0123456789:-", "90, 4:00:00 or 1-12", error) ||
        !add_directive(script, "mem", "0123456789KMGTBkmgtb", "16G", error))
        return false;
    text_printf(text,
                "#SBATCH --signal=USR1@%d\n#SBATCH --requeue\n#SBATCH --open-mode=append\n"
                "#SBATCH --output=wavegen-%s-%%A_%%a.log\n",
                WARNING_SECONDS, name);
    return true;
}

static void add_command(Script *script) {
    static const char *const passed_on[] = {"threads", "streams", "batch", "kernel"};
    const Arguments *arguments = script->arguments;
    Text *text = &script->text;
    text_printf(
        text,
        "\n# The tasks share out the shards by themselves, so any subset of the array finishes the dataset.\n"
        "# Under srun, gen hears of time limits and pre-emption in time to stop cleanly.\n"
        "cpus=${SLURM_CPUS_PER_TASK:-%" PRId64 "}\n"
        "srun --ntasks=1 --cpus-per-task=\"$cpus\" ",
        script->cpus);
    add_quoted(text, script->program.text);
    add_path(script, "config", arguments_text(arguments, "config"));
    for (int n = 0; arguments_nth(arguments, "set", n); n++)
        add_argument(script, "set", arguments_nth(arguments, "set", n));
    add_path(script, "output", script->ensemble->directory);
    add_argument(script, "device", script->device);
    for (int i = 0; i < COUNT_OF(passed_on); i++)
        add_argument(script, passed_on[i], arguments_text(arguments, passed_on[i]));
    if (!arguments_has(arguments, "threads")) text_add(text, " \\\n    --threads=\"$cpus\"");
    if (arguments_has(arguments, "overwrite")) text_add(text, " \\\n    --overwrite");
    text_printf(text,
                "\nstatus=$?\n\n"
                "# 75 means stopped with work left. Go back in the queue, unless the job was cancelled.\n"
                "task=${SLURM_ARRAY_JOB_ID}_${SLURM_ARRAY_TASK_ID}\n"
                "if [ \"$status\" = %d ] && [ \"${SLURM_RESTART_COUNT:-0}\" -lt %d ] &&\n"
                "    [ \"$(squeue --noheader --jobs=\"$task\" --format=%%T)\" = RUNNING ]; then\n"
                "    scontrol requeue \"$task\"\n"
                "fi\n"
                "exit \"$status\"\n",
                ERROR_STOPPED, MAX_REQUEUES);
}

static bool read_options(Script *script, Error *error) {
    const Arguments *arguments = script->arguments;
    const char *tasks = NULL;
    FleetOptions fleet;
    if (!arguments_require(arguments, "tasks", &tasks, error) ||
        !arguments_fleet_options(arguments, &fleet, error))
        return false;
    script->device = arguments_text(arguments, "device");
    script->cpus = fleet.threads ? fleet.threads : 4;
    if (script->device && strncasecmp(script->device, "cuda", 4) == 0)
        for (const char *at = script->device; at; at = strchr(at + 1, ',')) script->gpus++;
    if (!arguments_integer(arguments, "tasks", 1, 1000000, &script->tasks, error) ||
        !arguments_integer(arguments, "at-once", 1, 1000000, &script->at_once, error) ||
        !arguments_integer(arguments, "gpus", 0, MAX_DEVICES, &script->gpus, error) ||
        !arguments_integer(arguments, "cpus", 1, 4096, &script->cpus, error))
        return false;
    if (!getcwd(script->here.text, sizeof script->here.text) ||
        readlink("/proc/self/exe", script->program.text, sizeof script->program.text - 1) < 0)
        return error_set(error, ERROR_RUN, "cannot find gen's own path or the working folder: %s",
                         strerror(errno));
    return true;
}

// The compute nodes may have what this machine lacks, so only a misspelt device is an error.
static bool look_ahead(Script *script, Error *error) {
    Listener listener = arguments_listener(script->arguments);
    Device devices[MAX_DEVICES];
    if (script->device && !devices_select(script->device, devices, error)) {
        if (error->kind == ERROR_USAGE) return false;
        listener_tell(listener, NOTICE_WARNING, "on this machine, %s", error->message);
    }
    // A task that was given a GPU must not quietly use its CPUs instead.
    if (!script->device && script->gpus) script->device = "cuda";
    if (!script->device && !arguments_has(script->arguments, "gpus"))
        listener_tell(listener, NOTICE_INFO, "the script asks for no GPU; add --gpus 1 for one in each task");
    if (!space_check(script->ensemble, listener, error))
        listener_tell(listener, NOTICE_WARNING, "%s", error->message);
    int64_t shards = layout_make(script->ensemble, script->ensemble->directory).shard_count;
    if (script->tasks > shards)
        listener_tell(listener, NOTICE_WARNING,
                      "%" PRId64 " tasks share %" PRId64 " shard%s, so some will only wait; lower --tasks or "
                      "output.samples_per_shard",
                      script->tasks, shards, shards == 1 ? "" : "s");
    return true;
}

static bool print_script(const Arguments *arguments, Error *error) {
    Script script = {arguments};
    if (!read_options(&script, error)) return false;
    Ensemble *ensemble = arguments_ensemble(arguments, arguments_text(arguments, "output"), error);
    if (!ensemble) return false;
    script.ensemble = ensemble;
    bool ok = add_directives(&script, error) && look_ahead(&script, error);
    if (ok) add_command(&script);
    ok = ok && print_result(&script.text, error);
    text_free(&script.text);
    ensemble_free(ensemble);
    return ok;
}

static const Option options[] = {
    {"tasks", "K", "Tasks in the array"},
    {"at-once", "N", "The most tasks that run at a time"},
    {"partition", "NAME", "Slurm partition"},
    {"account", "NAME", "Slurm account"},
    {"time", "LIMIT", "Time limit of each task, such as 4:00:00"},
    {"gpus", "N", "GPUs for each task (default: those that --device names, else none)"},
    {"cpus", "N", "CPUs for each task (default 4)"},
    {"mem", "SIZE", "Memory for each task, such as 16G"},
    {"output", "DIR", "The dataset's folder, in place of output.directory"},
    {"overwrite", NULL, "Let the array replace a different dataset in the folder"},
    {0},
};

const Command slurm_command = {
    .name = "slurm",
    .usage = "--config FILE --tasks K [options]",
    .summary = "Print an sbatch script for a job array.",
    .shared = TAKES_CONFIG | TAKES_DEVICE,
    .options = options,
    .run = print_script,
};
