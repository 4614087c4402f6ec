/* Walks the opcodes of a Python pickle, of any protocol up to 5, without running them. */
#include "survey/pickle.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "survey/table.h"
#include "util/text.h"

#define OPCODES_MAX 50000000
#define STACK_MAX 1000000
#define MEMO_MAX 8000000
#define TEXTS_MAX (64 << 20)
#define LINE_LONGEST (1 << 20)

enum kind {
    OTHER,
    NUMBER,
    TEXT,
    TUPLE,
    NONE
};

struct value {
    uint64_t kind : 3;
    uint64_t data : 61; /* the number, the text's place in `texts`, or the tuple's serial number */
};

struct values {
    struct value *items;
    size_t count;
    size_t room;
    size_t most;
};

struct machine {
    struct source *source;
    const struct pickle_hooks *hooks;
    struct values stack, marks, memo;
    char *texts;
    size_t texts_used, texts_room;
    struct value tuple[PICKLE_TUPLE_MAX]; /* the start of the latest tuple */
    uint64_t tuples;
    int64_t work;
};

enum action {
    INVALID,
    NOTHING,
    STOP,
    PUSH,
    PUSH_NONE,
    PUSH_SIGNED,
    PUSH_UNSIGNED,
    PUSH_LONG,
    PUSH_TEXT,
    PUSH_BYTES,
    PUSH_GLOBAL,
    PUSH_NAME,
    MAKE_TUPLE,
    SET_ENTRIES,
    REFER,
    MARK,
    POP,
    DUPLICATE,
    GET,
    PUT,
    MEMOIZE,
};

#define LINE (-1)    /* the argument is a line of text */
#define TO_MARK (-1) /* it takes all the values above the latest mark */

static const struct opcode {
    enum action action;
    int width; /* of its argument */
    int takes; /* values off the stack */
} OPCODES[256] = {
    ['('] = { MARK, 0, 0 },
    ['.'] = { STOP, 0, 1 },
    ['0'] = { POP, 0, 0 },
    ['1'] = { NOTHING, 0, TO_MARK }, /* POP_MARK */
    ['2'] = { DUPLICATE, 0, 0 },
    ['F'] = { PUSH, LINE, 0 }, /* FLOAT */
    ['G'] = { PUSH, 8, 0 },    /* BINFLOAT */
    ['I'] = { PUSH, LINE, 0 }, /* INT */
    ['L'] = { PUSH, LINE, 0 }, /* LONG */
    ['S'] = { PUSH, LINE, 0 }, /* STRING */
    ['V'] = { PUSH, LINE, 0 }, /* UNICODE */
    ['N'] = { PUSH_NONE, 0, 0 },
    ['J'] = { PUSH_SIGNED, 4, 0 },
    ['K'] = { PUSH_UNSIGNED, 1, 0 },
    ['M'] = { PUSH_UNSIGNED, 2, 0 },
    ['Q'] = { REFER, 0, 1 }, /* BINPERSID */
    ['R'] = { PUSH, 0, 2 },  /* REDUCE */
    ['T'] = { PUSH_TEXT, 4, 0 },
    ['U'] = { PUSH_TEXT, 1, 0 },
    ['X'] = { PUSH_TEXT, 4, 0 },
    ['B'] = { PUSH_BYTES, 4, 0 },
    ['C'] = { PUSH_BYTES, 1, 0 },
    ['a'] = { NOTHING, 0, 1 },       /* APPEND */
    ['b'] = { NOTHING, 0, 1 },       /* BUILD */
    ['e'] = { NOTHING, 0, TO_MARK }, /* APPENDS */
    ['c'] = { PUSH_GLOBAL, LINE, 0 },
    ['i'] = { PUSH_GLOBAL, LINE, TO_MARK }, /* INST */
    ['d'] = { PUSH, 0, TO_MARK },           /* DICT */
    ['l'] = { PUSH, 0, TO_MARK },           /* LIST */
    ['o'] = { PUSH, 0, TO_MARK },           /* OBJ */
    ['}'] = { PUSH, 0, 0 },                 /* EMPTY_DICT */
    [']'] = { PUSH, 0, 0 },                 /* EMPTY_LIST */
    [')'] = { PUSH, 0, 0 },                 /* EMPTY_TUPLE */
    ['g'] = { GET, LINE, 0 },
    ['h'] = { GET, 1, 0 },
    ['j'] = { GET, 4, 0 },
    ['p'] = { PUT, LINE, 0 },
    ['q'] = { PUT, 1, 0 },
    ['r'] = { PUT, 4, 0 },
    ['s'] = { SET_ENTRIES, 0, 2 },
    ['u'] = { SET_ENTRIES, 0, TO_MARK },
    ['t'] = { MAKE_TUPLE, 0, TO_MARK },
    [0x80] = { NOTHING, 1, 0 }, /* PROTO */
    [0x81] = { PUSH, 0, 2 },    /* NEWOBJ */
    [0x82] = { PUSH, 1, 0 },    /* EXT1 */
    [0x83] = { PUSH, 2, 0 },    /* EXT2 */
    [0x84] = { PUSH, 4, 0 },    /* EXT4 */
    [0x85] = { MAKE_TUPLE, 0, 1 },
    [0x86] = { MAKE_TUPLE, 0, 2 },
    [0x87] = { MAKE_TUPLE, 0, 3 },
    [0x88] = { PUSH, 0, 0 }, /* NEWTRUE */
    [0x89] = { PUSH, 0, 0 }, /* NEWFALSE */
    [0x8a] = { PUSH_LONG, 1, 0 },
    [0x8b] = { PUSH_LONG, 4, 0 },
    [0x8c] = { PUSH_TEXT, 1, 0 },
    [0x8d] = { PUSH_TEXT, 8, 0 },
    [0x8e] = { PUSH_BYTES, 8, 0 },
    [0x8f] = { PUSH, 0, 0 },          /* EMPTY_SET */
    [0x90] = { NOTHING, 0, TO_MARK }, /* ADDITEMS */
    [0x91] = { PUSH, 0, TO_MARK },    /* FROZENSET */
    [0x92] = { PUSH, 0, 3 },          /* NEWOBJ_EX */
    [0x93] = { PUSH_NAME, 0, 2 },     /* STACK_GLOBAL */
    [0x94] = { MEMOIZE, 0, 0 },
    [0x95] = { NOTHING, 8, 0 }, /* FRAME */
    [0x96] = { PUSH_BYTES, 8, 0 },
    [0x97] = { PUSH, 0, 0 },    /* NEXT_BUFFER */
    [0x98] = { NOTHING, 0, 0 }, /* READONLY_BUFFER */
};

