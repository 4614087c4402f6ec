/* Questions to a running job about what it is reading. Runs as the job's user. */
#include "store/questions.h"

#include <unistd.h>

#include "store/base/folder.h"
#include "store/base/tree.h"
#include "store/record.h"
#include "util/files.h"
#include "util/text.h"

#define ASKED "asked"

/* Anew each time, which also makes a network file system look again. */
static int open_part(const char *dir, bool make)
{
    struct fault ignored;
    return folder_open_part(dir, PART_READERS, make, &ignored);
}

static struct name answer_name(const struct name *question)
{
    struct name name;
    text_format(name.text, sizeof name.text, "answer-%.80s", question->text);
    return name;
}

int question_post(const char *dir, struct name *question, struct fault *fault)
{
    *question = name_unique(ASKED);
    int part = open_part(dir, true);
    int result = part < 0 ? -1 : tree_write(part, question->text, "", 0, false);
    files_close(part);
    return result < 0 ? folder_fault(fault, "cannot write to %s/" NAME_OWN, dir) : 0;
}

bool question_collect(const char *dir, const struct name *question, struct readers *readers)
{
    json_object *record = NULL;
    int part = open_part(dir, false);
    if (part >= 0)
        record_read(part, answer_name(question).text, &record);
    files_close(part);
    json_object *paths = record_member(record, "paths", json_type_array);
    bool answered = paths != NULL;
    for (size_t i = 0; answered && i < json_object_array_length(paths); i++) {
        char path[PATH_MAX];
        record_text(json_object_array_get_idx(paths, i), "path", path, sizeof path);
        readers_add(readers, path);
    }
    readers->incomplete |= record_flag(record, "incomplete");
    json_object_put(record);
    return answered;
}

void question_withdraw(const char *dir, const struct name *question)
{
    int part = open_part(dir, false);
    unlinkat(part, question->text, 0);
    unlinkat(part, answer_name(question).text, 0);
    files_close(part);
}

bool question_find(const char *dir, struct name *question)
{
    struct tree_list list = tree_list(open_part(dir, false));
    bool found = false;
    while (!found && tree_next(&list))
        found = text_starts_with(list.name, ASKED ".") &&
                text_copy(question->text, sizeof question->text, list.name) == 0;
    tree_end(&list);
    return found;
}

int question_answer(const char *dir, const struct name *question, const struct readers *readers)
{
    json_object *record = record_new();
    json_object *paths = record ? json_object_new_array() : NULL;
    for (const char *path = NULL; paths && (path = readers_next(readers, path));) {
        json_object *entry = json_object_new_object();
        record_set_text(entry, "path", path);
        json_object_array_add(paths, entry);
    }
    if (paths)
        json_object_object_add(record, "paths", paths);
    record_set_flag(record, "incomplete", readers->incomplete);
    int part = open_part(dir, false);
    int result = unlinkat(part, question->text, 0) < 0
                     ? -1
                     : record_replace_lightly(part, answer_name(question).text, record);
    files_close(part);
    json_object_put(record);
    return result;
}
