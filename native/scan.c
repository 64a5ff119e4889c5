/* Each function that reads takes the first byte of its token, and returns the byte after it, or
 * NULL to give up. No token holds a 0, so the 0 after the text stops every loop. */
#include "scan.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIELD_SLOTS = 256,
    TEMPLATE_SLOTS = 1 << 14,
    MAX_PROBES = 4,
    MAX_DEPTH = 64,       /* bounds the recursion, on a thread's small stack */
    BYTES_PER_ROW = 80,   /* Shorter events fill the rows early, which only ends the scan. */
};
#define LATEST_NS UINT64_C(4000000000000000000)

typedef const unsigned char *Text;

/* A member up to its value: the brace or comma, the name, the colon and the space around them. */
typedef struct {
    Text text;
    size_t length, name_offset;
    const Field *field; /* or NULL */
    unsigned slot;      /* by its name */
} Key;

typedef struct {
    const Request *request;
    Scan *scan;
    Text end;
    const Field *fields[FIELD_SLOTS];
    /* For events and for arguments: the key that last came first, and the one that last followed
     * each name. Most keys are then read by one comparison. */
    Key first_key[2], key_after[2][FIELD_SLOTS];
    uint32_t templates[TEMPLATE_SLOTS]; /* a template's number plus 1, by its hash */
    /* Of the event being read: */
    int64_t *row; /* its cell in column 0 */
    char *out; /* where its template goes on */
    int has_arguments;
} Scanner;

/* JSON */

static inline int is_digit(unsigned char c) { return c >= '0' && c <= '9'; }

static inline Text skip_space(Text p) {
    while (*p <= ' ' && (*p == ' ' || *p == '\n' || *p == '\r' || *p == '\t')) p++;
    return p;
}

static inline Text skip_digits(Text p) {
    if (!is_digit(*p)) return NULL;
    while (is_digit(*p)) p++;
    return p;
}

/* Up to the next quote, backslash, control character or byte beyond ASCII. */
static inline Text skip_ascii(Text p, Text end) {
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint64_t ones = UINT64_C(0x0101010101010101);
    for (uint64_t word; end - p >= 8; p += 8) {
        /* Subtracting sets the top bit of a byte that was smaller. The lowest such bit is exact. */
        memcpy(&word, p, 8);
        uint64_t quote = (word ^ '"' * ones) - ones, backslash = (word ^ '\\' * ones) - ones;
        uint64_t found = (quote | backslash | (word - ' ' * ones) | word) & 0x80 * ones;
        if (found) return p + __builtin_ctzll(found) / 8;
    }
#endif
    while (p < end && *p >= ' ' && *p < 0x80 && *p != '"' && *p != '\\') p++;
    return p;
}

static Text skip_escape(Text p) {
    if (p[1] != 'u') return p[1] && strchr("\"\\/bfnrt", p[1]) ? p + 2 : NULL;
    for (int i = 2; i < 6; i++)
        if (!p[i] || !strchr("0123456789abcdefABCDEF", p[i])) return NULL;
    int is_surrogate = (p[2] == 'd' || p[2] == 'D') && p[3] >= '8';
    return is_surrogate ? NULL : p + 6;
}

/* One character of several bytes, by the table in RFC 3629, section 4. */
static Text skip_utf8(Text p) {
    if (*p < 0xC2 || *p > 0xF4) return NULL;
    int length = *p < 0xE0 ? 2 : *p < 0xF0 ? 3 : 4;
    int lowest = *p == 0xE0 ? 0xA0 : *p == 0xF0 ? 0x90 : 0x80;
    int highest = *p == 0xED ? 0x9F : *p == 0xF4 ? 0x8F : 0xBF;
    if (p[1] < lowest || p[1] > highest) return NULL;
    for (int i = 2; i < length; i++)
        if (p[i] < 0x80 || p[i] > 0xBF) return NULL;
    return p + length;
}

static inline Text skip_string(Text p, Text end) {
    if (*p++ != '"') return NULL;
    while (*(p = skip_ascii(p, end)) != '"')
        if (!(p = *p == '\\' ? skip_escape(p) : skip_utf8(p))) return NULL;
    return p + 1;
}

static inline Text skip_number(Text p) {
    p += *p == '-';
    p = *p == '0' ? p + 1 : skip_digits(p);
    if (p && *p == '.') p = skip_digits(p + 1);
    if (p && (*p == 'e' || *p == 'E')) p = skip_digits(p + 1 + (p[1] == '+' || p[1] == '-'));
    return p;
}

static Text skip_word(Text p, const char *word) {
    return strncmp((const char *)p, word, strlen(word)) ? NULL : p + strlen(word);
}

