/* The site file. Read as the job's user, and only for jobs that have our options. */
#include "config/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "config/keys.h"
#include "config/policy.h"
#include "config/spelling.h"
#include "util/files.h"
#include "util/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
    struct site *site;
    yaml_document_t document;
    struct fault *fault;
    size_t line; /* of the node being read, from 0 */
    enum scope scope;
    const char *section; /* the partition or QOS being read, or "" */
    size_t section_line;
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

static bool is_repeat(const struct reader *reader, const char *a, const char *b)
{
    bool names = reader->scope != SCOPE_SITE && !*reader->section;
    if (!names)
        return spelling_same(a, b);
    return (reader->scope == SCOPE_QOS ? strcasecmp : strcmp)(a, b) == 0;
}

static int not_a_mapping(struct reader *reader, const char *what, const yaml_node_t *node)
{
    const char *hint = "";
    if (node->type == YAML_SEQUENCE_NODE)
        hint = ", with no dash before them and no [ ]";
    else if (scalar(node) && strpbrk(scalar(node), ":="))
        hint = ", with a colon and then a space";
    reader->line = node->start_mark.line;
    return fault_set(reader->fault, EINVAL, "%.80s must hold lines of the form `key: value`%s",
                     what, hint);
}

static int read_mapping(struct reader *reader, const char *what, yaml_node_t *node,
                        entry_reader *read_entry)
{
    if (is_empty(node))
        return 0;
    if (node->type != YAML_MAPPING_NODE)
        return not_a_mapping(reader, what, node);
    yaml_node_pair_t *first = node->data.mapping.pairs.start;
    for (yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
        yaml_node_t *value = visit(reader, pair->value);
        const char *key = scalar(visit(reader, pair->key));
        if (!key)
            return fault_set(reader->fault, EINVAL, "a key must be a plain word");
        for (yaml_node_pair_t *earlier = first; earlier < pair; earlier++) {
            if (is_repeat(reader, key,
                          scalar(yaml_document_get_node(&reader->document, earlier->key))))
                return fault_set(reader->fault, EINVAL, "%.80s is given twice; keep one", key);
        }
        if (read_entry(reader, key, value) < 0)
            return -1;
    }
    return 0;
}

