/* Walks a YAML file that a person wrote, and says what is wrong with it, and where. */
#include "config/document.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/files.h"
#include "util/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"

static yaml_node_t *visit(struct document *document, int index)
{
    yaml_node_t *node = yaml_document_get_node(&document->yaml, index);
    document->line = node->start_mark.line;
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

static int not_a_mapping(struct document *document, const char *what, const yaml_node_t *node)
{
    const char *hint = "";
    if (node->type == YAML_SEQUENCE_NODE)
        hint = ", with no dash before them and no [ ]";
    else if (scalar(node) && strpbrk(scalar(node), ":="))
        hint = ", with a colon and then a space";
    document->line = node->start_mark.line;
    return fault_set(document->fault, EINVAL, "%.80s must hold lines of the form `key: value`%s",
                     what, hint);
}

int document_mapping(struct document *document, const char *what, yaml_node_t *node,
                     entry_reader *read_entry)
{
    if (is_empty(node))
        return 0;
    if (node->type != YAML_MAPPING_NODE)
        return not_a_mapping(document, what, node);
    yaml_node_pair_t *first = node->data.mapping.pairs.start;
    for (yaml_node_pair_t *pair = first; pair < node->data.mapping.pairs.top; pair++) {
        yaml_node_t *value = visit(document, pair->value);
        const char *key = scalar(visit(document, pair->key));
        if (!key)
            return fault_set(document->fault, EINVAL, "a key must be a plain word");
        for (yaml_node_pair_t *earlier = first; earlier < pair; earlier++) {
            if (document->is_repeat(document->context, key,
                                    scalar(yaml_document_get_node(&document->yaml, earlier->key))))
                return fault_set(document->fault, EINVAL, "%.80s is given twice; keep one", key);
        }
        if (read_entry(document->context, key, value) < 0)
            return -1;
    }
    return 0;
}

int document_words(struct document *document, const char *key, yaml_node_t *node, const char *joint,
                   char out[VALUE_MAX])
{
    bool list = node->type == YAML_SEQUENCE_NODE && joint;
    ptrdiff_t count = list ? node->data.sequence.items.top - node->data.sequence.items.start : 1;
    *out = '\0';
    for (ptrdiff_t i = 0; i < count && !is_empty(node); i++) {
        const char *word =
            scalar(list ? visit(document, node->data.sequence.items.start[i]) : node);
        if (!word)
            return fault_set(document->fault, EINVAL, "%s takes %s", key,
                             joint ? "a list of words" : "one value");
        if (text_append(out, VALUE_MAX, "%s%s", i ? joint : "", word) < 0)
            return fault_set(document->fault, EINVAL, "%s is too long; keep it below %d bytes", key,
                             VALUE_MAX);
    }
    return 0;
}

static int not_yaml(struct document *document, const yaml_parser_t *parser)
{
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (parser->error != YAML_READER_ERROR) {
        document->line = parser->problem_mark.line;
        return fault_set(document->fault, EINVAL,
                         "this is not YAML (%s); check quotes and indents, use no tabs, and quote "
                         "a value that begins with %s",
                         problem, document->needs_quotes);
    }
    /* For a bad byte, libyaml gives only the offset. */
    document->line = 0;
    for (size_t i = 0; i < parser->problem_offset; i++)
        document->line += parser->input.string.start[i] == '\n';
    return fault_set(document->fault, EINVAL, "this is not text (%s); save the file as UTF-8",
                     problem);
}

/* Returns 1 if there was a document, 0 at the end of the file, or -1. */
static int read_document(struct document *document, yaml_parser_t *parser, bool first)
{
    if (!yaml_parser_load(parser, &document->yaml))
        return not_yaml(document, parser);
    int result = 0;
    if (yaml_document_get_root_node(&document->yaml)) {
        yaml_node_t *root = visit(document, 1);
        if (!first && !is_empty(root))
            result = fault_set(document->fault, EINVAL, "a second document begins; remove the ---");
        else
            result = document_mapping(document, "the file", root, document->read_top) < 0 ? -1 : 1;
    }
    yaml_document_delete(&document->yaml);
    return result;
}

/* Text that was copied from a web page has them, and YAML takes them for letters. */
static bool has_no_break_space(const char *data, size_t line)
{
    for (; line > 0 && (data = strchr(data, '\n')); line--)
        data++;
    return data && memmem(data, strcspn(data, "#\n"), NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
}

static int parse(struct document *document, const char *path, const char *data, size_t size)
{
    struct fault *fault = document->fault;
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return fault_errno(fault, "cannot read %s", path);
    yaml_parser_set_input_string(&parser, (const unsigned char *)data, size);
    int result = read_document(document, &parser, true);
    while (result > 0)
        result = read_document(document, &parser, false);
    yaml_parser_delete(&parser);
    if (result < 0 && has_no_break_space(data, document->line))
        fault_set(fault, EINVAL, "it has a no-break space; type the line's spaces again");
    if (result < 0)
        return fault_set(fault, EINVAL, "%s, line %zu: %s", path, document->line + 1, fault->text);
    return 0;
}

int document_read(struct document *document, const char *path, int most)
{
    struct fault *fault = document->fault;
    char *data = malloc((size_t)most + 2);
    int size = data ? files_read_start(path, data, (size_t)most + 2) : -1;
    int result = 0;
    if (size > most)
        result = fault_set(fault, EFBIG, "%s is above the limit of %d bytes", path, most);
    else if (size >= 0)
        result = parse(document, path, data, (size_t)size);
    else if (errno != ENOENT)
        result = fault_errno(fault, "cannot read %s", path);
    free(data);
    return result;
}
