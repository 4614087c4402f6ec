dnl Finds the CUDA toolkit, which is optional. Only its cuda.h is needed; nothing links with it.

AC_ARG_WITH([cuda],
  [AS_HELP_STRING([--with-cuda@<:@=PREFIX@:>@],
    [support GPUs, with the cuda.h under PREFIX @<:@default: if one is found@:>@])])
AC_ARG_VAR([CUDA_HOME], [where the CUDA toolkit is installed])

cuda_prefix=
AC_MSG_CHECKING([for cuda.h 11.4 or later])
cuda_nvcc=`command -v nvcc` && cuda_nvcc=`realpath "$cuda_nvcc"`
AS_CASE([$with_cuda],
  [no], [set --],
  [""|yes], [set -- "$CUDA_HOME" "${cuda_nvcc%/bin/nvcc}" /usr/local/cuda /usr],
  [set -- "$with_cuda"])
for cuda_place
do
  for cuda_include in "$cuda_place/include" "$cuda_place"/targets/*/include; do
    AS_IF([test -z "$cuda_place" || test ! -f "$cuda_include/cuda.h"], [continue])
    cuda_version=`sed -n 's/^#define CUDA_VERSION  *//p' "$cuda_include/cuda.h"`
    AS_IF([test "${cuda_version:-0}" -ge 11040], [cuda_prefix=$cuda_place; break 2])
  done
done
AC_MSG_RESULT([${cuda_prefix:-no}])

AS_IF([test -n "$cuda_prefix"],
  [AS_IF([test "$cuda_include" != /usr/include], [CUDA_CPPFLAGS="-isystem $cuda_include"])],
  [test -z "$with_cuda"],
  [AC_MSG_WARN([without cuda.h, GPUs are neither checked before a save nor probed; see docs/admin.md])],
  [test "$with_cuda" != no],
  [AC_MSG_ERROR([found no include/cuda.h of CUDA 11.4 or later; give --with-cuda the toolkit's prefix, such as /usr/local/cuda])])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([CUDA_PREFIX], [$cuda_prefix])
AM_CONDITIONAL([HAVE_CUDA], [test -n "$cuda_prefix"])
