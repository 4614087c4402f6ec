include contrib/examples/local.mk
include contrib/python/local.mk
