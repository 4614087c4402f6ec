/* Reads what the name of a file or folder says. */
#include "survey/name.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/text.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define D "[0-9]"

static const char EPOCHS[] = "epoch ep episode round";
static const char STEPS[] = "step steps iter iteration it update updates ba globalstep itr";
static const char METRICS[] = "loss acc accuracy score val metric error err wer cer bleu ppl map "
                              "auc iou miou dice psnr fid reward lr";
static const char SETTINGS[] = "seed rank fold run stage task split trial size bs of tp pp dp fp "
                               "bf v version replica rep window lambda walker";
static const char VARIANTS[] = "seed fold run task trial replica rep window lambda walker";
static const char STARTS[] = "train exp experiment attempt try";
static const char MONTHS[] = "jan feb mar apr may jun jul aug sep oct nov dec";

static const struct {
    const char *words;
    unsigned trait;
} WORDS[] = {
    { "checkpoint ckpt chkpt chkpnt chk snapshot", TRAIT_CHECKPOINT },
    { "model models state states weights net save params", TRAIT_MODEL },
    { "last latest", TRAIT_LAST },
    { "best", TRAIT_BEST },
    { "ema swa avg averaged", TRAIT_AVERAGE },
    { "optimizer optimizers optim scheduler scaler rng sampler dataloader args", TRAIT_PART },
    { "data dataset features feats embeddings cache tokens labels predictions preds logits "
      "latents activations sample samples stats eval results metrics history",
      TRAIT_DATA },
    { "train val valid test", TRAIT_SPLIT },
    { "tmp", TRAIT_TEMPORARY },
    { "restart", TRAIT_RESTART },
    { "bad nan crash crashed failed debug diverged", TRAIT_WRECK },
    { "meta metadata", TRAIT_META },
    { "global hpc rank pt pth tar bin safetensors pkl pickle npz zip h hdf json", 0 },
};

/* From the least claim to order a family to the most. */
enum role {
    SETTING, /* seed42: part of the family's name */
    METRIC,  /* loss=0.25: changes, but says nothing about order */
    GLUED,   /* resnet50 */
    LOOSE,   /* vit_100 */
    COUNTER, /* model_100 */
    EPOCH,
    STEP,
};

struct word {
    const char *text;
    size_t length;
};

struct number {
    size_t start;
    size_t length;
    int64_t value;
    enum role role;
    struct word label;
};

struct numbers {
    struct number items[NAME_MAX / 2 + 1];
    size_t count;
    enum role highest;
};

static bool among(struct word word, const char *list)
{
    int initial = word.length > 0 ? word.text[0] | 0x20 : '?';
    for (const char *at = strchr(list, initial); at; at = strchr(at + 1, initial))
        if ((at == list || at[-1] == ' ') && strcspn(at, " ") == word.length &&
            strncasecmp(at, word.text, word.length) == 0)
            return true;
    return false;
}

bool name_among(const char *word, const char *list)
{
    return among((struct word){ word, strlen(word) }, list);
}

bool name_ends_in(const char *text, const char *list)
{
    const char *dot = strrchr(text, '.');
    return dot && name_among(dot + 1, list);
}

static unsigned trait_of(struct word word)
{
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (among(word, WORDS[i].words))
            return WORDS[i].trait;
    return among(word, EPOCHS) || among(word, STEPS) ? 0 : TRAIT_FOREIGN;
}

