#include "kernels/core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void memory_free(void *pointer_address) {
    free(*(void **)pointer_address);
}

void *list_append(void *items_address, int64_t *count, int64_t *capacity, int64_t more, size_t size) {
    void **items = (void **)items_address;
    if (*count + more >= *capacity) {
        int64_t larger = *capacity + *capacity / 2 + more + 1;
        void *moved = realloc(*items, (size_t)larger * size);
        if (!moved) return NULL;
        *items = moved, *capacity = larger;
    }
    *count += more;
    return memset((char *)*items + (size_t)(*count - more) * size, 0, (size_t)more * size);
}

void error_write(Error *error, ErrorKind kind, const char *format, ...) {
    char message[sizeof error->message]; // an argument may be the old message
    va_list arguments;
    va_start(arguments, format);
    if (vsnprintf(message, sizeof message, format, arguments) < 0) message[0] = '\0';
    va_end(arguments);
    error->kind = kind;
    error->out_of_memory = false;
    error->system_error = 0;
    memcpy(error->message, message, strlen(message) + 1);
}

void error_write_no_memory(Error *error) {
    error_write(error, ERROR_RUN, "out of memory; use fewer --threads or a smaller grid, or ask for more");
    error->out_of_memory = true;
}

void listener_tell(Listener listener, NoticeKind kind, const char *format, ...) {
    if (!listener.hear) return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (length >= 0) listener.hear(listener.context, kind, message);
}
