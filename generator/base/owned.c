#include "generator/base/owned.h"

#include "generator/base/crc.h"
#include "generator/base/png_writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_START ".wavegen-"
#define DRAFT_END ".tmp"
#define MARK_START "gen replaces this file only while it has the checksum "
#define MARK_WORDS MARK_START "%08" PRIx32 "."

enum { PNG_END_BYTES = 12, MARK_ROOM = 128 };

typedef enum {
    MARK_LINE,     // a comment in YAML; NumPy and HDF5 read no further than their data
    MARK_MARKDOWN, // a comment
    MARK_BLANKS,   // JSON has no comments, so the last line ends in a space or a tab for each bit
    MARK_CHUNK,    // a PNG text chunk
} MarkForm;

static bool ends_in(const char *name, const char *ending) {
    const char *dot = strrchr(name, '.');
    return dot && strcmp(dot, ending) == 0;
}

// Users name reports and previews as they like, so there the kind tells the format.
static MarkForm form_of(const char *path, OwnedKind kind) {
    if (kind == OWNED_REPORT) return MARK_BLANKS;
    if (kind == OWNED_PREVIEW || ends_in(path, ".png")) return MARK_CHUNK;
    if (ends_in(path, ".json") || ends_in(path, ".jsonl")) return MARK_BLANKS;
    return ends_in(path, ".md") ? MARK_MARKDOWN : MARK_LINE;
}

static size_t bytes_after(MarkForm form) {
    return form == MARK_CHUNK ? PNG_END_BYTES : form == MARK_BLANKS ? strlen("\n") : 0;
}

static uint32_t first_checksum(const char *path, OwnedKind kind) {
    return libdeflate_crc32(kind, path_name(path), kind >= OWNED_FRAME ? strlen(path_name(path)) : 0);
}

// A mark's length depends on its form alone. `after` is what follows it in the file.
static void add_mark(Text *text, MarkForm form, uint32_t checksum, const char *after) {
    if (form == MARK_LINE) text_printf(text, "# " MARK_WORDS "\n", checksum);
    if (form == MARK_MARKDOWN) text_printf(text, "\n<!-- " MARK_WORDS " -->\n", checksum);
    if (form == MARK_CHUNK) picture_add_text(text, "wavegen", path_printf(MARK_WORDS, checksum).text);
    for (int bit = 0; form == MARK_BLANKS && bit < 32; bit++)
        text_add(text, checksum >> bit & 1 ? "\t" : " ");
    text_add_bytes(text, after, bytes_after(form));
}

void owned_mark(const char *path, OwnedKind kind, Text *content) {
    MarkForm form = form_of(path, kind);
    char after[PNG_END_BYTES];
    content->failed |= content->length < bytes_after(form);
    if (content->failed) return;
    uint32_t checksum = libdeflate_crc32(first_checksum(path, kind), text_get(content), content->length);
    memcpy(after, text_get(content) + content->length - bytes_after(form), bytes_after(form));
    text_cut(content, content->length - bytes_after(form));
    add_mark(content, form, checksum, after);
}

// A quick look at a file's end, so that a user's large file is not read whole only to find that it has no
// mark.
static bool resembles_mark(const char *found, MarkForm form) {
    return form == MARK_BLANKS ? strspn(found, " \t") >= 32
                               : memmem(found, MARK_ROOM, MARK_START, strlen(MARK_START)) != NULL;
}

// Takes the file's last bytes for a mark, and works out the mark that the rest would have.
static bool has_true_mark(int file, MarkForm form, uint32_t checksum) {
    char found[MARK_ROOM] = {0};
    SCOPED(text_free) Text wanted = {0};
    add_mark(&wanted, form, 0, found);
    int64_t length = (int64_t)wanted.length, rest = lseek(file, 0, SEEK_END) - length;
    if (wanted.failed || rest < 0 || disk_read_at(file, found, wanted.length, rest) != length ||
        !resembles_mark(found, form) || !crc_add_file(&checksum, file, 0, rest))
        return false;
    const char *after = found + length - bytes_after(form);
    text_cut(&wanted, 0);
    add_mark(&wanted, form, libdeflate_crc32(checksum, after, bytes_after(form)), after);
    return !wanted.failed && memcmp(wanted.bytes, found, wanted.length) == 0;
}

