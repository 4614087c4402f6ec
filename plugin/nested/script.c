/* Tells whether a job that is being submitted would run a batch script over again. Runs as the
 * user.
 *
 * Likeness of text is no evidence: an evaluation's script is often the trainer's with one line
 * changed. So this lists the programs that each side calls, through the shell scripts that it
 * runs. The new job repeats the script if it reaches the script itself, comments aside; or if it
 * makes every call that the script makes and sbatch is among them, as an edited copy does. */
#include "nested/script.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "nested/words.h"
#include "util/files.h"
#include "util/text.h"

#define SCRIPT_MAX (4 << 20) /* Slurm's default limit */
#define FILES_MAX 256
#define CALLS_MAX 4096
#define DEPTH_MAX 12

#define KEYWORDS "@(if|then|else|elif|do|while|until|time|!|{)"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define SHELLS "@(?(ba|da|k|z|c|tc)sh|source|.)"
#define RUNNERS                                                                                    \
    "@(trap|eval|exec|command|env|nohup|nice|setsid|timeout|srun|sbatch|mpirun|mpiexec|torchrun|"  \
    "accelerate|deepspeed|python*([0-9.]))"

/* Texts and names are kept as hashes. */
struct reading {
    bool follows_sbatch; /* what a job submits counts as run by it */
    uint64_t files[FILES_MAX];
    size_t file_count;
    uint64_t calls[CALLS_MAX];
    size_t call_count;
};

/* Where a command stands. */
struct place {
    char *const *arguments; /* of its script */
    int depth;
    bool submitted;
    bool by_shell;
};

static void read_command(struct reading *reading, char *const *words, struct place place);

static bool is_assignment(const char *word)
{
    return word[strspn(word, NAME_CHARACTERS)] == '=';
}

/* As after trap, or sh -c. */
static bool is_text(const char *word)
{
    return strpbrk(word, " \n;|&") != NULL;
}

static uint64_t hash(const char *name)
{
    return text_fnv1a(name, strlen(name));
}