static bool starts_date(const char *text)
{
    static const char *const shapes[] = {
        "20[1-3]" D "0[1-9][0-3]" D "*",
        "20[1-3]" D "1[0-2][0-3]" D "*",
        "20" D D "[-_.][01]" D "[-_.][0-3]" D "*",
        D D "[-_:]" D D "[-_:]" D D "*",
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (fnmatch(shapes[i], text, 0) == 0)
            return true;
    return false;
}

/* `label` is the word before the number, if one separator at most lies between them. */
static enum role role_of(struct word label, bool glued, bool first, bool fraction)
{
    if (among(label, STEPS))
        return STEP;
    if (among(label, EPOCHS))
        return EPOCH;
    if (fraction || among(label, METRICS))
        return METRIC;
    if (among(label, SETTINGS) || (glued && among(label, "h hdf")))
        return SETTING;
    if (first || (trait_of(label) & (TRAIT_CHECKPOINT | TRAIT_MODEL | TRAIT_PART)))
        return COUNTER;
    return glued ? GLUED : LOOSE;
}

/* As in model_500_steps.zip. */
static bool ends_with_unit(const char *rest)
{
    rest += *rest == '_' || *rest == '-';
    struct word unit = { rest, strspn(rest, LETTERS) };
    return among(unit, "steps iters iterations") &&
           (!rest[unit.length] || rest[unit.length] == '.');
}

static struct number read_number(const char *text, size_t start, struct word word)
{
    const char *at = text + start;
    size_t digits = strspn(at, DIGITS);
    size_t fraction = at[digits] == '.' ? strspn(at + digits + 1, DIGITS) : 0;
    size_t sign = start >= 2 && at[-1] == '-' && strchr("=_", at[-2]);
    size_t gap = (size_t)(at - word.text) - word.length - sign;
    if (gap > 1)
        word.length = 0;
    enum role role = role_of(word, gap == 0, start == 0, fraction);
    if (role > METRIC && role < EPOCH && ends_with_unit(at + digits))
        role = STEP;
    return (struct number){ start - sign, sign + digits + (fraction ? fraction + 1 : 0),
                            strtoll(at, NULL, 10), role, word };
}

static unsigned scan(const char *text, struct numbers *numbers)
{
    unsigned traits = 0;
    struct word word = { text, 0 };
    numbers->count = 0;
    numbers->highest = SETTING;
    for (size_t at = 0; text[at];) {
        if (strchr(LETTERS, text[at])) {
            word = (struct word){ text + at, strspn(text + at, LETTERS) };
            traits |= trait_of(word);
            at += word.length;
        } else if (strchr(DIGITS, text[at])) {
            struct number number = read_number(text, at, word);
            if (number.role != SETTING && number.role < EPOCH && starts_date(text + at))
                traits |= TRAIT_DATED;
            if (among(number.label, "rank"))
                traits |= number.value > 0 ? TRAIT_FOLLOWER : TRAIT_LEADER;
            if (number.role > numbers->highest)
                numbers->highest = number.role;
            numbers->items[numbers->count++] = number;
            at = number.start + number.length;
            word = (struct word){ text + at, 0 };
        } else {
            at++;
        }
    }
    return traits | (numbers->highest >= EPOCH ? TRAIT_LABELLED : 0);
}

/* Takes Lightning's -vN out of last-v2.ckpt, and returns N. */
static int64_t cut_version(char *text)
{
    if (!text_ends_with(text, ".ckpt"))
        return 0;
    char *end = text + strlen(text) - strlen(".ckpt");
    char *digits = end;
    while (digits > text && strchr(DIGITS, digits[-1]))
        digits--;
    if (digits == end || digits - text < 2 || strncmp(digits - 2, "-v", 2) != 0)
        return 0;
    int64_t version = strtoll(digits, NULL, 10);
    memmove(digits - 2, end, sizeof(".ckpt"));
    return version;
}

static bool is_key(const struct number *number, const struct numbers *numbers, unsigned traits)
{
    if (numbers->highest >= EPOCH)
        return number->role >= EPOCH;
    if (traits & TRAIT_DATED)
        return false;
    return number->role >= (numbers->highest >= LOOSE ? LOOSE : GLUED);
}

/* An epoch goes before a step, whichever is written first. */
static void collect_keys(const struct numbers *numbers, struct name *name)
{
    struct numbering *numbering = &name->numbering;
    for (int steps = 0; steps < 2; steps++) {
        for (size_t i = 0; i < numbers->count && numbering->count < NAME_KEYS_MAX; i++) {
            const struct number *number = &numbers->items[i];
            if ((number->role == STEP) == steps && is_key(number, numbers, name->traits))
                numbering->keys[numbering->count++] = number->value;
        }
    }
}

/* The second of two numbers may start again in each epoch, unless we know whose name it is. */
static void find_step(const char *text, enum role highest, struct numbering *numbering)
{
    bool global = strstr(text, "step=") || strcasestr(text, "global") ||
                  fnmatch("checkpoint_" D "*_" D "*.pt", text, 0) == 0;
    bool known = numbering->count == 1 || (numbering->count == 2 && global);
    numbering->step = known ? numbering->keys[numbering->count - 1] : -1;
    numbering->sure = highest >= COUNTER;
}

static void mask_numbers(const char *text, const struct numbers *numbers, struct name *name)
{
    size_t copied = 0;
    bool after_key = false;
    for (size_t i = 0; i < numbers->count; i++) {
        const struct number *number = &numbers->items[i];
        after_key |= is_key(number, numbers, name->traits);
        bool fixed = number->role == SETTING ||
                     (number->role == GLUED && !after_key && !(name->traits & TRAIT_DATED));
        if (number->role == SETTING && among(number->label, VARIANTS))
            name->numbering.variant = name->numbering.variant * 31 + (uint64_t)number->value + 1;
        if (fixed)
            continue;
        text_append(name->family, sizeof(name->family), "%.*s#", (int)(number->start - copied),
                    text + copied);
        copied = number->start + number->length;
    }
    text_append(name->family, sizeof(name->family), "%s", text + copied);
}

static bool cut_temporary(char *text)
{
    static const char *const endings[] = { ".tmp", ".temp", ".part", ".partial", ".incomplete" };
    char *ending = strstr(text, ".orbax-checkpoint-tmp");
    for (size_t i = 0; !ending && i < COUNT_OF(endings); i++)
        if (text_ends_with(text, endings[i]))
            ending = strrchr(text, '.');
    if (ending)
        *ending = '\0';
    return ending != NULL;
}

int64_t name_cut_backup(char *text)
{
    char *ending = strrchr(text, '.');
    if (!ending)
        return 0;
    struct word word = { ending + 1, strspn(ending + 1, LETTERS) };
    const char *digits = word.text + word.length + (word.text[word.length] == '-');
    if (among(word, "bak bkp backup old prev") && !digits[strspn(digits, DIGITS)]) {
        int64_t age = strtoll(digits, NULL, 10);
        *ending = '\0';
        return age > 0 ? age : 1;
    }
    char *start = ending;
    while (start > text && strchr(LETTERS, start[-1]))
        start--;
    word = (struct word){ start, (size_t)(ending - start) };
    if (start - text < 2 || !strchr("_-.", start[-1]) || !among(word, "prev previous old"))
        return 0;
    memmove(start - 1, ending, strlen(ending) + 1);
    return 1;
}

/* GROMACS rewrites one file, and the numbers in md_2.cpt name a stage that counts from 0 again. */
static bool is_stage(const char *text, unsigned traits)
{
    return name_ends_in(text, "cpt") && !strstr(text, "_step") &&
           !(traits & (TRAIT_CHECKPOINT | TRAIT_MODEL));
}

void name_read(const char *text, struct name *name)
{
    char plain[NAME_MAX + 1];
    struct numbers numbers;
    *name = (struct name){ 0 };
    text_copy(plain, sizeof(plain), text);
    bool temporary = cut_temporary(plain) || text_starts_with(plain, "temp.");
    int64_t age = name_cut_backup(plain);
    name->numbering.version = cut_version(plain) - age;
    name->traits = scan(plain, &numbers);
    if (name->traits & TRAIT_RESTART) {
        /* LAMMPS's manual calls them tmp.restart.a and .b, and writes the two in turn. */
        name->traits &= ~(unsigned)TRAIT_TEMPORARY;
        temporary &= !text_starts_with(text, "temp.");
        if (name_ends_in(plain, "a b"))
            plain[strlen(plain) - 1] = '#';
    }
    name->traits |= temporary ? TRAIT_TEMPORARY : 0;
    if (is_stage(plain, name->traits))
        numbers = (struct numbers){ .highest = SETTING };
    collect_keys(&numbers, name);
    find_step(plain, numbers.highest, &name->numbering);
    mask_numbers(plain, &numbers, name);
}

/* A date, a job's id, Lightning's version_N, or a tracker's random id. */
static bool changes_with_each_start(const char *text)
{
    struct numbers numbers;
    size_t length = strlen(text);
    if ((scan(text, &numbers) & TRAIT_DATED) || fnmatch("version_" D "*", text, 0) == 0)
        return true;
    for (size_t i = 0; i < numbers.count; i++) {
        const struct number *number = &numbers.items[i];
        if (number->role >= GLUED && number->role < EPOCH && number->length >= 5)
            return true;
    }
    if (length == 8 && strspn(text, DIGITS "abcdefghijklmnopqrstuvwxyz") == length)
        return numbers.count >= 2;
    return length >= 16 && strspn(text, DIGITS "abcdef-") == length;
}

void name_mask_folder(const char *text, char masked[NAME_MAX + 1])
{
    char plain[NAME_MAX + 1];
    text_copy(plain, sizeof(plain), text);
    text_copy(masked, NAME_MAX + 1, plain);
    if (!changes_with_each_start(plain))
        return;
    masked[0] = '\0';
    for (const char *at = plain; *at;) {
        size_t gap = strspn(at, "-_.: ");
        struct word word = { at + gap, strcspn(at + gap, "-_.: ") };
        if (strcspn(word.text, DIGITS) >= word.length && !among(word, MONTHS))
            text_append(masked, NAME_MAX + 1, "%.*s", (int)(gap + word.length), at);
        else if (!text_ends_with(masked, "*"))
            text_append(masked, NAME_MAX + 1, "%.*s*", (int)gap, at);
        at += gap + word.length;
    }
}

size_t name_start_stem(const char *text, bool *sure)
{
    size_t end = strlen(text);
    size_t digits = end;
    while (digits > 0 && strchr(DIGITS, text[digits - 1]))
        digits--;
    *sure = digits == end && name_among(text, STARTS);
    if (*sure || digits == 0 || digits == end || end - digits > 3 || text[digits] == '0')
        return *sure ? end : 0;
    bool apart = strchr("_-", text[digits - 1]);
    struct word stem = { text, digits - apart };
    struct word label = { text + stem.length, 0 };
    while (label.text > text && strchr(LETTERS, label.text[-1]))
        label = (struct word){ label.text - 1, label.length + 1 };
    if (stem.length == 0 || role_of(label, false, false, false) != LOOSE)
        return 0;
    /* Ant-v4_2 and PPO_2 name a task or a method, while hidden_2 names a setting. */
    bool proper = strchr(LETTERS, text[0]) && text[0] < 'a' && text[digits - 1] == '_';
    *sure = among(stem, STARTS) || proper;
    return stem.length;
}

bool name_suits_folder(const char *text, const struct name *name)
{
    if (text_ends_with(text, ".ckpt") || text_ends_with(text, "-last"))
        return true;
    if (name->numbering.count == 0)
        return false;
    if (strstr(text, "epoch=") || strstr(text, "step="))
        return true;
    if (name->traits & TRAIT_CHECKPOINT)
        return name->numbering.sure;
    return (name->traits & TRAIT_LABELLED) &&
           !(name->traits & (TRAIT_FOREIGN | TRAIT_DATA | TRAIT_SPLIT));
}

bool name_is_ours(const char *text)
{
    if (text_starts_with(text, ".autoresume"))
        return true;
    if (!text_starts_with(text, "step-"))
        return false;
    const char *digits = text + strlen("step-");
    return strlen(digits) >= 9 && strspn(digits, DIGITS) == strlen(digits);
}

int name_compare(const struct numbering *a, const struct numbering *b)
{
    for (size_t i = 0; i < NAME_KEYS_MAX; i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i] ? -1 : 1;
    return 0;
}