/* One opcode, with its argument read and its operands taken off the stack. */
struct step {
    uint64_t number;
    char line[PICKLE_TEXT_MAX];
    const struct value *operands;
    size_t count;
};

static enum pickle_result put(struct values *values, uint64_t index, struct value value)
{
    if (index >= values->most)
        return PICKLE_TOO_LARGE;
    struct value *items = table_grow(values->items, &values->room, index, sizeof(value));
    if (!items)
        return PICKLE_TOO_LARGE;
    values->items = items;
    items[index] = value;
    if (index >= values->count)
        values->count = index + 1;
    return PICKLE_OK;
}

static enum pickle_result append(struct values *values, struct value value)
{
    return put(values, values->count, value);
}

static enum pickle_result push(struct machine *machine, enum kind kind, uint64_t data)
{
    return append(&machine->stack, (struct value){ kind, data });
}

static struct pickle_value reveal(const struct machine *machine, struct value value)
{
    return (struct pickle_value){ value.kind == TEXT ? machine->texts + value.data : NULL,
                                  value.kind == NUMBER ? (int64_t)value.data : -1,
                                  value.kind == NONE };
}

static bool report_text(const struct pickle_hooks *hooks, const char *text)
{
    return !hooks->text || hooks->text(hooks->context, text) == 0;
}

static enum pickle_result keep_text(struct machine *machine, const char *text)
{
    size_t start = machine->texts_used;
    size_t size = strlen(text) + 1;
    if (start + size > TEXTS_MAX)
        return PICKLE_TOO_LARGE;
    char *texts = table_grow(machine->texts, &machine->texts_room, start + size, 1);
    if (!texts)
        return PICKLE_TOO_LARGE;
    machine->texts = texts;
    memcpy(texts + start, text, size);
    machine->texts_used += size;
    return push(machine, TEXT, start);
}

