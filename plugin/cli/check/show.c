/* Prints what a check has found, for people or as JSON. */
#include <string.h>

#include "cli/base/output.h"
#include "cli/check/check.h"
#include "launch/quote.h"
#include "util/duration.h"
#include "util/text.h"

/* A job asks at most this long before its limit, until it has timed a save itself. */
#define FIRST_LEAD (5 * MINUTE)
#define LEAD_PER_SAVE 3

#define REAL_FOLDER "RUN_FOLDER" /* stands for the scratch folder in what we advise */

static void add_line(json_object *lines, enum option_id id, const char *value)
{
    static struct words line;
    memset(&line, 0, sizeof line);
    words_add_quoted(&line, "#SBATCH");
    words_add_option(&line, option_rows[id].name, value);
    output_put(lines, NULL, output_string(line.text + strspn(line.text, " ")));
}

static json_object *sbatch_lines(const struct check *check, const struct facts *facts)
{
    msec_t need = LEAD_PER_SAVE * facts->starts[0].save_time;
    struct cell lead = cell_of("%lldm", (long long)need / MINUTE + 1);
    bool lacks_pattern =
        *facts->pattern && facts->starts[0].signalled && !*facts->elsewhere && !*facts->harm;
    char until[VALUE_MAX];
    size_t length = strlen(check->dir);
    bool is_inside = text_starts_with(facts->until, check->dir) && facts->until[length] == '/';
    text_format(until, sizeof until, "%s%s", is_inside ? REAL_FOLDER : "",
                facts->until + (is_inside ? length : 0));
    const char *found[OPTION_COUNT] = { [OPTION_LEAD] = need > FIRST_LEAD ? lead.text : NULL,
                                        [OPTION_PATTERN] = lacks_pattern ? facts->pattern : NULL,
                                        [OPTION_UNTIL] = *until ? until : NULL };
    json_object *lines = output_array();
    add_line(lines, OPTION_RESUME, NULL);
    add_line(lines, OPTION_DIR, *facts->elsewhere ? facts->elsewhere : REAL_FOLDER);
    for (enum option_id id = OPTION_LEAD; id < OPTION_COUNT; id++) {
        if (check->given[id] || found[id])
            add_line(lines, id, check->given[id] ? check->given[id] : found[id]);
    }
    return lines;
}

static const char *verdict_of(const struct finding *finding)
{
    return finding->status == STATUS_OK   ? "resumes"
           : finding->status == STATUS_NO ? "would not resume"
                                          : "cannot tell";
}

/* A save on the signal is off the beat. */
static msec_t period_of(const struct facts *facts)
{
    return strcmp(judge_way(facts), "watch") ? 0 : facts->starts[0].period;
}

static json_object *seconds(msec_t length)
{
    double value = (double)length / SECOND;
    return length < 0 ? NULL : json_object_new_double_s(value, cell_of("%.3f", value).text);
}

static json_object *answer(bool yes, bool is_known)
{
    return yes || is_known ? json_object_new_boolean(yes) : NULL;
}

static void show_json(const struct check *check, const struct facts *facts,
                      const struct finding *finding)
{
    const struct start *first = &facts->starts[0];
    const struct start *second = &facts->starts[1];
    json_object *all = output_object();
    output_put(all, "verdict", output_string(verdict_of(finding)));
    output_put(all, "problem", output_text(finding->problem));
    output_put(all, "cause", output_text(finding->cause));
    output_put(all, "fix", output_text(finding->fix));
    output_put(all, "way", output_text(judge_way(facts)));
    output_put(all, "recipe", output_text(facts->recipe));
    output_put(all, "saved_step", output_count(first->saved_step));
    output_put(all, "save_seconds", seconds(first->save_time));
    output_put(all, "save_bytes", output_count(facts->bytes));
    output_put(all, "period_seconds", seconds(period_of(facts) ? period_of(facts) : -1));
    output_put(all, "loaded",
               answer(judge_has_loaded(second), second->unloaded || second->trained));
    output_put(all, "resumed_step", output_count(second->first_step));
    output_put(all, "progressed", answer(judge_has_progressed(second), second->saved > 0));
    output_put(all, "elsewhere", output_text(facts->elsewhere));
    output_put(all, "sbatch", sbatch_lines(check, facts));
    json_object *warnings = output_put(all, "warnings", output_array());
    for (size_t i = 0; i < facts->warning_count; i++)
        output_put(warnings, NULL, output_string(facts->warnings[i]));
    output_put(all, "log", output_string(check->log));
    output_put(all, "left", output_text(facts->left));
    output_json(all);
}

static void row(const char *name, const char *text)
{
    if (*text)
        output_line("%-9s %s", name, text);
}

static struct cell describe_save(const struct facts *facts)
{
    const struct start *first = &facts->starts[0];
    struct cell cell = cell_of("%s", facts->bytes < 0 ? "seen" : text_size(facts->bytes).text);
    if (first->save_time >= 0)
        text_append(cell.text, sizeof cell.text, " in %s%s", duration_show(first->save_time).text,
                    first->committed ? "" : " from the signal to its end");
    if (period_of(facts))
        text_append(cell.text, sizeof cell.text, ", every %s",
                    duration_show(period_of(facts)).text);
    if (first->saved_step >= 0)
        text_append(cell.text, sizeof cell.text, ", at step %lld", (long long)first->saved_step);
    return cell;
}

static void show_second(const struct start *second)
{
    if (second->trained && judge_has_loaded(second))
        row("Loaded:", cell_of("yes, offered step %lld and first seen at step %lld",
                               (long long)second->offered_step, (long long)second->first_step)
                           .text);
    else if (judge_has_loaded(second))
        row("Loaded:", "yes, opened its checkpoint");
    else
        row("Loaded:", second->unloaded || second->trained ? "no" : "not seen");
    if (!judge_has_progressed(second))
        return;
    if (!strcmp(second->ending, "finished"))
        row("Progress:", "ran to its end");
    else if (second->saved_step >= 0)
        row("Progress:", cell_of("saved step %lld", (long long)second->saved_step).text);
    else
        row("Progress:", "saved again");
}

static void show_lines(const struct check *check, const struct facts *facts)
{
    json_object *lines = sbatch_lines(check, facts);
    output_line("%s", "");
    output_line("For the batch script%s:",
                *facts->elsewhere ? ""
                                  : ", where RUN_FOLDER is the folder that the real run saves in");
    for (size_t i = 0; i < json_object_array_length(lines); i++)
        output_line("%s", json_object_get_string(json_object_array_get_idx(lines, i)));
    json_object_put(lines);
}

void show_finding(const struct check *check, const struct facts *facts,
                  const struct finding *finding)
{
    if (check->json) {
        show_json(check, facts, finding);
        return;
    }
    row("Verdict:", verdict_of(finding));
    row("Cause:", finding->cause);
    row("Fix:", finding->fix);
    row("Way:", judge_way(facts));
    row("Recipe:", facts->recipe);
    if (facts->starts[0].saved)
        row("Save:", describe_save(facts).text);
    if (*facts->starts[1].offer)
        show_second(&facts->starts[1]);
    for (size_t i = 0; i < facts->warning_count; i++)
        row("Warning:", facts->warnings[i]);
    row("Log:", check->log);
    row("Left:", facts->left);
    if (*judge_way(facts) || *facts->elsewhere)
        show_lines(check, facts);
}
