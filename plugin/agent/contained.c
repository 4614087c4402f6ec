/* Compares a program's paths with ours, once, since that asks the file server. Runs as the job's
 * user. */
#include "agent/contained.h"

#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process/view.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/text.h"

/* Options and Hydra's keys, such as --output_dir or trainer.default_root_dir. */
#define SAVING_OPTIONS                                                                             \
    "@(--dir|?(*[-_.])@(o|out?(put)|save|ckpt|checkpoint?(s)|result?(s))|"                         \
    "?(*[-_.])@(out?(put)|save|ckpt|checkpoint?(s)|result?(s)|root|work|run|exp|model)"            \
    "?([-_])@(dir|path|folder))"
#define CHECKPOINT_NAMES "*.@(pt|pth|ckpt|cpt|keras|safetensors|distcp|h5)?(.tar|.tmp)"
#define SEARCH_MAX 5000 /* entries */

struct study {
    struct contained *program;
    struct view view;
    char work[PATH_MAX]; /* the job's working directory, if the folder lies below that; or empty */
    bool follows_option; /* one that says where to save */
};

static bool says_where_to_save(const char *option)
{
    return fnmatch(SAVING_OPTIONS, option, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

/* A bare `run` may be a subcommand or a name, so only its option shows that it is a path. */
static bool names_dir(const struct study *study, const char *word, bool is_for_saving)
{
    char path[PATH_MAX];
    if (*word != '/' && !(is_for_saving && *study->work))
        return false;
    if (files_join(path, *word == '/' ? "" : study->work, word) < 0)
        return false;
    files_tidy(path, true);
    return files_is_within(path, study->program->dir);
}

static bool take_word(void *context, const char *word)
{
    struct study *study = context;
    struct contained *program = study->program;
    char option[64];
    size_t length = strcspn(word, "=/");
    bool has_value = word[length] == '=';
    text_format(option, sizeof option, "%.*s", (int)strcspn(word, "="), word);
    bool is_for_saving = has_value ? says_where_to_save(option) : study->follows_option;
    study->follows_option = !has_value && *word == '-' && says_where_to_save(option);
    const char *value = has_value ? word + length + 1 : word;
    if (!*value || *value == '-')
        return false;
    bool is_dir = names_dir(study, value, is_for_saving);
    if (is_dir && view_owns(&study->view, value))
        text_copy(program->word, sizeof program->word, value);
    else if (is_dir || is_for_saving)
        program->is_told_way |= is_dir || view_leads_to(&study->view, value, program->dir);
    return false;
}

static void study_paths(struct study *study)
{
    struct contained *program = study->program;
    const char *dir = program->dir;
    program->lacks_dir = view_lacks(&study->view, program->id.pid, dir);
    program->hides_dir = view_owns(&study->view, dir);
    if (!getcwd(study->work, sizeof study->work) || !files_is_within(dir, study->work) ||
        !strcmp(dir, study->work))
        *study->work = '\0';
    /* Pyxis starts a program in the image's directory, so a relative path leads elsewhere. */
    const char *relative = dir + strlen(study->work);
    relative += *relative == '/';
    if (*study->work && view_owns(&study->view, relative))
        text_copy(program->relative, sizeof program->relative, relative);
    process_each_string(program->id.pid, "cmdline", take_word, study);
    /* Beside a path that serves, a relative one may be the name of something else. */
    if (program->is_told_way && *program->word != '/')
        *program->word = *program->relative = '\0';
}

struct contained *contained_study(const struct process *process, const char *dir)
{
    char value[PATH_MAX];
    struct study study = { 0 };
    pid_t pid = process->id.pid;
    if (process_variable(pid, VAR_DIR, value, sizeof value) && *value == '/')
        dir = value;
    if (!*dir || view_open(&study.view, pid) < 0)
        return NULL;
    struct contained *program = study.program = calloc(1, sizeof *program);
    if (program) {
        program->id = process->id;
        program->fingerprint = host_fingerprint(pid);
        text_copy(program->dir, sizeof program->dir, dir);
        host_name_program(pid, program->name);
        study_paths(&study);
    }
    view_close(&study.view);
    return program;
}

/* nftw passes no context. */
static struct {
    const char *names;
    int64_t since;
    int entries_left;
} search;

static int is_new_file(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    if (search.entries_left-- == 0)
        return -1;
    return kind == FTW_F && file->st_size > 0 && files_stamp(file) >= search.since &&
           fnmatch(search.names, path + place->base, FNM_EXTMATCH) == 0;
}

static bool has_new_file(const struct view *view, const char *path, const char *names)
{
    char top[64];
    bool whole;
    int fd = view_find(view, path, &whole);
    search.names = names;
    search.entries_left = SEARCH_MAX;
    text_format(top, sizeof top, "/proc/self/fd/%d/.", fd);
    bool has = whole && nftw(top, is_new_file, 8, FTW_PHYS | FTW_MOUNT) > 0;
    files_close(fd);
    return has;
}

/* A relative path such as `outputs` may hold only logs, and be the folder's by chance. */
const char *contained_find_writes(const struct contained *program, int64_t since)
{
    struct view view;
    const char *path = NULL;
    if (!(program->hides_dir || *program->relative) || view_open(&view, program->id.pid) < 0)
        return NULL;
    search.since = since;
    if (program->hides_dir &&
        has_new_file(&view, program->dir, program->lacks_dir ? "*" : CHECKPOINT_NAMES))
        path = program->dir;
    else if (*program->relative && view_owns(&view, program->relative) &&
             has_new_file(&view, program->relative, CHECKPOINT_NAMES))
        path = program->relative;
    view_close(&view);
    return path;
}