/* Takes one word or, if `many`, a list of words, and joins them with commas. */
static int read_words(struct reader *reader, const char *key, yaml_node_t *node, bool many,
                      char out[VALUE_MAX])
{
    bool list = node->type == YAML_SEQUENCE_NODE && many;
    ptrdiff_t count = list ? node->data.sequence.items.top - node->data.sequence.items.start : 1;
    *out = '\0';
    for (ptrdiff_t i = 0; i < count && !is_empty(node); i++) {
        const char *word = scalar(list ? visit(reader, node->data.sequence.items.start[i]) : node);
        if (!word)
            return fault_set(reader->fault, EINVAL, "%s takes %s", key,
                             many ? "a list of words" : "one value");
        if (text_append(out, VALUE_MAX, "%s%s", i ? "," : "", word) < 0)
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

static int add_rule(struct reader *reader, bool is_limit, int id, const char *text)
{
    struct site *site = reader->site;
    if (site->rule_count == SITE_RULES_MAX)
        return fault_set(reader->fault, EINVAL, "there are more than %d defaults and limits",
                         SITE_RULES_MAX);
    if (!site->rules)
        site->rules = calloc(SITE_RULES_MAX, sizeof *site->rules);
    char *value = site->rules ? strdup(text) : NULL;
    if (!value)
        return fault_errno(reader->fault, "cannot keep the value");
    struct site_rule *rule = &site->rules[site->rule_count++];
    *rule = (struct site_rule){ .scope = reader->scope,
                                .is_limit = is_limit,
                                .id = (unsigned)id,
                                .value = value,
                                .line = reader->line + 1,
                                .name_line = reader->section_line + 1 };
    return text_copy(rule->name, sizeof rule->name, reader->section);
}

static int read_default(struct reader *reader, const char *key, yaml_node_t *value)
{
    char text[VALUE_MAX];
    struct settings trial;
    int id = keys_find(PLACE_DEFAULTS, "defaults", key, reader->fault);
    if (id < 0 || read_words(reader, key, value, id == OPTION_ON, text) < 0)
        return -1;
    if (id == OPTION_DIR && reader->scope == SCOPE_QOS)
        return fault_set(reader->fault, EINVAL,
                         "a QOS cannot have a %s, since a job's folder is settled before Slurm "
                         "picks its QOS; set it for the site or for a partition",
                         key);
    if (options_set(&trial, (enum option_id)id, text, reader->fault) < 0)
        return bad_value(reader, key, text);
    return add_rule(reader, false, id, text);
}

static int read_limit(struct reader *reader, const char *key, yaml_node_t *value)
{
    char text[VALUE_MAX];
    struct limits trial;
    int id = keys_find(PLACE_LIMITS, "limits", key, reader->fault);
    if (id < 0 || read_words(reader, key, value, false, text) < 0)
        return -1;
    if (limit_rows[id].parse(text, (char *)&trial + limit_rows[id].offset, reader->fault) < 0)
        return bad_value(reader, key, text);
    return add_rule(reader, true, id, text);
}

static int read_rules(struct reader *reader, const char *key, yaml_node_t *value)
{
    int id = keys_find(PLACE_SECTION, reader->section, key, reader->fault);
    if (id < 0)
        return -1;
    return read_mapping(reader, key, value, id == KEY_LIMITS ? read_limit : read_default);
}

static int read_section(struct reader *reader, const char *name, yaml_node_t *value)
{
    bool names_several = strpbrk(name, ", *") || strstr(name, NO_BREAK_SPACE);
    if (!*name || strlen(name) >= SITE_NAME_MAX || names_several)
        return fault_set(reader->fault, EINVAL,
                         "\"%.80s\" is not the name of one %s; give each its own entry", name,
                         reader->scope == SCOPE_QOS ? "QOS" : "partition");
    reader->section = name;
    reader->section_line = reader->line;
    int result = read_mapping(reader, name, value, read_rules);
    reader->section = "";
    return result;
}

static int read_top(struct reader *reader, const char *key, yaml_node_t *value)
{
    char text[VALUE_MAX];
    int id = keys_find(PLACE_TOP, NULL, key, reader->fault);
    if (id < 0)
        return -1;
    if (id == KEY_DEFAULTS || id == KEY_LIMITS)
        return read_rules(reader, key, value);
    if (id == KEY_PARTITIONS || id == KEY_QOS) {
        reader->scope = id == KEY_QOS ? SCOPE_QOS : SCOPE_PARTITION;
        int result = read_mapping(reader, key, value, read_section);
        reader->scope = SCOPE_SITE;
        return result;
    }
    if (read_words(reader, key, value, id == KEY_LAUNCHERS, text) < 0)
        return -1;
    void *field = (char *)reader->site + top_rows[id].offset;
    return top_rows[id].parse(text, field, reader->fault) < 0 ? bad_value(reader, key, text) : 0;
}

static int not_yaml(struct reader *reader, const yaml_parser_t *parser)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error != YAML_READER_ERROR) {
        reader->line = parser->problem_mark.line;
        return fault_set(reader->fault, EINVAL,
                         "this is not YAML (%s); check quotes and indents, use no tabs, and quote "
                         "a value that begins with %%",
                         problem);
    }
    /* For a bad byte, libyaml gives only the offset. */
    reader->line = 0;
    for (size_t i = 0; i < parser->problem_offset; i++)
        reader->line += parser->input.string.start[i] == '\n';
    return fault_set(reader->fault, EINVAL, "this is not text (%s); save the file as UTF-8",
                     problem);
}

/* Returns 1 if there was a document, 0 at the end of the file, or -1. */
static int read_document(struct reader *reader, yaml_parser_t *parser, bool first)
{
    if (!yaml_parser_load(parser, &reader->document))
        return not_yaml(reader, parser);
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

/* Text that was copied from a web page has them, and YAML takes them for letters. */
static bool has_no_break_space(const char *data, size_t line)
{
    for (; line > 0 && (data = strchr(data, '\n')); line--)
        data++;
    return data && memmem(data, strcspn(data, "#\n"), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

static int parse(struct site *site, const char *path, const char *data, size_t size,
                 struct fault *fault)
{
    struct reader reader = { .site = site, .fault = fault, .section = "" };
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return fault_errno(fault, "cannot read %s", path);
    yaml_parser_set_input_string(&parser, (const unsigned char *)data, size);
    int result = read_document(&reader, &parser, true);
    while (result > 0)
        result = read_document(&reader, &parser, false);
    yaml_parser_delete(&parser);
    if (result < 0 && has_no_break_space(data, reader.line))
        fault_set(fault, EINVAL, "it has a no-break space; type the line's spaces again");
    if (result < 0)
        return fault_set(fault, EINVAL, "%s, line %zu: %s", path, reader.line + 1, fault->text);
    return 0;
}

static void reset(struct site *site)
{
    *site = (struct site){ .enabled = true,
                           .syslog = true,
                           .poll_interval = 2 * MINUTE,
                           .fast_requeue = TIME_OFF,
                           .node_mtbf = HOUR * 24 * 90 };
}

void site_free(struct site *site)
{
    int error = errno;
    for (size_t i = 0; i < site->rule_count; i++)
        free(site->rules[i].value);
    free(site->rules);
    reset(site);
    errno = error;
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
        site_free(site);
    return result;
}
