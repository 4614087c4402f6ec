# Each library comes before those that it calls. The first list needs libc only.
common_libs = plugin/launch/liblaunch.la lib/process/libprocess.la lib/config/liboptions.la \
	lib/protocol/libprotocol.la lib/util/libutil.la
folder_libs = lib/recipe/libfile.la lib/recipe/librecipe.la lib/config/libconfig.la \
	lib/survey/libsurvey.la lib/store/libstore.la lib/store/base/libbase.la

include plugin/launch/local.mk
include plugin/gpu/local.mk
include plugin/cluster/local.mk
include plugin/nested/local.mk
include plugin/shims/local.mk
include plugin/agent/local.mk
include plugin/coordinator/local.mk
include plugin/limit/local.mk
include plugin/preflight/local.mk
include plugin/spank/local.mk
include plugin/cli/local.mk
