/* The site file. Read as the job's user, and only for jobs that have our options. */
#include "config/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "util/duration.h"
#include "util/files.h"
#include "util/text.h"

struct reader {
    struct site *site;
    yaml_document_t document;
    struct fault *fault;
    size_t line; /* of the node being read, from 0 */
};

typedef int entry_reader(struct reader *reader, const char *key, yaml_node_t *value);

static yaml_node_t *visit(struct reader *reader, int index)
{
    yaml_node_t *node = yaml_document_get_node(&reader->document, index);
    reader->line = node->start_mark.line;
    return node;
}

/* NULL unless the node is a plain string. */
static const char *scalar(const yaml_node_t *node)
{
    if (node->type != YAML_SCALAR_NODE)
        return NULL;
    const char *text = (const char *)node->data.scalar.value;
    return strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_empty(const yaml_node_t *node)
{
    const char *text = scalar(node);
    return text && (!*text || !strcmp(text, "~") || !strcmp(text, "null"));
}

/* Admins mix the options' dashes with the other keys' underscores. */
static bool same_key(const char *a, const char *b)
{
    while (*a && (*a == *b || (*b && strchr("-_", *a) && strchr("-_", *b)))) {
        a++;
        b++;
    }
    return !*a && !*b;
}

static int read_mapping(struct reader *reader, const char *what, yaml_node_t *node,
                        entry_reader *read_entry)
{
    if (is_empty(node))
        return 0;
    if (node->type != YAML_MAPPING_NODE)
        return fault_set(reader->fault, EINVAL, "%s must hold lines of the form `key: value`",
                         what);
    yaml_node_pair_t *first = node->data.mapping.pairs.start;
    for (yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
        yaml_node_t *value = visit(reader, pair->value);
        const char *key = scalar(visit(reader, pair->key));
        if (!key)
            return fault_set(reader->fault, EINVAL, "a key must be a plain word");
        for (yaml_node_pair_t *earlier = first; earlier < pair; earlier++) {
            if (same_key(key, scalar(yaml_document_get_node(&reader->document, earlier->key))))
                return fault_set(reader->fault, EINVAL, "%.80s is given twice; keep one", key);
        }
        if (read_entry(reader, key, value) < 0)
            return -1;
    }
    return 0;
}

/* Takes one word or a list of words, and joins them with `separator`. */
static int read_words(struct reader *reader, const char *key, yaml_node_t *node,
                      const char *separator, char out[VALUE_MAX])
{
    bool list = node->type == YAML_SEQUENCE_NODE && separator;
    ptrdiff_t count = list ? node->data.sequence.items.top - node->data.sequence.items.start : 1;
    *out = '\0';
    for (ptrdiff_t i = 0; i < count; i++) {
        const char *word = scalar(list ? visit(reader, node->data.sequence.items.start[i]) : node);
        if (!word)
            return fault_set(reader->fault, EINVAL, "%s takes %s", key,
                             separator ? "a list of words" : "one value");
        if (text_append(out, VALUE_MAX, "%s%s", i ? separator : "", word) < 0)
            return fault_set(reader->fault, EINVAL, "%s is too long; keep it below %d bytes", key,
                             VALUE_MAX);
    }
    return 0;
}

static int bad_value(struct reader *reader, const char *key, const char *text)
{
    return fault_set(reader->fault, EINVAL, "%s: %.80s %s", key, *text ? text : "its value",
                     reader->fault->text);
}

static int read_default(struct reader *reader, const char *key, yaml_node_t *value)
{
    char text[VALUE_MAX];
    char known[256] = "";
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!option_rows[id].site)
            continue;
        text_append(known, sizeof known, "%s%s", *known ? ", " : "", option_rows[id].name);
        if (!same_key(key, option_rows[id].name))
            continue;
        if (read_words(reader, key, value, id == OPTION_ON ? "," : NULL, text) < 0)
            return -1;
        if (options_set(&reader->site->defaults, id, is_empty(value) ? "" : text, reader->fault) <
            0)
            return bad_value(reader, key, text);
        return 0;
    }
    return fault_set(reader->fault, EINVAL, "defaults has no key %.80s; its keys are %s", key,
                     known);
}