/* Keeps the start of the line. */
static enum pickle_result read_line(struct machine *machine, char line[PICKLE_TEXT_MAX])
{
    for (size_t length = 0; length < LINE_LONGEST; length++, machine->work++) {
        char letter = 0;
        if (source_read(machine->source, &letter, 1) < 0)
            return PICKLE_CUT;
        size_t at = length < PICKLE_TEXT_MAX ? length : PICKLE_TEXT_MAX - 1;
        line[at] = letter;
        if (letter == '\n') {
            line[at] = '\0';
            return PICKLE_OK;
        }
    }
    return PICKLE_TOO_LARGE;
}

static enum pickle_result push_bytes(struct machine *machine, uint64_t size)
{
    if (source_skip(machine->source, size) < 0)
        return PICKLE_CUT;
    /* A seek costs a fresh buffer, so it counts for more than an opcode. */
    machine->work += size < PICKLE_TEXT_MAX ? 0 : 50;
    return push(machine, OTHER, 0);
}

static enum pickle_result push_text(struct machine *machine, uint64_t size)
{
    char text[PICKLE_TEXT_MAX];
    if (size >= sizeof(text))
        return push_bytes(machine, size);
    if (source_read(machine->source, text, size) < 0)
        return PICKLE_CUT;
    text[size] = '\0';
    return report_text(machine->hooks, text) ? keep_text(machine, text) : PICKLE_TOO_LARGE;
}

static enum pickle_result push_signed(struct machine *machine, uint64_t number, uint64_t width)
{
    bool negative = number >> (8 * width - 1);
    return push(machine, negative ? OTHER : NUMBER, number);
}

static enum pickle_result push_long(struct machine *machine, uint64_t width)
{
    uint64_t number = 0;
    if (width == 0 || width > 7)
        return push_bytes(machine, width);
    if (source_number(machine->source, width, &number) < 0)
        return PICKLE_CUT;
    return push_signed(machine, number, width);
}

static enum pickle_result push_global(struct machine *machine, struct step *step)
{
    if (!report_text(machine->hooks, step->line))
        return PICKLE_TOO_LARGE;
    enum pickle_result result = read_line(machine, step->line);
    return result == PICKLE_OK ? keep_text(machine, step->line) : result;
}

static enum pickle_result make_tuple(struct machine *machine, const struct step *step)
{
    for (size_t i = 0; i < PICKLE_TUPLE_MAX; i++)
        machine->tuple[i] = i < step->count ? step->operands[i] : (struct value){ OTHER, 0 };
    return push(machine, TUPLE, ++machine->tuples);
}

static enum pickle_result set_entries(struct machine *machine, const struct step *step)
{
    const struct pickle_hooks *hooks = machine->hooks;
    if (hooks->outermost && machine->stack.count != 1)
        return PICKLE_OK;
    for (size_t i = 0; hooks->entry && i + 1 < step->count; i += 2) {
        const char *key = reveal(machine, step->operands[i]).text;
        if (key && hooks->entry(hooks->context, key, reveal(machine, step->operands[i + 1])) < 0)
            return PICKLE_TOO_LARGE;
    }
    return PICKLE_OK;
}

/* An id that is an older tuple came from the memo, and was reported when it was new. */
static enum pickle_result refer(struct machine *machine, struct value id)
{
    const struct pickle_hooks *hooks = machine->hooks;
    if (hooks->reference && id.kind == TUPLE && id.data == machine->tuples) {
        struct pickle_value parts[PICKLE_TUPLE_MAX];
        for (size_t i = 0; i < PICKLE_TUPLE_MAX; i++)
            parts[i] = reveal(machine, machine->tuple[i]);
        if (hooks->reference(hooks->context, parts) < 0)
            return PICKLE_TOO_LARGE;
    }
    return push(machine, OTHER, 0);
}

/* How many values lie above the latest mark. */
static size_t depth(const struct machine *machine)
{
    const struct values *marks = &machine->marks;
    return machine->stack.count - (marks->count ? marks->items[marks->count - 1].data : 0);
}

static enum pickle_result pop(struct machine *machine)
{
    struct values *from = depth(machine) > 0 ? &machine->stack : &machine->marks;
    if (from->count == 0)
        return PICKLE_DAMAGED;
    from->count--;
    return PICKLE_OK;
}

static enum pickle_result copy_top(struct machine *machine, struct values *to, uint64_t index)
{
    if (depth(machine) == 0)
        return PICKLE_DAMAGED;
    return put(to, index, machine->stack.items[machine->stack.count - 1]);
}

