/* Turns the shipped table into C, during the build, so that no program of ours needs the file. */
#include <stdio.h>
#include <stdlib.h>

#include "recipe/file.h"
#include "util/say.h"

const char recipes_shipped[] = "";

int main(int argc, char **argv)
{
    static struct recipes recipes;
    struct fault fault = { "name a file of recipes" };
    if (argc != 2 || recipes_add_file(&recipes, argv[1], &fault) < 0 || recipes.count == 0) {
        say("%s", fault.text);
        return EXIT_FAILURE;
    }
    printf("#include \"recipe/table.h\"\nconst char recipes_shipped[] = \"");
    for (const char *at = recipes.added; *at; at++)
        printf("\\%03o%s", (unsigned char)*at, *at == '\n' ? "\"\n\"" : "");
    return puts("\";") < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
