AC_PREREQ([2.69])
AC_INIT([autoresume], [0.3.0])
AC_CONFIG_SRCDIR([lib/client/autoresume.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.15 foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

AC_PROG_CC
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan, for the unit tests])])
AS_IF([test "$enable_sanitizers" = yes],
  [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])

AC_ARG_WITH([slurm],
  [AS_HELP_STRING([--with-slurm=PREFIX], [build for the Slurm installed under PREFIX])
AS_HELP_STRING([--without-slurm], [build all but the plugin, for a machine with no cluster])])
SLURM_LIBS=-lslurm
AS_CASE([$with_slurm],
  [""|yes|/usr], [],
  [no], [SLURM_LIBS=],
  [AS_IF([test ! -f "$with_slurm/include/slurm/spank.h"],
     [AC_MSG_ERROR([$with_slurm/include/slurm/spank.h is missing; give --with-slurm the prefix that Slurm was installed under])])
   SLURM_CPPFLAGS="-I$with_slurm/include"
   for slurm_libdir in "$with_slurm/lib64" "$with_slurm/lib"; do
     AS_IF([test -f "$slurm_libdir/libslurm.so"],
       [SLURM_LIBS="-L$slurm_libdir -Wl,-rpath,$slurm_libdir -lslurm"; break])
   done])
AC_SUBST([SLURM_CPPFLAGS])
AC_SUBST([SLURM_LIBS])

AM_CONDITIONAL([HAVE_SLURM], [test "$with_slurm" != no])
AM_COND_IF([HAVE_SLURM], [
  AC_MSG_CHECKING([for Slurm 22.05 or later])
  saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
  CPPFLAGS="$SLURM_CPPFLAGS $CPPFLAGS" LIBS="$SLURM_LIBS $LIBS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[
#include <slurm/slurm.h>
#include <slurm/spank.h>
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(22, 5, 0)
#error too old
#endif
]], [[slurm_init(0);]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([install Slurm's headers and library (libslurm-dev, slurm-devel), or pass --with-slurm=PREFIX; on a machine with no cluster, pass --without-slurm])])
  CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
  AC_DEFINE([HAVE_SLURM], [1], [Define if jobs can be run under Slurm.])])

AC_CHECK_FUNC([dladdr], [], [DL_LIBS=-ldl])
AC_SUBST([DL_LIBS])

PKG_CHECK_MODULES([JSON], [json-c >= 0.13], [],
  [AC_MSG_ERROR([install json-c's headers (libjson-c-dev, json-c-devel)])])
PKG_CHECK_MODULES([YAML], [yaml-0.1], [],
  [AC_MSG_ERROR([install libyaml's headers (libyaml-dev, libyaml-devel)])])
PKG_CHECK_MODULES([XXHASH], [libxxhash >= 0.8], [],
  [AC_MSG_ERROR([install xxHash's headers, 0.8 or later (libxxhash-dev, xxhash-devel)])])
PKG_CHECK_MODULES([SMARTCOLS], [smartcols >= 2.31], [],
  [AC_MSG_ERROR([install libsmartcols' headers (libsmartcols-dev, libsmartcols-devel)])])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
  [AC_MSG_WARN([without cmocka (libcmocka-dev), make check has no unit tests to run])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

m4_include([lib/cuda/cuda.m4])

AC_CONFIG_FILES([Makefile lib/client/autoresume.pc])
AC_OUTPUT
