/* Reads a run of plain, valid trace events into columns. It knows JSON, and nothing of torch.
 *
 * An event is split in two. Its numbers go to columns. The members that repeat from event to event
 * are copied into a smaller JSON object, its template, which the caller decodes only once.
 * At anything else, valid or not, the scan stops and leaves that event to the caller.
 */
#ifndef MULTIPROF_SCAN_H
#define MULTIPROF_SCAN_H

#include <stddef.h>
#include <stdint.h>

/* The same values as `Use` in scanner.py. */
typedef enum {
    TEMPLATE,  /* any value, copied to the template */
    ARGUMENTS, /* an object whose members are the fields `in_arguments` */
    INTEGER,
    TIME,     /* microseconds, kept as nanoseconds */
    DURATION, /* the same, and short enough for a float to give the same nanoseconds */
} Use;

/* Members that no field names are checked and passed over. */
typedef struct {
    const char *name;
    size_t length;
    int in_arguments;
    Use use;
    int column; /* for a number: from 1, since column 0 holds the template's number */
} Field;

enum { MAX_FIELDS = 100, MAX_COLUMNS = 32, MAX_TEXT_BYTES = INT32_MAX };
#define ABSENT INT64_MIN

typedef struct {
    const Field *fields;
    int field_count, column_count;
    int max_depth;
    size_t max_event_bytes;
    /* The first event starts at text[0], and text[size] is 0. Only events that start before
     * `limit` are taken. */
    const char *text;
    size_t size, limit;
} Request;

typedef struct {
    size_t end; /* just after the last event taken */
    size_t row_count, template_count;
    /* Column n begins at cells[n * max_rows]. Without its bit in `used`, all is ABSENT. */
    int64_t *cells;
    size_t max_rows;
    uint32_t used;
    /* Template n lies from template_starts[n] to template_starts[n + 1]. They are in the order of
     * their first events. One may be there twice. */
    char *templates;
    uint32_t *template_starts;
} Scan;

/* Returns 0 if memory ran out. Either way, call `free_scan` afterwards. */
int scan_events(const Request *request, Scan *scan);
void free_scan(Scan *scan);

#endif
