# The table needs libc only, as the agent does; its files need libyaml.
noinst_LTLIBRARIES += lib/recipe/librecipe.la lib/recipe/libfile.la
lib_recipe_librecipe_la_SOURCES = \
	lib/recipe/advice.c lib/recipe/advice.h \
	lib/recipe/match.c lib/recipe/match.h \
	lib/recipe/table.c lib/recipe/table.h
nodist_lib_recipe_librecipe_la_SOURCES = shipped-recipes.c
lib_recipe_libfile_la_SOURCES = lib/recipe/file.c lib/recipe/file.h
lib_recipe_libfile_la_CFLAGS = $(AM_CFLAGS) $(YAML_CFLAGS)

noinst_PROGRAMS += lib/recipe/embed
lib_recipe_embed_SOURCES = lib/recipe/embed.c lib/recipe/table.c
lib_recipe_embed_CFLAGS = $(AM_CFLAGS)
lib_recipe_embed_LDADD = lib/recipe/libfile.la lib/config/libconfig.la $(common_libs)

CLEANFILES += shipped-recipes.c
shipped-recipes.c: $(srcdir)/lib/recipe/recipes.yaml lib/recipe/embed$(EXEEXT)
	$(AM_V_GEN)lib/recipe/embed $(srcdir)/lib/recipe/recipes.yaml >$@.tmp && mv $@.tmp $@