static inline Text skip_colon(Text p) {
    p = skip_space(p);
    return *p == ':' ? skip_space(p + 1) : NULL;
}

static Text skip_container(Text p, Text end, int levels);

/* `levels` is how many more brackets may open. */
static inline Text skip_value(Text p, Text end, int levels) {
    if (*p == '"') return skip_string(p, end);
    if (*p <= '9') return skip_number(p);
    if (*p == '[' || *p == '{') return skip_container(p, end, levels);
    return skip_word(p, *p == 't' ? "true" : *p == 'f' ? "false" : "null");
}

static Text skip_container(Text p, Text end, int levels) {
    unsigned char closer = *p == '[' ? ']' : '}';
    if (levels < 1) return NULL;
    if (*(p = skip_space(p + 1)) == closer) return p + 1;
    for (;; p = skip_space(p + 1)) {
        if (closer == '}' && !((p = skip_string(p, end)) && (p = skip_colon(p)))) return NULL;
        if (!(p = skip_value(p, end, levels - 1))) return NULL;
        if (*(p = skip_space(p)) != ',') return *p == closer ? p + 1 : NULL;
    }
}

/* A number without an exponent, and with no digit that would need rounding. */
static inline Text read_number(Text p, Use use, int64_t *value) {
    int is_negative = *p == '-', max_digits = use == INTEGER ? 18 : use == TIME ? 16 : 12;
    Text first = p += is_negative;
    uint64_t sum = 0;
    while (is_digit(*p)) sum = 10 * sum + (uint64_t)(*p++ - '0');
    if (p == first || p - first > max_digits || (*first == '0' && p - first > 1)) return NULL;
    if (use != INTEGER) {
        p += *p == '.' && is_digit(p[1]);
        for (int i = 0; i < 3; i++) sum = 10 * sum + (uint64_t)(is_digit(*p) ? *p++ - '0' : 0);
    }
    if (sum > LATEST_NS) return NULL;
    *value = is_negative ? -(int64_t)sum : (int64_t)sum;
    return p; /* A further digit, point or exponent fails where the caller expects a comma. */
}

/* Events */

static inline unsigned slot_of(Text name, size_t length) {
    return length ? (31 * length + 7u * name[0] + name[length - 1]) % FIELD_SLOTS : 0;
}

/* The slot that holds the field of this name, or else an empty one. */
static inline const Field **field_slot(Scanner *s, Text name, size_t length, int in_arguments) {
    for (unsigned slot = slot_of(name, length);; slot++) {
        const Field **found = &s->fields[slot % FIELD_SLOTS], *field = *found;
        if (!field || (field->length == length && field->in_arguments == in_arguments &&
                       !memcmp(name, field->name, length)))
            return found;
    }
}

/* The key begins at `p`, and its name at `name`. */
static Text read_key(Scanner *s, Text p, Text name, int in_arguments, Key *key) {
    /* An escape could spell a field's name, so a name must be plain ASCII. */
    Text quote, value;
    if (*name != '"' || *(quote = skip_ascii(name + 1, s->end)) != '"') return NULL;
    if (!(value = skip_colon(quote + 1))) return NULL;
    size_t length = (size_t)(quote - name - 1);
    *key = (Key){p, (size_t)(value - p), (size_t)(name - p),
                 *field_slot(s, name + 1, length, in_arguments), slot_of(name + 1, length)};
    return value;
}

static inline int is_repeated(const Key *key, Text p, Text end) {
    if (!key->text || key->length > (size_t)(end - p)) return 0;
    if (key->length < 8) return !memcmp(p, key->text, key->length);
    /* Comparisons of a fixed length need no call. */
    for (size_t i = 0; i + 8 < key->length; i += 8)
        if (memcmp(p + i, key->text + i, 8)) return 0;
    return !memcmp(p + key->length - 8, key->text + key->length - 8, 8);
}

static inline void copy(Scanner *s, Text from, Text to) {
    memcpy(s->out, from, (size_t)(to - from));
    s->out += to - from;
}

