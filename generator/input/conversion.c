// Files that the field's Python libraries read.
#include "generator/base/waiting.h"
#include "generator/input/array.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// The first two are as in _formats.py.
enum { HEADER_BYTES = 1024, STATUS_REFUSED = 2, STREAMS = 3 };

// The module is part of gen and of the library, so they need no installed package and never meet another
// version's. Python -c would look for imports in the working directory, which holds the user's files.
__asm__(".pushsection .rodata\n"
        ".global formats_module\n"
        ".hidden formats_module\n"
        "formats_module: .ascii \"import sys; sys.path[:] = filter(None, sys.path)\\n\"\n"
        ".incbin \"python/wavegen/_formats.py\"\n"
        ".byte 0\n"
        ".popsection");
extern char formats_module[];

bool open_temporary(int *file, Error *error) {
    const char *folder = getenv("TMPDIR");
    Path path = path_printf("%s/wavegen-XXXXXX", folder && *folder ? folder : "/tmp");
    *file = mkostemp(path.text, O_CLOEXEC);
    return (*file >= 0 && unlink(path.text) == 0) || disk_fail(error, "create", path.text);
}

// The module's Request as a line of JSON, and then the paths. Each ends in a NUL, as it need not be text.
static bool write_request(int file, const glob_t *paths, const InputRequest *request, Error *error) {
    SCOPED(text_free) Text text = {0};
    text_add(&text, "[");
    text_add_quoted(&text, request->dataset ? request->dataset : "");
    text_printf(&text, ", %s, %d, %d, %d, ", extent_label(&request->file_shape).text, request->dims,
                request->keep_missing, request->dt_is_typed);
    text_add_number(&text, request->dt);
    text_add(&text, "]\n");
    for (size_t i = 0; i < paths->gl_pathc; i++)
        text_add_bytes(&text, paths->gl_pathv[i], strlen(paths->gl_pathv[i]) + 1);
    if (text.failed) return error_no_memory(error);
    return disk_write_at(file, text.bytes, text.length, 0) || disk_fail(error, "write", "a temporary file");
}

// Returns 0 or an errno.
static int spawn(const char *python, const int streams[STREAMS], pid_t *child) {
    posix_spawn_file_actions_t actions;
    int cause = posix_spawn_file_actions_init(&actions);
    if (cause) return cause;
    for (int s = 0; !cause && s < STREAMS; s++)
        cause = posix_spawn_file_actions_adddup2(&actions, streams[s], s);
    char *arguments[] = {(char *)python, "-c", formats_module, NULL};
    if (!cause) cause = posix_spawnp(child, python, &actions, NULL, arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    return cause;
}

// A program that ignores SIGCHLD gets no status. Then conversion_next notices what is missing.
static bool wait_for(pid_t child, int *status, const int *stop, Error *error) {
    while (waitpid(child, status, WNOHANG) == 0)
        if (!pause_for(0.005, stop, error)) {
            if (kill(child, SIGKILL) == 0) (void)waitpid(child, NULL, 0);
            return false;
        }
    return !stop_requested(stop) || error_stopped(error); // Ctrl-C reaches the child too
}

static bool refuse_python(const char *path, const char *python, const char *cause, Error *error) {
    return error_set(error, ERROR_USAGE,
                     "%s is not a .npy file, an HDF5 file or a PNG image, so Python must read it, but %s "
                     "failed (%s); run pip install 'wavegen[formats]', or, if the file is raw binary, give "
                     "its \"dtype\" and \"shape\"",
                     path, python, cause);
}

static bool run_python(const int streams[STREAMS], const char *path, const int *stop, Error *error) {
    const char *python = getenv("WAVEGEN_PYTHON");
    if (!python || !*python) python = "python3";
    pid_t child = 0;
    int status = 0, cause = spawn(python, streams, &child);
    if (cause) return refuse_python(path, python, strerror(cause), error);
    if (!wait_for(child, &status, stop, error)) return false;
    if (status == 0) return true;
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_RUN, "Python ended while reading %s (%s); does the file fit in memory?",
                         path, strsignal(WTERMSIG(status)));
    // The last line of its stderr has the cause.
    char tail[sizeof error->message] = "";
    int64_t from = lseek(streams[STDERR_FILENO], 0, SEEK_END) - (int64_t)sizeof tail + 1;
    int64_t length = disk_read_at(streams[STDERR_FILENO], tail, sizeof tail - 1, from > 0 ? from : 0);
    while (length > 0 && tail[length - 1] == '\n') tail[--length] = '\0';
    const char *newline = strrchr(tail, '\n'), *line = newline ? newline + 1 : tail;
    return WEXITSTATUS(status) == STATUS_REFUSED ? error_set(error, ERROR_USAGE, "%s", line)
                                                 : refuse_python(path, python, line, error);
}

bool conversion_run(int *converted, const glob_t *paths, const InputRequest *request, Error *error) {
    int streams[STREAMS] = {-1, -1, -1};
    bool ready = true;
    for (int s = 0; ready && s < STREAMS; s++) ready = open_temporary(&streams[s], error);
    ready = ready && write_request(streams[STDIN_FILENO], paths, request, error) &&
            run_python(streams, paths->gl_pathv[0], request->stop, error);
    *converted = streams[STDOUT_FILENO];
    disk_close(streams[STDIN_FILENO]);
    disk_close(streams[STDERR_FILENO]);
    return ready;
}

// A header is words with spaces between: the type, 1 for stacks_any_way or else 0, and each axis's size and
// name, as in "<f4 0 2301trace 751depth". The values follow it in C order.
bool conversion_next(FileArray *array, const int *converted, int64_t *offset, Error *error) {
    char header[HEADER_BYTES + 1] = "", *rest = header;
    if (disk_read_at(*converted, header, HEADER_BYTES, *offset) != HEADER_BYTES ||
        !binary_set_type(array, strsep(&rest, " ")) || !rest)
        return error_set(error, ERROR_RUN,
                         "Python gave no array for %s; check that python3 runs, and prints "
                         "nothing as it starts",
                         array->path);
    array->stacks_any_way = *strsep(&rest, " ") == '1';
    for (Extent *extent = &array->extent; rest && extent->rank < MAX_RANK; extent->rank++) {
        char *name = NULL;
        extent->sizes[extent->rank] = strtoll(strsep(&rest, " "), &name, 10);
        array->names[extent->rank] = axis_name(name);
    }
    array->temporary = converted;
    array->offset = *offset + HEADER_BYTES;
    *offset = array->offset + (int64_t)extent_volume(&array->extent) * array->type.size;
    return true;
}
