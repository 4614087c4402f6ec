/* Keeps what has been seen in a scenario, and matches patterns against it. */
#include "scenarios/facts.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sim/world.h"

#define FACTS_MAX 16384
#define LOWER "abcdefghijklmnopqrstuvwxyz_"

/* Each type also has the key `attempt`. */
static const struct {
    const char *types, *keys;
} kinds[] = {
    /* As in events.jsonl. */
    { "start refused training abandoned seen signal hang gpu rerun finished requeue end",
      "step stage detail" },
    { "commit", "step reason" },
    /* The log, the status file, and the answer to a request. */
    { "said", "detail" },
    { "status", "state stuck step_us" },
    { "taken done declined", "verb step detail" },
    /* A task's life. It is `told` to save, begins to `write`, and has `saved`. */
    { "launch load step busy write signalled exit", "rank step" },
    { "told", "rank step reason" },
    { "saved", "rank step stops" },
    { "save_failed", "rank step detail" },
    /* The script's, and Slurm's. */
    { "script last_line trap_done", "" },
    { "job", "state" },
    /* A message that the coordinator has had from a task's agent, and a cue that has struck. */
    { "heard", "rank type" },
    { "struck", "mishap" },
};

static struct fact facts[FACTS_MAX];
static struct fact *end = facts;

static bool has_word(const char *words, const char *word)
{
    char padded[128];
    char wanted[32];
    text_format(padded, sizeof padded, " %s ", words);
    text_format(wanted, sizeof wanted, " %s ", word);
    return strstr(padded, wanted);
}

static const char *keys_of(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (has_word(kinds[i].types, type))
            return kinds[i].keys;
    }
    history_fail("there is no fact '%s'", type);
}

static const char *find_message(const char *code, size_t length)
{
    static char table[65536];
    if (!*table) {
        FILE *file = fopen(MESSAGES_FILE, "re");
        REQUIRE(file, "cannot open %s", MESSAGES_FILE);
        table[fread(table, 1, sizeof table - 1, file)] = '\0';
        fclose(file);
    }
    char start[64];
    text_format(start, sizeof start, "\n%.*s ", (int)length, code);
    const char *line = strstr(table, start);
    REQUIRE(line, "%s has no code '%.*s'", MESSAGES_FILE, (int)length, code);
    line += strlen(start);
    return line + strspn(line, " ^");
}

static const char *find_name(const struct pattern *names, const char *name, size_t length)
{
    for (const struct clause *clause = names->clauses; clause < names->clauses + names->count;
         clause++) {
        if (strlen(clause->key) == length && !strncmp(clause->key, name, length))
            return clause->glob;
    }
    return NULL;
}

