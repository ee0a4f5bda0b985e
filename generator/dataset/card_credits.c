#include "generator/dataset/card_credits.h"

#include "generator/dataset/markup.h"

static bool is_given(const char *text) {
    return text && *text;
}

int credits_author_count(const Credits *credits) {
    int count = 0;
    while (credits->authors && credits->authors[count]) count++;
    return count == 1 && !is_given(credits->authors[0]) ? 0 : count;
}

bool credits_are_given(const Credits *credits) {
    return is_given(credits->license) || is_given(credits->citation) || credits_author_count(credits) > 0;
}

void card_add_credits(const Credits *credits, Text *text) {
    if (credits_are_given(credits)) text_add(text, "\n## Credits\n");
    for (int i = 0, count = credits_author_count(credits); i < count; i++) {
        text_add(text, i ? "; " : "\nAuthors: ");
        markdown_add_plain(text, credits->authors[i]);
        if (i == count - 1) text_add(text, "\n");
    }
    if (is_given(credits->license)) {
        text_add(text, "\nLicence: ");
        markdown_add_plain(text, credits->license);
        text_add(text, "\n");
    }
    if (is_given(credits->citation)) {
        text_add(text, "\nCite it as:\n\n");
        markdown_add_block(text, credits->citation);
    }
}

static void add_entry(Text *text, const char *start, const char *value) {
    if (!is_given(value)) return;
    text_add(text, start);
    yaml_add_quoted(text, value);
    text_add(text, "\n");
}

void card_add_header_keys(const Card *card, Text *text) {
    const Credits *credits = &card->credits;
    if (!card->export_guide && !credits_are_given(credits)) return;
    add_entry(text, "pretty_name: ", card->name);
    add_entry(text, "license: ", credits->license);
    if (credits_author_count(credits)) text_add(text, "authors:\n");
    for (int i = 0, count = credits_author_count(credits); i < count; i++)
        add_entry(text, "- ", credits->authors[i]);
    add_entry(text, "citation: ", credits->citation);
    text_add(text, "tags: [physics, pde, simulation, wavegen]\n");
    // The Hub's viewer uses the datasets library, which cannot open shards.
    if (!card->export_guide) text_add(text, "viewer: false\n");
}