/* A start within the requeue's own second fails the job. */
static int value_fast_requeue(const char *text, void *field, struct fault *fault)
{
    msec_t length = TIME_OFF;
    if (strcmp(text, "off") != 0 && (duration_parse(text, &length) < 0 || length < 2 * SECOND))
        return fault_set(fault, EINVAL,
                         "is not a time of 2s or more; write one such as 10s, or off");
    *(msec_t *)field = length;
    return 0;
}

static const struct {
    const char *key;
    value_parser *parse;
    size_t offset;
} times[] = {
    { "poll_interval", value_time, offsetof(struct site, poll_interval) },
    { "fast_requeue", value_fast_requeue, offsetof(struct site, fast_requeue) },
    { "node_mtbf", value_time, offsetof(struct site, node_mtbf) },
};

static int read_top(struct reader *reader, const char *key, yaml_node_t *value)
{
    char text[VALUE_MAX];
    if (same_key(key, "defaults"))
        return read_mapping(reader, key, value, read_default);
    if (same_key(key, "launchers"))
        return is_empty(value) ? 0 : read_words(reader, key, value, " ", reader->site->launchers);
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (!same_key(key, times[i].key))
            continue;
        if (read_words(reader, key, value, NULL, text) < 0)
            return -1;
        void *field = (char *)reader->site + times[i].offset;
        return times[i].parse(text, field, reader->fault) < 0 ? bad_value(reader, key, text) : 0;
    }
    return fault_set(reader->fault, EINVAL,
                     "there is no key %.80s; the keys are defaults, launchers, poll_interval, "
                     "fast_requeue and node_mtbf",
                     key);
}

/* Returns 1 if there was a document, 0 at the end of the file, or -1. */
static int read_document(struct reader *reader, yaml_parser_t *parser, bool first)
{
    if (!yaml_parser_load(parser, &reader->document)) {
        reader->line = parser->problem_mark.line;
        return fault_set(reader->fault, EINVAL, "this is not YAML (%s); check indents and quotes",
                         parser->problem ? parser->problem : "out of memory");
    }
    int result = 0;
    if (yaml_document_get_root_node(&reader->document)) {
        yaml_node_t *root = visit(reader, 1);
        if (!first && !is_empty(root))
            result = fault_set(reader->fault, EINVAL, "a second document begins; remove the ---");
        else
            result = read_mapping(reader, "the file", root, read_top) < 0 ? -1 : 1;
    }
    yaml_document_delete(&reader->document);
    return result;
}

static int parse(struct site *site, const char *path, const char *data, size_t size,
                 struct fault *fault)
{
    struct reader reader = { .site = site, .fault = fault };
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return fault_errno(fault, "cannot read %s", path);
    yaml_parser_set_input_string(&parser, (const unsigned char *)data, size);
    int result = read_document(&reader, &parser, true);
    while (result > 0)
        result = read_document(&reader, &parser, false);
    yaml_parser_delete(&parser);
    if (result < 0)
        return fault_set(fault, EINVAL, "%s, line %zu: %s", path, reader.line + 1, fault->text);
    return 0;
}

static void reset(struct site *site)
{
    *site = (struct site){ .poll_interval = 2 * MINUTE,
                           .fast_requeue = 10 * SECOND,
                           .node_mtbf = HOUR * 24 * 90 };
    options_reset(&site->defaults);
}

int site_load(struct site *site, const char *path, struct fault *fault)
{
    reset(site);
    char *data = malloc(SITE_BYTES_MAX + 2);
    int size = data ? files_read_start(path, data, SITE_BYTES_MAX + 2) : -1;
    int result = 0;
    if (size > SITE_BYTES_MAX)
        result = fault_set(fault, EFBIG, "%s is above the limit of %d bytes", path, SITE_BYTES_MAX);
    else if (size >= 0)
        result = parse(site, path, data, (size_t)size, fault);
    else if (errno != ENOENT)
        result = fault_errno(fault, "cannot read %s", path);
    free(data);
    if (result < 0)
        reset(site);
    return result;
}