/* Picklers number their memo in order; a far index would only waste our memory. */
static enum pickle_result memoize(struct machine *machine, uint64_t index)
{
    if (index > machine->memo.count + 1024)
        return PICKLE_TOO_LARGE;
    return copy_top(machine, &machine->memo, index);
}

static enum pickle_result recall(struct machine *machine, uint64_t index)
{
    if (index >= machine->memo.count)
        return PICKLE_DAMAGED;
    return append(&machine->stack, machine->memo.items[index]);
}

static enum pickle_result read_argument(struct machine *machine, int width, struct step *step)
{
    if (width != LINE)
        return source_number(machine->source, (size_t)width, &step->number) < 0 ? PICKLE_CUT
                                                                                : PICKLE_OK;
    int64_t index = INT64_MAX;
    enum pickle_result result = read_line(machine, step->line);
    if (result == PICKLE_OK)
        (void)text_to_number(step->line, INT64_MAX, &index);
    step->number = (uint64_t)index;
    return result;
}

static enum pickle_result take_operands(struct machine *machine, const struct opcode *opcode,
                                        struct step *step)
{
    bool to_mark = opcode->takes == TO_MARK;
    step->count = to_mark ? depth(machine) : (size_t)opcode->takes;
    if (to_mark ? machine->marks.count == 0 : step->count > depth(machine))
        return PICKLE_DAMAGED;
    machine->marks.count -= to_mark;
    machine->stack.count -= step->count;
    step->operands = machine->stack.items + machine->stack.count;
    return PICKLE_OK;
}

static enum pickle_result act(struct machine *machine, const struct opcode *opcode,
                              struct step *step)
{
    switch (opcode->action) {
    case NOTHING:
    case STOP:
        return PICKLE_OK;
    case PUSH:
        return push(machine, OTHER, 0);
    case PUSH_NONE:
        return push(machine, NONE, 0);
    case PUSH_SIGNED:
        return push_signed(machine, step->number, 4);
    case PUSH_UNSIGNED:
        return push(machine, NUMBER, step->number);
    case PUSH_LONG:
        return push_long(machine, step->number);
    case PUSH_TEXT:
        return push_text(machine, step->number);
    case PUSH_BYTES:
        return push_bytes(machine, step->number);
    case PUSH_GLOBAL:
        return push_global(machine, step);
    case PUSH_NAME:
        return append(&machine->stack, step->operands[1]);
    case MAKE_TUPLE:
        return make_tuple(machine, step);
    case SET_ENTRIES:
        return set_entries(machine, step);
    case REFER:
        return refer(machine, step->operands[0]);
    case MARK:
        return append(&machine->marks, (struct value){ NUMBER, machine->stack.count });
    case POP:
        return pop(machine);
    case DUPLICATE:
        return copy_top(machine, &machine->stack, machine->stack.count);
    case GET:
        return recall(machine, step->number);
    case PUT:
        return memoize(machine, step->number);
    case MEMOIZE:
        return memoize(machine, machine->memo.count);
    default:
        return PICKLE_DAMAGED;
    }
}

static enum pickle_result run(struct machine *machine)
{
    while (++machine->work <= OPCODES_MAX) {
        unsigned char code = 0;
        struct step step;
        if (source_read(machine->source, &code, 1) < 0)
            return PICKLE_CUT;
        const struct opcode *opcode = &OPCODES[code];
        enum pickle_result result = read_argument(machine, opcode->width, &step);
        if (result == PICKLE_OK)
            result = take_operands(machine, opcode, &step);
        if (result == PICKLE_OK)
            result = act(machine, opcode, &step);
        if (result != PICKLE_OK || opcode->action == STOP)
            return result;
    }
    return PICKLE_TOO_LARGE;
}

enum pickle_result pickle_walk(struct source *source, const struct pickle_hooks *hooks)
{
    struct machine machine = { .source = source, .hooks = hooks };
    machine.stack.most = machine.marks.most = STACK_MAX;
    machine.memo.most = MEMO_MAX;
    machine.stack.items = table_grow(NULL, &machine.stack.room, 0, sizeof(struct value));
    if (!machine.stack.items)
        return PICKLE_TOO_LARGE;
    enum pickle_result result = run(&machine);
    free(machine.stack.items);
    free(machine.marks.items);
    free(machine.memo.items);
    free(machine.texts);
    return result;
}
