noinst_LTLIBRARIES += lib/survey/libsurvey.la
lib_survey_libsurvey_la_CPPFLAGS = $(AM_CPPFLAGS) $(JSON_CFLAGS)
lib_survey_libsurvey_la_LIBADD = $(JSON_LIBS)
lib_survey_libsurvey_la_SOURCES = \
	lib/survey/candidate.c \
	lib/survey/containers.c \
	lib/survey/dcp.c \
	lib/survey/evidence.c \
	lib/survey/finding.c lib/survey/finding.h \
	lib/survey/formats.c lib/survey/formats.h \
	lib/survey/inspect.c lib/survey/inspect.h \
	lib/survey/jsonfile.c \
	lib/survey/kinds.c \
	lib/survey/layouts.c \
	lib/survey/listing.c lib/survey/listing.h \
	lib/survey/members.c \
	lib/survey/name.c lib/survey/name.h \
	lib/survey/notes.c \
	lib/survey/offer.c \
	lib/survey/order.c \
	lib/survey/pattern.c lib/survey/pattern.h \
	lib/survey/pickle.c lib/survey/pickle.h \
	lib/survey/saves.c \
	lib/survey/scan.h \
	lib/survey/siblings.c \
	lib/survey/simulations.c \
	lib/survey/source.c lib/survey/source.h \
	lib/survey/starts.c \
	lib/survey/steps.c \
	lib/survey/survey.c lib/survey/survey.h \
	lib/survey/table.c lib/survey/table.h \
	lib/survey/torch.c \
	lib/survey/walk.c \
	lib/survey/zip.c lib/survey/zip.h
