/* The target of `make fuzz`. Besides what the sanitizers see, it checks what scan.h promises. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "scan.h"

#define FIELD(name, in_arguments, use, column) {name, sizeof name - 1, in_arguments, use, column}
enum { COLUMNS = 5 };

static const Field FIELDS[] = {
    FIELD("ph", 0, TEMPLATE, 0),          FIELD("name", 0, TEMPLATE, 0),
    FIELD("pid", 0, TEMPLATE, 0),         FIELD("ts", 0, TIME, 1),
    FIELD("dur", 0, DURATION, 2),         FIELD("args", 0, ARGUMENTS, 0),
    FIELD("name", 1, TEMPLATE, 0),        FIELD("grid", 1, TEMPLATE, 0),
    FIELD("correlation", 1, INTEGER, 3),  FIELD("External id", 1, INTEGER, 4),
    FIELD("external id", 1, INTEGER, 4),
};

/* The text gets a block of its own, so that reading past its 0 is seen. */
static Scan scan_copy(const void *data, size_t size, size_t limit, int max_depth) {
    char *text = calloc(size + 1, 1);
    memcpy(text, data, size);
    Request request = {FIELDS, sizeof FIELDS / sizeof *FIELDS, COLUMNS, max_depth, 3000,
                       text,   size,                           limit};
    Scan scan;
    int has_memory = scan_events(&request, &scan);
    assert(has_memory);
    free(text);
    return scan;
}

/* A template is itself a plain event, whose template is no longer than it. */
static void check_template(const char *template, size_t length) {
    char *pair = malloc(length + 3);
    memcpy(pair, template, length);
    memcpy(pair + length, ",{}", 3);
    Scan scan = scan_copy(pair, length + 3, 1, 100);
    assert(scan.row_count == 1 && scan.end == length && scan.template_starts[1] <= length);
    assert(scan.used == 1);
    free_scan(&scan);
    free(pair);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Scan whole = scan_copy(data, size, size, 100);
    assert(whole.end <= size && (whole.row_count ? data[whole.end - 1] == '}' : !whole.end));
    int64_t seen = 0;
    for (size_t row = 0; row < whole.row_count; row++) {
        int64_t template = whole.cells[row];
        assert(template >= 0 && template <= seen);
        seen += template == seen;
        for (size_t n = 1; n < COLUMNS; n++)
            assert(whole.used >> n & 1 || whole.cells[n * whole.max_rows + row] == ABSENT);
    }
    assert((size_t)seen == whole.template_count);
    for (size_t n = 0; n < whole.template_count; n++) {
        uint32_t start = whole.template_starts[n];
        check_template(whole.templates + start, whole.template_starts[n + 1] - start);
    }

    /* Less text, an earlier limit and less depth can only end the scan sooner. */
    Scan part = scan_copy(data, size - size / 4, size / 2, (int)(size % 7));
    assert(part.row_count <= whole.row_count);
    for (size_t n = 0; n < COLUMNS; n++)
        assert(!memcmp(part.cells + n * part.max_rows, whole.cells + n * whole.max_rows,
                       part.row_count * sizeof(int64_t)));
    free_scan(&part);
    free_scan(&whole);
    return 0;
}