bool owned_is_unchanged(const char *path, OwnedKind kind) {
    enum { TRIES = 8 };
    struct stat status;
    // gen follows a link only where the user named the file. Any other link is a file of the user's.
    bool follows = kind == OWNED_REPORT || kind == OWNED_PREVIEW;
    if ((follows ? stat : lstat)(path, &status) != 0 || !S_ISREG(status.st_mode)) return false;
    for (int try = 0; try < TRIES; try++) {
        errno = 0;
        int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        bool is_unchanged = file >= 0 && has_true_mark(file, form_of(path, kind), first_checksum(path, kind));
        disk_close(file);
        if (is_unchanged || errno != ESTALE) return is_unchanged; // else another host replaced it meanwhile
    }
    return false;
}

// Whether nothing would be lost: the file is unchanged, empty or absent, or is a pipe or a device.
static bool owned_may_write(const char *path, OwnedKind kind) {
    struct stat status;
    // If stat fails, the name is free unless it is a user's dangling link. Anything else that lstat finds was
    // written just now, by a run beside this one.
    if (stat(path, &status) != 0) return lstat(path, &status) != 0 || !S_ISLNK(status.st_mode);
    if (!S_ISREG(status.st_mode)) return S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode);
    return status.st_size == 0 || owned_is_unchanged(path, kind);
}

bool owned_check(const char *path, OwnedKind kind, Error *error) {
    return owned_may_write(path, kind) ||
           error_set(error, ERROR_USAGE,
                     "%.1500s is there already, and is not an unchanged file that this command wrote, so "
                     "not even --overwrite replaces it; move it away, or choose another %s",
                     path,
                     kind == OWNED_REPORT    ? "--report"
                     : kind == OWNED_PREVIEW ? "--png"
                                             : "--output");
}

bool draft_name(Draft *draft, const char *path, OwnedKind kind, Error *error) {
    *draft = (Draft){0, first_checksum(path, kind), kind, .descriptor = -1, path_printf("%s", path)};
    uint64_t random = 0;
    if (!disk_make_folders(path_folder(path).text, error)) return false;
    if (getrandom(&random, sizeof random, 0) != sizeof random) return disk_fail(error, "write", path);
    draft->temporary = path_printf("%s/" DRAFT_START "%016" PRIx64 ".%.200s" DRAFT_END,
                                   path_folder(path).text, random, path_name(path));
    return true;
}

