// Parsing a command's arguments, and printing its help.
#ifndef WAVEGEN_ARGUMENTS_H
#define WAVEGEN_ARGUMENTS_H

#include "generator/cli/command.h"

// Pairs of an option's name and its value, in the order given.
struct Arguments {
    const Command *command;
    const char *operand;
    const char **names, **values;
    int count;
};

bool arguments_parse(Arguments *arguments, const Command *command, int count, char **words, Error *error);
void arguments_free(Arguments *arguments);
void command_describe_options(const Command *command, Text *help);

#endif
