#include "generator/cli/slurm_script.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_REQUEUES = 100 };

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

bool slurm_script_passes(const Script *script, const char *start) {
    const char *option = NULL;
    for (int n = 0; (option = arguments_nth(script->arguments, "sbatch", n)); n++)
        if (strncmp(option + strspn(option, "-"), start, strlen(start)) == 0) return true;
    return false;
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
    if (!slurm_script_passes(script, "threads-per-core")) text_add(text, "unset SLURM_THREADS_PER_CORE\n");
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

void slurm_script_render(const Script *script, Text *text) {
    add_directives(script, text);
    add_preparation(script, text);
    add_command(script, text);
    add_requeuing(script, text);
}
