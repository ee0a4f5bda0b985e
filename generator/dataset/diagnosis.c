#include "generator/dataset/diagnosis.h"
#include "generator/dataset/description.h"

#include "generator/dataset/inspection.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

// The alarm kills a child that hangs.
static void restart_alarm(void) {
    alarm(20);
}

static _Noreturn void diagnose_in_child(const Layout *layout, Shard shard, int output) {
    Text trouble = {0};
    Error error;
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    disk_close(STDERR_FILENO);
    restart_alarm();
    Layout described = *layout; // it has no arrays yet if no shard is sound
    if (!layout->field_count && !description_read(&described, shard, &(Description){0}, &error)) _exit(1);
    ShardReader *reader = shard_reader_create(&described, &error);
    if (reader && shard_reader_open(reader, shard, &error))
        (void)inspection_read_samples(&described, reader, shard, NULL, restart_alarm, &trouble, &error);
    _exit(write(output, text_get(&trouble), trouble.length) < 0);
}

void diagnose_shard(const Layout *layout, Shard shard, Text *trouble) {
    int ends[2];
    if (pipe(ends) != 0) return;
    pid_t child = fork();
    if (child == 0) diagnose_in_child(layout, shard, ends[1]);
    disk_close(ends[1]);
    char words[1024];
    ssize_t length = read(ends[0], words, sizeof words);
    disk_close(ends[0]);
    if (child > 0) (void)waitpid(child, NULL, 0);
    if (length > 0) text_printf(trouble, "; %.*s", (int)length, words);
}
