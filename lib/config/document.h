/* Walks a YAML file that a person wrote, and says what is wrong with it, and where. */
#ifndef CONFIG_DOCUMENT_H
#define CONFIG_DOCUMENT_H

#include <yaml.h>

#include "config/values.h"

typedef int entry_reader(void *context, const char *key, yaml_node_t *value);

struct document {
    void *context;
    entry_reader *read_top;
    bool (*is_repeat)(const void *context, const char *key, const char *earlier);
    const char *needs_quotes; /* what this file's values may begin with, and YAML's may not */
    struct fault *fault;

    yaml_document_t yaml;
    size_t line; /* of the node being read, from 0 */
};

/* A missing file is an empty one. A fault's text is given the path and the line. */
int document_read(struct document *document, const char *path, int most);

int document_mapping(struct document *document, const char *what, yaml_node_t *node,
                     entry_reader *read_entry);

/* Takes one word or, with a `joint` to put between them, a list of words. */
int document_words(struct document *document, const char *key, yaml_node_t *node, const char *joint,
                   char out[VALUE_MAX]);

#endif