/* Each byte that is written stands for one that was read, so no template outgrows its event. */
static Text read_object(Scanner *s, Text p, int in_arguments, int levels) {
    if (*p != '{' || levels < 1) return NULL;
    *s->out++ = '{';
    Key *first = &s->first_key[in_arguments];
    for (Key *key = first;;) {
        if (!is_repeated(key, p, s->end)) {
            Text next = skip_space(key == first ? p + 1 : p);
            if (*next == '}') {
                p = next;
                break;
            }
            if (key != first && *next++ != ',') return NULL;
            if (!read_key(s, p, skip_space(next), in_arguments, key)) return NULL;
        }
        const Field *field = key->field;
        Text member = p + key->name_offset;
        p = skip_space(p + key->length);
        key = &s->key_after[in_arguments][key->slot];

        if (!field || field->use == TEMPLATE) {
            if (!(p = skip_value(p, s->end, levels - 1))) return NULL;
            if (field) copy(s, member, p);
        } else if (field->use == ARGUMENTS) {
            copy(s, member, p);
            if (s->has_arguments++ || !(p = read_object(s, p, 1, levels - 1))) return NULL;
        } else {
            int64_t *cell = s->row + (size_t)field->column * s->scan->max_rows;
            s->scan->used |= UINT32_C(1) << field->column;
            if (*cell != ABSENT || !(p = read_number(p, field->use, cell))) return NULL;
        }
        if (field && field->use <= ARGUMENTS) *s->out++ = ',';
    }
    s->out -= s->out[-1] == ',';
    *s->out++ = '}';
    return p + 1;
}

static inline uint32_t hash_of(const char *text, size_t length) {
    const uint64_t odd = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t hash = length, word;
    if (length < 8) return 0;
    for (size_t i = 0; i + 8 < length; i += 8) {
        memcpy(&word, text + i, 8);
        hash = (hash << 23 | hash >> 41) + word * odd;
    }
    memcpy(&word, text + length - 8, 8);
    return (uint32_t)(((hash << 23 | hash >> 41) ^ word) * odd >> 40);
}

/* The number of the template that was just written after the `*count` known ones. A template that
 * finds no slot is kept again each time, so that no input can make the search long. */
static inline uint32_t intern(Scanner *s, Scan *scan, uint32_t *count) {
    uint32_t *starts = scan->template_starts;
    const char *text = scan->templates + starts[*count];
    uint32_t length = (uint32_t)(s->out - text), hash = hash_of(text, length);
    for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        uint32_t *slot = &s->templates[(hash + probe) % TEMPLATE_SLOTS];
        if (!*slot) {
            *slot = *count + 1;
            break;
        }
        uint32_t known = *slot - 1;
        if (starts[known + 1] - starts[known] == length &&
            !memcmp(scan->templates + starts[known], text, length))
            return known;
    }
    starts[*count + 1] = starts[*count] + length;
    return (*count)++;
}

static void read_events(Scanner *s, Scan *scan) {
    const Request *request = s->request;
    size_t max_rows = scan->max_rows;
    int levels = request->max_depth < MAX_DEPTH ? request->max_depth : MAX_DEPTH;
    Text text = (Text)request->text, p = text, previous_end = text;
    uint32_t templates = 0;
    for (size_t rows = 0; rows < max_rows; rows++) {
        s->row = scan->cells + rows;
        for (size_t i = 1; i < (size_t)request->column_count; i++) s->row[i * max_rows] = ABSENT;
        s->out = scan->templates + scan->template_starts[templates];
        s->has_arguments = 0;
        Text end = read_object(s, p, 0, levels);
        if (!end || (size_t)(end - previous_end) > request->max_event_bytes) return;

        /* An unescaped quote can make a damaged event seem to end early. So an event counts only
         * now that the one after it has been read too. */
        scan->row_count = rows;
        scan->template_count = templates;
        scan->end = (size_t)(previous_end - text);
        if ((size_t)(p - text) >= request->limit) return;

        s->row[0] = intern(s, scan, &templates);
        if (*(p = skip_space(previous_end = end)) != ',') return;
        p = skip_space(p + 1);
    }
}

int scan_events(const Request *request, Scan *scan) {
    size_t reach = request->limit < request->size ? request->limit : request->size;
    size_t max_rows = reach / BYTES_PER_ROW + 3;
    *scan = (Scan){
        .max_rows = max_rows,
        .used = 1,
        .cells = malloc(max_rows * (size_t)request->column_count * sizeof(int64_t)),
        .templates = malloc(request->size + 1),
        .template_starts = malloc((max_rows + 1) * sizeof(uint32_t)),
    };
    Scanner *s = calloc(1, sizeof(Scanner));
    int has_memory = s && scan->cells && scan->templates && scan->template_starts;
    if (has_memory) {
        s->request = request;
        s->scan = scan;
        s->end = (Text)request->text + request->size;
        for (int i = 0; i < request->field_count; i++) {
            const Field *field = &request->fields[i];
            *field_slot(s, (Text)field->name, field->length, field->in_arguments) = field;
        }
        scan->template_starts[0] = 0;
        read_events(s, scan);
    }
    free(s);
    return has_memory;
}

void free_scan(Scan *scan) {
    free(scan->cells);
    free(scan->templates);
    free(scan->template_starts);
}
