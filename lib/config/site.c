/* The site file. Read as the job's user, and only for jobs that have our options. */
#include "config/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config/document.h"
#include "config/keys.h"
#include "config/policy.h"
#include "config/spelling.h"
#include "util/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
    struct site *site;
    struct document document;
    struct fault *fault;
    enum scope scope;
    const char *section; /* the partition or QOS being read, or "" */
    size_t section_line;
};

static bool is_repeat(const void *context, const char *a, const char *b)
{
    const struct reader *reader = context;
    bool names = reader->scope != SCOPE_SITE && !*reader->section;
    if (!names)
        return spelling_same(a, b);
    return (reader->scope == SCOPE_QOS ? strcasecmp : strcmp)(a, b) == 0;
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
                                .line = reader->document.line + 1,
                                .name_line = reader->section_line + 1 };
    return text_copy(rule->name, sizeof rule->name, reader->section);
}

static int read_default(void *context, const char *key, yaml_node_t *value)
{
    struct reader *reader = context;
    char text[VALUE_MAX];
    struct settings trial;
    int id = keys_find(PLACE_DEFAULTS, "defaults", key, reader->fault);
    if (id < 0 ||
        document_words(&reader->document, key, value, id == OPTION_ON ? "," : NULL, text) < 0)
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

static int read_limit(void *context, const char *key, yaml_node_t *value)
{
    struct reader *reader = context;
    char text[VALUE_MAX];
    struct limits trial;
    int id = keys_find(PLACE_LIMITS, "limits", key, reader->fault);
    if (id < 0 || document_words(&reader->document, key, value, NULL, text) < 0)
        return -1;
    if (limit_rows[id].parse(text, (char *)&trial + limit_rows[id].offset, reader->fault) < 0)
        return bad_value(reader, key, text);
    return add_rule(reader, true, id, text);
}

static int read_rules(void *context, const char *key, yaml_node_t *value)
{
    struct reader *reader = context;
    int id = keys_find(PLACE_SECTION, reader->section, key, reader->fault);
    if (id < 0)
        return -1;
    return document_mapping(&reader->document, key, value,
                            id == KEY_LIMITS ? read_limit : read_default);
}

static int read_section(void *context, const char *name, yaml_node_t *value)
{
    struct reader *reader = context;
    bool names_several = strpbrk(name, ", *") || strstr(name, NO_BREAK_SPACE);
    if (!*name || strlen(name) >= SITE_NAME_MAX || names_several)
        return fault_set(reader->fault, EINVAL,
                         "\"%.80s\" is not the name of one %s; give each its own entry", name,
                         reader->scope == SCOPE_QOS ? "QOS" : "partition");
    reader->section = name;
    reader->section_line = reader->document.line;
    int result = document_mapping(&reader->document, name, value, read_rules);
    reader->section = "";
    return result;
}

static int read_top(void *context, const char *key, yaml_node_t *value)
{
    struct reader *reader = context;
    char text[VALUE_MAX];
    int id = keys_find(PLACE_TOP, NULL, key, reader->fault);
    if (id < 0)
        return -1;
    if (id == KEY_DEFAULTS || id == KEY_LIMITS)
        return read_rules(reader, key, value);
    if (id == KEY_PARTITIONS || id == KEY_QOS) {
        reader->scope = id == KEY_QOS ? SCOPE_QOS : SCOPE_PARTITION;
        int result = document_mapping(&reader->document, key, value, read_section);
        reader->scope = SCOPE_SITE;
        return result;
    }
    if (document_words(&reader->document, key, value, id == KEY_LAUNCHERS ? "," : NULL, text) < 0)
        return -1;
    void *field = (char *)reader->site + top_rows[id].offset;
    return top_rows[id].parse(text, field, reader->fault) < 0 ? bad_value(reader, key, text) : 0;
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
    struct reader reader = { .site = site, .fault = fault, .section = "" };
    reader.document = (struct document){ .context = &reader,
                                         .read_top = read_top,
                                         .is_repeat = is_repeat,
                                         .needs_quotes = "%",
                                         .fault = fault };
    int result = document_read(&reader.document, path, SITE_BYTES_MAX);
    if (result < 0)
        site_free(site);
    return result;
}