/* Returns how many of the names it has filled in. */
static int append_message(char *glob, const char *message, const struct pattern *names)
{
    int used = 0;
    for (const char *at = message; *at && *at != '\n'; at++) {
        if (*at != '<') {
            text_append(glob, GLOB_MAX, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
            continue;
        }
        size_t length = strspn(++at, LOWER);
        const char *value = find_name(names, at, length);
        text_append(glob, GLOB_MAX, "%s", value ? value : "*");
        used += value != NULL;
        at += length;
    }
    return used;
}

static void parse_clause(struct clause *clause, const char *word)
{
    static const struct pattern no_names;
    size_t length = strspn(word, LOWER);
    REQUIRE(word[length] == '=', "'%s' is not KEY=GLOB", word);
    text_format(clause->key, sizeof clause->key, "%.*s", (int)length, word);
    *clause->glob = '\0';
    for (const char *at = word + length + 1; *at; at++) {
        if (*at != '@') {
            text_append(clause->glob, GLOB_MAX, "%c", *at);
            continue;
        }
        length = strspn(at + 1, LOWER);
        append_message(clause->glob, find_message(at + 1, length), &no_names);
        at += length;
    }
}

/* The clauses are the message's names, and become one for the whole line. */
static void fill_in(struct pattern *pattern, const char *code)
{
    struct clause line = { "detail", "*" };
    int used = append_message(line.glob, find_message(code, strlen(code)), pattern);
    REQUIRE(used == pattern->count, "the message %s lacks one of those names", code);
    text_append(line.glob, GLOB_MAX, "*");
    pattern->clauses[0] = line;
    pattern->count = 1;
}

void pattern_parse(struct pattern *pattern, const char *text)
{
    char copy[256];
    char *rest = copy;
    text_copy(copy, sizeof copy, text);
    text_copy(pattern->type, sizeof pattern->type, strsep(&rest, " "));
    const char *keys = keys_of(pattern->type);
    const char *code = strcmp(pattern->type, "said") == 0 ? strsep(&rest, " ") : NULL;
    for (pattern->count = 0; rest; pattern->count++) {
        REQUIRE(pattern->count < (int)COUNT_OF(pattern->clauses), "'%s' has too many keys", text);
        struct clause *clause = &pattern->clauses[pattern->count];
        parse_clause(clause, strsep(&rest, " "));
        REQUIRE(code || has_word(keys, clause->key) || !strcmp(clause->key, "attempt"),
                "a fact '%s' has no %s", pattern->type, clause->key);
    }
    if (code)
        fill_in(pattern, code);
}

static const char *value_of(const struct fact *fact, const char *key)
{
    static char value[1024];
    size_t length = strlen(key);
    for (const char *at = fact->line; (at = strchr(at, ' '));) {
        if (strncmp(++at, key, length) != 0 || at[length] != '=')
            continue;
        text_copy(value, sizeof value, at + length + 1);
        if (strcmp(key, "detail") != 0)
            value[strcspn(value, " ")] = '\0';
        return value;
    }
    return "";
}

int64_t fact_number(const struct fact *fact, const char *key)
{
    return strtoll(value_of(fact, key), NULL, 10);
}

bool pattern_picks(const struct pattern *pattern, const struct fact *fact)
{
    if (!text_starts_with(fact->line, pattern->type) || fact->line[strlen(pattern->type)] != ' ')
        return false;
    for (const struct clause *clause = pattern->clauses; clause < pattern->clauses + pattern->count;
         clause++) {
        if (fnmatch(clause->glob, value_of(fact, clause->key), 0) != 0)
            return false;
    }
    return true;
}

void facts_clear(void)
{
    while (end > facts)
        free((--end)->line);
}

const struct fact *facts_add(const char *line)
{
    int length = (int)strcspn(line, " ");
    REQUIRE(end < facts + FACTS_MAX, "no loop is endless: facts pile up");
    end->time = now - DAWN;
    int size = asprintf(&end->line, "%.*s attempt=%u%s", length, line, world.slurm.restarts,
                        line + length);
    REQUIRE(size >= 0, "out of memory");
    if (!text_starts_with(line, "said ") && !text_starts_with(line, "heard "))
        TRACE("* %s", end->line);
    return end++;
}

static const struct fact *next(const struct pattern *pattern, const struct fact *from)
{
    while (from < end && !pattern_picks(pattern, from))
        from++;
    return from < end ? from : NULL;
}

int facts_count(const char *text)
{
    struct pattern pattern;
    int count = 0;
    pattern_parse(&pattern, text);
    for (const struct fact *fact = facts; (fact = next(&pattern, fact)); fact++)
        count++;
    return count;
}

void facts_list_steps(const char *text, char *steps, size_t size)
{
    struct pattern pattern;
    pattern_parse(&pattern, text);
    *steps = '\0';
    for (const struct fact *fact = facts; (fact = next(&pattern, fact)); fact++)
        text_append(steps, size, "%s%" PRId64, *steps ? " " : "", fact_number(fact, "step"));
}

static const struct fact *first(const char *text)
{
    struct pattern pattern;
    pattern_parse(&pattern, text);
    const struct fact *fact = next(&pattern, facts);
    REQUIRE(fact, "there is no '%s'", text);
    return fact;
}

msec_t time_of(const char *text)
{
    return first(text)->time;
}

int64_t step_of(const char *text)
{
    return fact_number(first(text), "step");
}