bool draft_open(Draft *draft, const char *path, OwnedKind kind, Error *error) {
    if (!draft_name(draft, path, kind, error)) return false;
    draft->descriptor = open(draft->temporary.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return draft->descriptor >= 0 || disk_fail(error, "write", path);
}

bool draft_append(Draft *draft, const void *bytes, size_t length, Error *error) {
    if (!disk_write_at(draft->descriptor, bytes, length, draft->length))
        return disk_fail(error, "write", draft->path.text);
    draft->checksum = libdeflate_crc32(draft->checksum, bytes, length);
    draft->length += (int64_t)length;
    return true;
}

bool draft_append_text(Draft *draft, const Text *text, Error *error) {
    return text->failed ? error_no_memory(error) : draft_append(draft, text_get(text), text->length, error);
}

// Sets errno.
static bool write_mark(Draft *draft, MarkForm form) {
    char after[PNG_END_BYTES] = {0};
    int64_t size = lseek(draft->descriptor, 0, SEEK_END), place = size - (int64_t)bytes_after(form);
    if (size < 0 || !crc_add_file(&draft->checksum, draft->descriptor, draft->length, size) ||
        disk_read_at(draft->descriptor, after, bytes_after(form), place) < 0)
        return false;
    SCOPED(text_free) Text mark = {0};
    add_mark(&mark, form, draft->checksum, after);
    return !mark.failed && disk_write_at(draft->descriptor, mark.bytes, mark.length, place);
}

bool draft_publish(Draft *draft, Error *error) {
    const char *path = draft->path.text;
    MarkForm form = form_of(path, draft->kind);
    bool syncs = form != MARK_CHUNK; // a sync would take far longer than making a picture
    if (draft->descriptor < 0) draft->descriptor = open(draft->temporary.text, O_RDWR | O_CLOEXEC);
    if (draft->descriptor < 0 || !write_mark(draft, form) || (syncs && fsync(draft->descriptor) != 0))
        return disk_fail(error, "write", path);
    int closed = close(draft->descriptor);
    draft->descriptor = -1;
    if (closed != 0) return disk_fail(error, "write", path);
    if (!owned_check(path, draft->kind, error)) return false;
    if (rename(draft->temporary.text, path) != 0) return disk_fail(error, "publish", path);
    draft->temporary.text[0] = '\0';
    return !syncs || disk_sync_folder(path_folder(path).text, error);
}

void draft_close(Draft *draft) {
    disk_close(draft->descriptor);
    // If this fails, owned_clear removes it.
    if (draft->temporary.text[0]) (void)unlink(draft->temporary.text);
}

bool owned_save(const char *path, OwnedKind kind, Text *content, Error *error) {
    struct stat status;
    if (lstat(path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size > 0)) {
        SCOPED(draft_close) Draft draft;
        return draft_open(&draft, path, kind, error) && draft_append_text(&draft, content, error) &&
               draft_publish(&draft, error);
    }
    // A pipe, a device or a link must stay what it is, and the maker of an empty file may hold it open.
    if (!owned_check(path, kind, error)) return false;
    owned_mark(path, kind, content);
    if (content->failed) return error_no_memory(error);
    FILE *file = fopen(path, "wbe");
    bool written = file && fwrite(content->bytes, 1, content->length, file) == content->length;
    return (file && fclose(file) == 0 && written) || disk_fail(error, "write", path);
}

// README.md with the word "edited" is README.edited.md.
static Path name_with(const char *name, const char *word) {
    int stem = (int)strcspn(name, ".");
    return path_printf("%.*s.%s%s", stem, name, word, name + stem);
}

bool owned_find_place(const char *folder, const char *name, OwnedKind kind, Listener listener, Path *place,
                      Error *error) {
    Path path = path_printf("%s/%s", folder, name),
         spare = path_printf("%s/%s", folder, name_with(name, "generated").text);
    *place = path_printf("%s", name);
    if (owned_may_write(path.text, kind))
        return !owned_is_unchanged(spare.text, kind) || disk_remove(spare.text, error);
    *place = name_with(name, "generated");
    listener_tell(listener, NOTICE_WARNING,
                  "%s is not as gen wrote it, so it stays and may be out of date; the current one is %s",
                  path.text, place->text);
    return owned_check(spare.text, kind, error);
}

bool owned_keep_edits(OpenFolder folder, const char *name, OwnedKind kind, Listener listener, Error *error) {
    Path path = path_printf("%s/%s", folder.path, name), aside = name_with(name, "edited");
    if (owned_may_write(path.text, kind)) return true;
    for (int number = 2; disk_exists(path_printf("%s/%s", folder.path, aside.text).text); number++)
        aside = name_with(name, path_printf("edited.%d", number).text);
    if (renameat(folder.descriptor, name, folder.descriptor, aside.text) != 0)
        return disk_is_gone(errno) || disk_fail(error, "rename", path.text);
    listener_tell(listener, NOTICE_WARNING, "%s is not as this gen wrote it, so it is kept as %s", path.text,
                  aside.text);
    return true;
}

bool owned_retire(OpenFolder folder, const char *name, OwnedKind kind, Listener listener, Error *error) {
    Path spare = name_with(name, "generated");
    return owned_keep_edits(folder, name, kind, listener, error) && disk_remove_in(folder, name, error) &&
           owned_keep_edits(folder, spare.text, kind, listener, error) &&
           disk_remove_in(folder, spare.text, error);
}

bool owned_any(const char *folder, OwnedKind kind) {
    SCOPED(text_free) Text names = {0};
    (void)disk_list(folder, "", &names, &(Error){0}); // owned_clear reports a folder that cannot be listed
    FOR_NAMES (name, &names)
        if (owned_is_unchanged(path_printf("%s/%s", folder, name).text, kind)) return true;
    return false;
}

bool owned_clear(const char *folder, OwnedKind kind, Error *error) {
    SCOPED(text_free) Text names = {0};
    if (!disk_list(folder, "", &names, error)) return false;
    FOR_NAMES (name, &names) {
        Path path = path_printf("%s/%s", folder, name);
        bool is_draft = strncmp(name, DRAFT_START, strlen(DRAFT_START)) == 0 && ends_in(name, DRAFT_END);
        if ((is_draft || owned_is_unchanged(path.text, kind)) && !disk_remove(path.text, error)) return false;
    }
    return true;
}
