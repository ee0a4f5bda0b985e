#include "generator/dataset/readme.h"

#include "generator/dataset/card_credits.h"
#include "generator/dataset/readme_header.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MARK_START "\n<!-- gen rewrites the "

static Path mark_for(const char *card, size_t length) {
    return path_printf(MARK_START "%zu bytes above (CRC-32 %08" PRIx32
                                  "). Add your own text before them, or below. -->\n",
                       length, libdeflate_crc32(0, card, length));
}

// The span is the untouched card with its mark.
static bool find_marked(const Text *file, Span *span) {
    const char *text = text_get(file);
    for (const char *at = strstr(text, MARK_START); at; at = strstr(at + 1, MARK_START)) {
        size_t length = strtoull(at + strlen(MARK_START), NULL, 10), offset = (size_t)(at - text);
        if (length > offset) continue;
        Path mark = mark_for(at - length, length);
        *span = (Span){offset - length, offset + strlen(mark.text)};
        if (strncmp(at, mark.text, strlen(mark.text)) == 0) return true;
    }
    return false;
}

// The card and its mark, then what followed the span.
static void add_from_card(const Text *file, Span span, const Text *card, Text *content) {
    text_add(content, text_get(card));
    text_add(content, mark_for(text_get(card), card->length).text);
    text_add_bytes(content, text_get(file) + span.end, file->length - span.end);
    content->failed |= file->failed || card->failed;
}

static bool is_absent(OpenFolder folder, const char *name) {
    struct stat status;
    return fstatat(folder.descriptor, name, &status, AT_SYMLINK_NOFOLLOW) != 0 && errno == ENOENT;
}

// Renames a file to README.edited.md, or a numbered name like it.
static bool set_aside(OpenFolder folder, const char *name, Listener listener, Error *error) {
    enum { MOST_COPIES = 1000 };
    Path path = path_printf("%s/%s", folder.path, name), copy = path_printf("README.edited.md");
    for (int number = 2; !is_absent(folder, copy.text); number++) {
        if (number > MOST_COPIES) {
            disk_describe(error, "rename", path.text, 0, "no name is free");
            return false;
        }
        copy = path_printf("README.edited.%d.md", number);
    }
    if (renameat(folder.descriptor, name, folder.descriptor, copy.text) != 0)
        return disk_fail(error, "rename", path.text);
    listener_tell(listener, NOTICE_WARNING, "%s holds text that gen did not write, so it is kept as %s",
                  path.text, copy.text);
    return true;
}

static bool is_only_a_card(const Text *file) {
    Span span;
    if (file->failed || !find_marked(file, &span)) return false;
    Span header = header_find(text_get(file), span.start);
    return span.start == header.end - header.start && span.end == file->length;
}

// Frees the name: removes a file that holds a card and nothing else, and renames any other.
static bool retire(OpenFolder folder, const char *name, Listener listener, Error *error) {
    if (is_absent(folder, name)) return true;
    Text file = {0};
    bool is_bare = disk_read_in(folder, name, &file) && is_only_a_card(&file);
    text_free(&file);
    return is_bare ? disk_remove_in(folder, name, error) : set_aside(folder, name, listener, error);
}

bool readme_clear(OpenFolder folder, Listener listener, Error *error) {
    return retire(folder, CARD_FILE, listener, error) && retire(folder, SPARE_CARD_FILE, listener, error);
}

static void write_into(const Card *card, const Text *file, Span span, const char *path, Listener listener,
                       Text *content) {
    Text keys = {0}, body = {0};
    card_add_header_keys(card, &keys);
    if (!header_renew(text_get(file), span.start, &keys, content) && credits_are_given(&card->credits))
        listener_tell(listener, NOTICE_WARNING,
                      "%s starts with a header that you wrote or edited, which stays as it is; see that it "
                      "agrees with the config's license, authors and citation, or remove it to get gen's",
                      path);
    card_render(card, &body);
    add_from_card(file, span, &body, content);
    text_free(&keys);
    text_free(&body);
}

// False if the file is there, and has no untouched card to replace.
static bool place_card(const Card *card, OpenFolder folder, const char *name, Listener listener,
                       Text *content) {
    Text file = {0};
    Span span = {0};
    bool has_place =
        is_absent(folder, name) || (disk_read_in(folder, name, &file) && find_marked(&file, &span));
    if (has_place)
        write_into(card, &file, span, path_printf("%s/%s", folder.path, name).text, listener, content);
    text_free(&file);
    return has_place;
}

bool readme_update(const Card *card, OpenFolder folder, Listener listener, const char **name, Text *content,
                   Error *error) {
    *name = CARD_FILE;
    if (place_card(card, folder, CARD_FILE, listener, content))
        return retire(folder, SPARE_CARD_FILE, listener, error);
    listener_tell(listener, NOTICE_WARNING,
                  "%s/" CARD_FILE
                  " was edited, so it stays as it is and its facts may be out of date; the current "
                  "card is " SPARE_CARD_FILE,
                  folder.path);
    *name = SPARE_CARD_FILE;
    if (place_card(card, folder, SPARE_CARD_FILE, listener, content)) return true;
    return set_aside(folder, SPARE_CARD_FILE, listener, error) &&
           (place_card(card, folder, SPARE_CARD_FILE, listener, content) ||
            disk_fail_with(error, "write", path_printf("%s/" SPARE_CARD_FILE, folder.path).text, EEXIST));
}
