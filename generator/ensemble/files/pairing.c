// Which of a family's files take the same entry.
#include "generator/ensemble/files/file.h"

static bool family_has(const Ensemble *ensemble, int family, const File *file) {
    return file->map == MAP_INITIAL
               ? file->family == family
               : ensemble_materials(ensemble, family)[file->map].settings == file->material;
}

static bool has_one_entry(const File *file) {
    const Distribution *drawn = &file->index;
    return file->summary.entries == 1 || (drawn->kind && drawn->low == drawn->high);
}

bool same_index(const File *first, const File *second) {
    const Distribution *a = &first->index, *b = &second->index;
    return a->kind == b->kind && a->low == b->low && a->high == b->high &&
           a->choice_count == b->choice_count &&
           (!a->choices || memcmp(a->choices, b->choices, sizeof *a->choices * (size_t)a->choice_count) == 0);
}

// Why two files of a sample cannot take the same entry and window, or NULL.
static const char *mismatch(const File *a, const File *b) {
    bool both_vary = !has_one_entry(a) && !has_one_entry(b);
    if (both_vary && a->summary.entries != b->summary.entries) return "numbers of entries";
    if (both_vary && a->index.kind && b->index.kind && !same_index(a, b)) return "\"index\"";
    if (both_vary && input_numbering_slips(a->input, b->input))
        return "names' numbers, as if a file were missing";
    return a->summary.shapes && b->summary.shapes && a->summary.shapes != b->summary.shapes ? "shapes" : NULL;
}

// A material may be a choice of files, so one match among them is enough.
static void check_pairing(Reader *reader, int family, const File *file) {
    const File *unmatched[MAX_MAPS] = {0};
    bool is_matched[MAX_MAPS] = {0};
    FOR_FILES (other, reader) {
        if (other->map == file->map || !family_has(reader->ensemble, family, other)) continue;
        is_matched[other->map] |= file->is_independent || other->is_independent || !mismatch(file, other);
        unmatched[other->map] = other;
    }
    for (MapNumber m = 0; m < MAX_MAPS; m++)
        if (unmatched[m] && !is_matched[m])
            reader_fail(
                reader, file->node,
                "the files of a sample take the same entry and window, but %s (%lld entries) and %s (%lld) "
                "differ in their %s; make them agree, or give one of them \"index\": \"independent\"",
                file->path, (long long)file->summary.entries, unmatched[m]->path,
                (long long)unmatched[m]->summary.entries, mismatch(file, unmatched[m]));
}

// How much a file's keys say about its entries. The file with the highest precedence leads the group.
static int precedence(const File *file) {
    if (file->index.kind) return has_one_entry(file) ? 3 : 4;
    return file->entries != ENTRIES_APART ? 2 : json_get(file->node, "first_entry") != NULL;
}

static File *find_leader(const Reader *reader, int family, File *file) {
    File *leader = NULL;
    FOR_FILES (other, reader) {
        bool can_lead = family_has(reader->ensemble, family, other) && !other->is_independent &&
                        other->summary.entries == file->summary.entries &&
                        (file->summary.entries > 1 || other->summary.shapes == file->summary.shapes) &&
                        (!file->index.kind || same_index(file, other));
        if (can_lead && (!leader || precedence(other) > precedence(leader))) leader = other;
    }
    return leader && !file->is_independent ? leader : file;
}

FileGroup *files_pair(Reader *reader) {
    const Ensemble *ensemble = reader->ensemble;
    FileGroup *groups = NULL, **end = &groups;
    FOR_FILES (file, reader)
        file->in = reader_allocate(reader, (size_t)ensemble->family_count, sizeof *file->in, NULL);
    for (int family = 0; family < ensemble->family_count; family++)
        FOR_FILES (file, reader) {
            if (!family_has(ensemble, family, file)) continue;
            check_pairing(reader, family, file);
            File *leader = find_leader(reader, family, file);
            FileGroup *group = leader->in[family].group;
            if (!group) {
                group = leader->in[family].group = *end = reader_allocate(reader, 1, sizeof *group, NULL);
                *group = (FileGroup){leader, .family = family};
                end = &group->next;
            }
            file->in[family].group = group;
            file->splits |= ensemble->families[family].splits;
            *(group->last ? &group->last->in[family].next : &group->first) = file;
            group->last = file;
            group->is_cropped |= file->summary.shapes != 0;
        }
    return groups;
}
