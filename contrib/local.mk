EXTRA_DIST += contrib/sandbox

include contrib/examples/local.mk
include contrib/python/local.mk
