#include "generator/export/draft.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static Path folder_of(const char *path) {
    return path_printf("%.*s", (int)(strrchr(path, '/') - path), path);
}

void draft_name(Draft *draft, const Destination *destination, const char *path) {
    *draft =
        (Draft){path_printf("%s", path),
                disk_temporary(folder_of(path).text, destination->owner.name, strrchr(path, '/') + 1), -1};
}

bool old_draft_open(Draft *draft, const Destination *destination, const char *path, Error *error) {
    draft_name(draft, destination, path);
    draft->descriptor = open(draft->temporary.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return draft->descriptor >= 0 || disk_fail(error, "write", path);
}

bool old_draft_append(Draft *draft, const void *bytes, size_t length, Error *error) {
    if (!disk_write_at(draft->descriptor, bytes, length, draft->length))
        return disk_fail(error, "write", draft->path.text);
    draft->length += (int64_t)length;
    return true;
}

bool old_draft_append_text(Draft *draft, const Text *text, Error *error) {
    return text->failed ? error_no_memory(error) : old_draft_append(draft, text_get(text), text->length, error);
}

bool old_draft_publish(Draft *draft, Publishing publishing, Error *error) {
    const char *path = draft->path.text;
    bool syncs = publishing != PUBLISH_UNSYNCED;
    if (draft->descriptor < 0) draft->descriptor = open(draft->temporary.text, O_WRONLY | O_CLOEXEC);
    if (draft->descriptor < 0 || (syncs && fsync(draft->descriptor) != 0))
        return disk_fail(error, "write", path);
    int closed = close(draft->descriptor);
    draft->descriptor = -1;
    if (closed != 0) return disk_fail(error, "write", path);
    if (publishing != PUBLISH_REPLACING && disk_exists(path))
        return error_set(error, ERROR_RUN,
                         "%.1500s appeared during the export, and stays; choose another --output", path);
    if (rename(draft->temporary.text, path) != 0) return disk_fail(error, "publish", path);
    draft->temporary.text[0] = '\0';
    return !syncs || disk_sync_folder(folder_of(path).text, error);
}

void old_draft_close(Draft *draft) {
    disk_close(draft->descriptor);
    if (draft->temporary.text[0]) (void)unlink(draft->temporary.text); // else the next export removes it
}

bool draft_save(const Destination *destination, const char *path, const Text *content, Publishing publishing,
                Error *error) {
    Draft draft;
    bool saved = old_draft_open(&draft, destination, path, error) && old_draft_append_text(&draft, content, error) &&
                 old_draft_publish(&draft, publishing, error);
    old_draft_close(&draft);
    return saved;
}
