noinst_LTLIBRARIES += lib/protocol/libprotocol.la
lib_protocol_libprotocol_la_SOURCES = \
	lib/protocol/claim.c lib/protocol/claim.h \
	lib/protocol/constants.h \
	lib/protocol/contact.c lib/protocol/contact.h \
	lib/protocol/link.c lib/protocol/link.h \
	lib/protocol/local.c lib/protocol/local.h \
	lib/protocol/message.c lib/protocol/message.h \
	lib/protocol/page.c lib/protocol/page.h \
	lib/protocol/stamps.c lib/protocol/stamps.h \
	lib/protocol/variables.c lib/protocol/variables.h
