/* The mailbox in a run's folder. Runs as the job's user, or as whoever asks.
 *
 * The asker writes ID and removes both files; the coordinator writes only ID.answer. So an answer
 * never brings back a request that was withdrawn. */
#include "store/request.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "store/base/folder.h"
#include "store/base/tree.h"
#include "store/record.h"
#include "util/files.h"
#include "util/text.h"

#define ANSWER_SUFFIX ".answer"
#define ABANDONED_AFTER (24 * HOUR)

static const char *const states[REQUEST_STATES] = { "posted", "taken", "done", "refused" };

static enum request_verb verb_in(json_object *record)
{
    char word[32];
    enum request_verb verb = 0;
    record_text(record, "request", word, sizeof word);
    while (verb < REQUEST_VERBS && strcmp(word, request_verb_name(verb)) != 0)
        verb++;
    return verb;
}

static enum request_state state_in(json_object *record)
{
    char word[32];
    enum request_state state = REQUEST_REFUSED;
    record_text(record, "state", word, sizeof word);
    while (state > REQUEST_POSTED && strcmp(word, states[state]) != 0)
        state--;
    return state;
}

static struct name answer_name(const char *id)
{
    struct name name;
    text_format(name.text, sizeof name.text, "%s" ANSWER_SUFFIX, id);
    return name;
}

int request_post(const char *dir, struct request *request, struct fault *fault)
{
    *request = (struct request){
        .verb = request->verb, .job = request->job, .attempt = request->attempt, .step = -1
    };
    if (text_random(request->id, sizeof request->id) < 0)
        return fault_errno(fault, "cannot get random numbers");
    int box = folder_open_part(dir, PART_REQUESTS, true, fault);
    if (box < 0)
        return -1;
    json_object *record = record_new();
    record_set_text(record, "request", request_verb_name(request->verb));
    record_set_number(record, "job", request->job);
    record_set_number(record, "attempt", request->attempt);
    int result = record_replace_lightly(box, request->id, record);
    if (result < 0)
        folder_fault(fault, "cannot write a request into %s", dir);
    json_object_put(record);
    files_close(box);
    return result;
}

static int read_answer(int box, struct request *request)
{
    json_object *record;
    if (record_read(box, answer_name(request->id).text, &record) == RECORD_FAILED)
        return -1;
    request->state = state_in(record);
    request->step = record_number(record, "step", -1);
    record_text(record, "detail", request->detail, sizeof request->detail);
    json_object_put(record);
    return 0;
}

int request_refresh(const char *dir, struct request *request, struct fault *fault)
{
    int box = folder_open_part(dir, PART_REQUESTS, false, fault);
    if (box < 0)
        return -1;
    int result = 0;
    if (!tree_has(box, request->id))
        result = fault_set(fault, ENOENT, "the request has been removed from %s", dir);
    else if (read_answer(box, request) < 0)
        result = folder_fault(fault, "cannot read the answer in %s", dir);
    files_close(box);
    return result;
}

void request_remove(const char *dir, const struct request *request)
{
    struct fault ignored;
    int box = folder_open_part(dir, PART_REQUESTS, false, &ignored);
    if (box < 0)
        return;
    unlinkat(box, request->id, 0);
    unlinkat(box, answer_name(request->id).text, 0);
    files_close(box);
}

static bool is_id(const char *name)
{
    return strlen(name) == REQUEST_ID_SIZE - 1 && !name[strspn(name, "0123456789abcdef")];
}

static bool read_request(int box, const char *name, struct request *request)
{
    json_object *record;
    if (!is_id(name) || record_read(box, name, &record) <= RECORD_DAMAGED)
        return false;
    *request = (struct request){ .verb = verb_in(record),
                                 .job = record_number(record, "job", -1),
                                 .attempt = record_number(record, "attempt", -1) };
    json_object_put(record);
    text_copy(request->id, sizeof request->id, name);
    return true;
}

int requests_collect(const char *dir, int64_t job, int64_t attempt, struct request *found, int room)
{
    struct fault ignored;
    struct tree_list box = tree_list(folder_open_part(dir, PART_REQUESTS, false, &ignored));
    int count = 0;
    while (count < room && tree_next(&box)) {
        struct stat status;
        struct request request;
        if (tree_stat(box.dir, box.name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < (clock_wall() - ABANDONED_AFTER) / SECOND)
            unlinkat(box.dir, box.name, 0);
        bool is_for_us = read_request(box.dir, box.name, &request) && request.job == job &&
                         request.attempt == attempt;
        if (is_for_us && read_answer(box.dir, &request) == 0 && request.state <= REQUEST_TAKEN)
            found[count++] = request;
    }
    tree_end(&box);
    return count;
}

void request_answer(const char *dir, const struct request *request)
{
    struct fault ignored;
    int box = folder_open_part(dir, PART_REQUESTS, false, &ignored);
    if (box >= 0 && tree_has(box, request->id)) {
        json_object *record = record_new();
        record_set_text(record, "state", states[request->state]);
        if (request->step >= 0)
            record_set_number(record, "step", request->step);
        record_set_text(record, "detail", request->detail);
        record_replace_lightly(box, answer_name(request->id).text, record);
        json_object_put(record);
    }
    files_close(box);
}