static uint64_t *find_hash(uint64_t *list, size_t count, uint64_t wanted)
{
    for (size_t i = 0; i < count; i++) {
        if (list[i] == wanted)
            return &list[i];
    }
    return NULL;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool find_file(const char *name, char path[PATH_MAX])
{
    /* A folder in a variable, as in $SLURM_SUBMIT_DIR/train.sh, is most often this one. */
    if (strchr(name, '$') && !is_text(name))
        name = basename(name);
    if (text_copy(path, PATH_MAX, name) == 0 && is_file(path))
        return true;
    return !strchr(name, '/') && files_search(getenv("PATH"), name, is_file, path);
}

/* NULL for a file that is not text. */
static char *load(const char *path)
{
    char start[256];
    int length = files_read_start(path, start, sizeof start);
    char *text = length > 0 && strlen(start) == (size_t)length ? malloc(SCRIPT_MAX) : NULL;
    if (text && files_read_start(path, text, SCRIPT_MAX) < 0)
        *text = '\0';
    return text;
}

static uint64_t hash_commands(const char *text)
{
    char *words[WORDS_MAX];
    char *copy = strdup(text);
    size_t size = 0; /* of the words so far, which are gathered at its start */
    for (char *rest = copy; rest && words_next(&rest, words);) {
        for (char **word = words; *word; word++) {
            size_t length = strlen(*word) + 1;
            memmove(copy + size, *word, length);
            size += length;
        }
    }
    uint64_t sum = text_fnv1a(copy, size);
    free(copy);
    return sum;
}

/* Returns false if these commands have been read before. */
static bool note_text(struct reading *reading, const char *text)
{
    uint64_t sum = hash_commands(text);
    if (reading->file_count == FILES_MAX || find_hash(reading->files, reading->file_count, sum))
        return false;
    reading->files[reading->file_count++] = sum;
    return true;
}

static void note_call(struct reading *reading, const char *program)
{
    if (reading->call_count < CALLS_MAX)
        reading->calls[reading->call_count++] = hash(basename(program));
}

// NOLINTBEGIN(misc-no-recursion): scripts run scripts; DEPTH_MAX bounds it.

static void read_text(struct reading *reading, const char *text, struct place place)
{
    char *words[WORDS_MAX];
    char *copy = strdup(text);
    place.by_shell = false;
    for (char *rest = copy; rest && words_next(&rest, words);)
        read_command(reading, words, place);
    free(copy);
}

static bool is_for_shell(const char *text, bool by_shell)
{
    char line[128];
    text_format(line, sizeof line, "%.*s", (int)strcspn(text, "\n"), text);
    return text_starts_with(line, "#!") ? word_matches(line, "*[/ ]" SHELLS "?( *)") : by_shell;
}

/* A shell script stands for the calls in it. */
static void read_file(struct reading *reading, const char *path, struct place place)
{
    char *text = place.submitted && !reading->follows_sbatch ? NULL : load(path);
    bool is_new = text && note_text(reading, text);
    bool is_script = text && is_for_shell(text, place.by_shell);
    if (!is_script || place.submitted)
        note_call(reading, path);
    place.submitted = false;
    if (is_script && is_new)
        read_text(reading, text, place);
    free(text);
}

/* For a script that runs its arguments. */
static void read_arguments(struct reading *reading, const char *parameter, struct place place)
{
    char *const *words = place.arguments;
    for (long first = strtol(parameter + strspn(parameter, "${"), NULL, 10); first > 1 && *words;
         first--)
        words++;
    place.arguments = (char *[]){ NULL };
    read_command(reading, words, place);
}

/* Returns false if the word is no program, but perhaps an option's value. */
static bool read_program(struct reading *reading, char *const *words, struct place place)
{
    char path[PATH_MAX];
    const char *word = *words + (text_starts_with(*words, "--wrap=") ? strlen("--wrap=") : 0);
    if (word_matches(word, "$?({)[1-9@*]?(})")) {
        read_arguments(reading, word, place);
    } else if (*word != '-' && find_file(word, path)) {
        place.arguments = words + 1;
        read_file(reading, path, place);
    } else if (*word != '-' && is_text(word)) {
        note_text(reading, word);
        read_text(reading, word, place);
    } else {
        return false;
    }
    return true;
}

static void read_command(struct reading *reading, char *const *words, struct place place)
{
    if (++place.depth > DEPTH_MAX)
        return;
    for (char *const *word = words; *word; word++) {
        const char *inner = strstr(*word, "$(");
        if (inner)
            read_text(reading, inner + 2, place);
    }
    while (*words && (word_matches(*words, KEYWORDS) || is_assignment(*words)))
        words++;
    if (!*words || word_matches(*words, "@(echo|printf)"))
        return;
    bool seeking = true;
    for (char *const *word = words; *word; word++) {
        const char *name = basename(*word);
        bool is_shell = word_matches(name, SHELLS) && (word == words || *name != '.');
        if (is_shell || word_matches(name, RUNNERS)) {
            note_call(reading, name);
            seeking = true;
            place.by_shell = is_shell;
            place.submitted |= !strcmp(name, "sbatch");
        } else if (seeking && read_program(reading, word, place)) {
            seeking = false;
        } else if (seeking && (word == words || !strcmp(word[-1], "-m"))) {
            note_call(reading, name); /* a function, a builtin or a module */
            seeking = false;
        }
    }
}

// NOLINTEND(misc-no-recursion)

static bool makes_every_call(struct reading *job, const struct reading *script)
{
    for (size_t i = 0; i < script->call_count; i++) {
        uint64_t *call = find_hash(job->calls, job->call_count, script->calls[i]);
        if (!call)
            return false;
        *call = job->calls[--job->call_count];
    }
    return script->call_count < CALLS_MAX;
}

bool script_exists(const char *name)
{
    char path[PATH_MAX];
    char start[3];
    return find_file(name, path) && files_read_start(path, start, sizeof start) > 0 &&
           !strcmp(start, "#!");
}

const char *script_of_shell(char *const *arguments)
{
    if (!word_matches(basename(*arguments), SHELLS))
        return NULL;
    while (*++arguments && **arguments == '-')
        continue;
    return *arguments && is_file(*arguments) ? *arguments : NULL;
}

bool script_is_repeated(const char *script, char *const *command)
{
    static struct reading ours;
    static struct reading job;
    struct place top = { .arguments = (char *[]){ NULL }, .by_shell = true };
    ours = (struct reading){ 0 };
    job = (struct reading){ .follows_sbatch = true };
    read_file(&ours, script, top);
    read_command(&job, command, top);
    if (ours.file_count == 0)
        return false;
    bool submits = find_hash(ours.calls, ours.call_count, hash("sbatch")) != NULL;
    return find_hash(job.files, job.file_count, ours.files[0]) ||
           (submits && makes_every_call(&job, &ours));
}
