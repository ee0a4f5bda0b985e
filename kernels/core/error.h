// How the library reports failure: a function returns false or NULL and fills the caller's Error.
#ifndef WAVEGEN_ERROR_H
#define WAVEGEN_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

// Calls `release` with a variable's address where its scope ends, as in `SCOPED(memory_free) double *values =
// malloc(n);`. The variable must start from a value that `release` accepts.
#define SCOPED(release) __attribute__((cleanup(release)))
void memory_free(void *pointer_address);

// Appends so many zeroed items to an array on the heap, and returns the first of them. Out of memory, it
// returns NULL and changes nothing. The count and the capacity are variables of int64_t.
#define LIST_APPEND(items, count, capacity, more)                                                            \
    list_append((void *)&(items), &(count), &(capacity), more, sizeof *(items))
void *list_append(void *items_address, int64_t *count, int64_t *capacity, int64_t more, size_t size);

// The values are gen's exit statuses.
typedef enum {
    ERROR_NONE = 0,
    ERROR_RUN = 1,      // memory, disk, device or data fell short
    ERROR_USAGE = 2,    // bad options or config; nothing was written
    ERROR_STOPPED = 75, // asked to stop
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[2048]; // the cause, then the remedy; no final newline
    bool out_of_memory; // so the work itself is not to blame
    int system_error;   // the errno of a failed operation on a file; 0 for any other failure
} Error;

void error_write(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_write_no_memory(Error *error);

// Each is false, so that `return error_set(...)` ends a failed call. Macros let analysers see that.
#define error_set(...) (error_write(__VA_ARGS__), false)
#define error_no_memory(error) (error_write_no_memory(error), false)

// Where the library sends remarks and warnings. A zeroed Listener drops them.
typedef enum { NOTICE_INFO, NOTICE_WARNING } NoticeKind;
typedef struct {
    void (*hear)(void *context, NoticeKind kind, const char *message);
    void *context;
} Listener;

void listener_tell(Listener listener, NoticeKind kind, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
