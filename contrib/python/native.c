/* autoresume._native: the client library as a Python type. Runs in the user's program.
 *
 * One thread at a time may use a handle. The GIL alone sees to that for a quick poll; all other
 * calls take the handle's turn, since some block and so release the GIL. The end of a background
 * save takes no turn: the library lets it run beside the others. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "autoresume.h"
#include "cuda/contexts.h"
#include "nearest.h"
#include "quick.h"
#include "util/fresh.h"

struct handle {
    PyObject base;
    autoresume_t *run;     /* NULL once detached */
    autoresume_t *unended; /* `run`, until a thread takes it to end the background save */
    int takers;            /* threads that hold `turn` or wait for it; guarded by the GIL */
    int64_t polled;        /* the last step given to should_checkpoint */
    PyThread_type_lock turn;
    pid_t turn_pid;
};

static PyObject *error_type;
static PyObject *checkpoint_error_type;

/* Python 3.12's Py_RETURN_NONE takes no reference, which corrupts the older ones that we run on. */
static PyObject *none(void)
{
    Py_IncRef(Py_None);
    return Py_None;
}

/* Paths in the text need not be UTF-8, and printing the exception must not fail. */
static PyObject *raise_last(PyObject *type)
{
    const char *text = autoresume_error();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");

    if (message) {
        PyErr_SetObject(type, message);
        Py_DecRef(message);
    }
    return NULL;
}

/* After a fork the lock's holder may not exist, so the child leaves that lock for a new one. */
static int own_turn(struct handle *self)
{
    if (self->turn_pid == getpid())
        return 0;
    PyThread_type_lock turn = PyThread_allocate_lock();
    if (!turn) {
        PyErr_NoMemory();
        return -1;
    }
    self->turn = turn;
    self->turn_pid = getpid();
    self->takers = 0;
    return 0;
}

static int take_turn(struct handle *self)
{
    if (own_turn(self) < 0)
        return -1;
    PyThreadState *thread = self->takers++ > 0 ? PyEval_SaveThread() : NULL;
    PyThread_acquire_lock(self->turn, WAIT_LOCK);
    if (thread)
        PyEval_RestoreThread(thread);
    return 0;
}

/* The next taker needs the GIL too, so the handle stays ours until we next run Python code. */
static void end_turn(struct handle *self)
{
    self->takers--;
    PyThread_release_lock(self->turn);
}

/* Takes the turn for a call that needs an attached handle. */
static int enter(struct handle *self)
{
    if (take_turn(self) < 0)
        return -1;
    if (self->run)
        return 0;
    end_turn(self);
    PyErr_SetString(error_type, "this run is detached; call autoresume.attach() again");
    return -1;
}

/* The same for a call that keeps the GIL throughout, and so has no turn to end. */
static int enter_briefly(struct handle *self)
{
    if (enter(self) < 0)
        return -1;
    end_turn(self);
    return 0;
}

static void leave(struct handle *self, PyThreadState *thread)
{
    PyEval_RestoreThread(thread);
    end_turn(self);
}

static int to_step(PyObject *object, int64_t *step)
{
    PyObject *number = PyNumber_Index(object);
    int overflow;

    if (!number)
        return -1;
    *step = PyLong_AsLongLongAndOverflow(number, &overflow);
    if (*step < 0)
        PyErr_Format(PyExc_ValueError, "step %R is out of range; count from 0 to 2**63 - 1",
                     number);
    Py_DecRef(number);
    return *step < 0 ? -1 : 0;
}

static PyObject *handle_should_checkpoint(PyObject *object, PyObject *argument)
{
    struct handle *self = (struct handle *)object;
    int64_t step;

    if (to_step(argument, &step) < 0)
        return NULL;
    self->polled = step;
    if (self->run && self->takers == 0 && autoresume_poll_quick(self->run, step) == 0)
        return PyBool_FromLong(0);

    if (enter(self) < 0)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    int verdict = autoresume_poll(self->run, step);
    leave(self, thread);
    return verdict < 0 ? raise_last(error_type) : PyBool_FromLong(verdict == AUTORESUME_SAVE);
}

static PyObject *handle_begin(PyObject *object, PyObject *args)
{
    struct handle *self = (struct handle *)object;
    PyObject *argument;
    int64_t step;
    int keep;
    int background;

    if (!PyArg_ParseTuple(args, "Opp", &argument, &keep, &background) ||
        to_step(argument, &step) < 0 || enter(self) < 0)
        return NULL;
    unsigned flags = (keep ? AUTORESUME_KEEP : 0) | (background ? AUTORESUME_BACKGROUND : 0);
    PyThreadState *thread = PyEval_SaveThread();
    const char *folder = autoresume_begin(self->run, step, flags);
    leave(self, thread);
    if (!folder)
        return raise_last(checkpoint_error_type);
    self->unended = background ? self->run : NULL;
    bool stands_still = autoresume_handoff_waits(self->run);
    return Py_BuildValue("NN", PyBytes_FromString(folder), PyBool_FromLong(stands_still));
}

static PyObject *handle_commit(PyObject *object, PyObject *Py_UNUSED(args))
{
    struct handle *self = (struct handle *)object;

    if (enter(self) < 0)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    int verdict = autoresume_commit(self->run);
    leave(self, thread);
    if (verdict < 0)
        return raise_last(checkpoint_error_type);
    return PyBool_FromLong(verdict == AUTORESUME_STOP);
}

static autoresume_t *take_unended(struct handle *self)
{
    autoresume_t *run = self->unended;
    self->unended = NULL;
    return run;
}

/* Commits, or aborts if given a reason. A detach waits for this, so `run` stays valid. */
static PyObject *handle_end_background(PyObject *object, PyObject *argument)
{
    const char *why = argument == Py_None ? NULL : PyBytes_AsString(argument);
    int verdict = AUTORESUME_CONTINUE;

    if (PyErr_Occurred())
        return NULL;
    autoresume_t *run = take_unended((struct handle *)object);
    if (!run) {
        PyErr_SetString(checkpoint_error_type, "the run was detached inside the checkpoint");
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    if (why)
        autoresume_abort(run, why);
    else
        verdict = autoresume_commit(run);
    PyEval_RestoreThread(thread);
    if (verdict < 0)
        return raise_last(checkpoint_error_type);
    return PyBool_FromLong(verdict == AUTORESUME_STOP);
}

/* The library would wait for ever for a background save that no thread is to end. */
static void detach(autoresume_t *run, autoresume_t *unended)
{
    if (unended)
        autoresume_abort(unended, "it detached without committing");
    autoresume_detach(run);
}

/* Clean-up calls do nothing once detached: they must not hide the exception on its way out. */
static PyObject *handle_abort(PyObject *object, PyObject *argument)
{
    struct handle *self = (struct handle *)object;
    const char *why = PyBytes_AsString(argument);

    if (!why || take_turn(self) < 0)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    if (self->run)
        autoresume_abort(self->run, why);
    leave(self, thread);
    return none();
}

static PyObject *handle_detach(PyObject *object, PyObject *Py_UNUSED(args))
{
    struct handle *self = (struct handle *)object;

    if (take_turn(self) < 0)
        return NULL;
    autoresume_t *run = self->run;
    self->run = NULL;
    autoresume_t *unended = take_unended(self);
    PyThreadState *thread = PyEval_SaveThread();
    detach(run, unended);
    leave(self, thread);
    return none();
}

static PyObject *handle_busy_end(PyObject *object, PyObject *Py_UNUSED(args))
{
    struct handle *self = (struct handle *)object;

    if (take_turn(self) < 0)
        return NULL;
    if (self->run)
        autoresume_busy_end(self->run);
    end_turn(self);
    return none();
}

static PyObject *handle_busy_begin(PyObject *object, PyObject *Py_UNUSED(args))
{
    struct handle *self = (struct handle *)object;

    if (enter_briefly(self) < 0)
        return NULL;
    autoresume_busy_begin(self->run);
    return none();
}

static PyObject *handle_set_total(PyObject *object, PyObject *argument)
{
    struct handle *self = (struct handle *)object;
    int64_t total;

    if (to_step(argument, &total) < 0 || enter_briefly(self) < 0)
        return NULL;
    autoresume_set_total(self->run, total);
    return none();
}

static PyObject *handle_latest(PyObject *object, PyObject *Py_UNUSED(args))
{
    struct handle *self = (struct handle *)object;
    int64_t step;

    if (enter_briefly(self) < 0)
        return NULL;
    const char *path = autoresume_latest(self->run, &step);
    if (!path)
        return none();
    /* Copied first: making a tuple can run finalizers, and they could detach. */
    return Py_BuildValue("NL", PyBytes_FromString(path), (long long)step);
}

static PyObject *handle_identity(PyObject *object, PyObject *Py_UNUSED(args))
{
    struct handle *self = (struct handle *)object;

    if (enter_briefly(self) < 0)
        return NULL;
    return Py_BuildValue("iiN", autoresume_rank(self->run), autoresume_world_size(self->run),
                         PyBytes_FromString(autoresume_dir(self->run)));
}

static PyObject *handle_reason(PyObject *object, void *Py_UNUSED(closure))
{
    struct handle *self = (struct handle *)object;

    return enter_briefly(self) < 0 ? NULL : Py_BuildValue("z", autoresume_reason(self->run));
}

static PyObject *handle_time_left(PyObject *object, void *Py_UNUSED(closure))
{
    struct handle *self = (struct handle *)object;

    if (enter_briefly(self) < 0)
        return NULL;
    double seconds = autoresume_time_left(self->run);
    return seconds < 0 ? none() : PyFloat_FromDouble(seconds);
}

static PyObject *handle_supervised(PyObject *object, void *Py_UNUSED(closure))
{
    struct handle *self = (struct handle *)object;

    if (take_turn(self) < 0)
        return NULL;
    end_turn(self);
    return PyBool_FromLong(self->run && autoresume_supervised(self->run));
}

static PyObject *handle_attached(PyObject *object, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(((struct handle *)object)->run != NULL);
}

static PyObject *handle_polled(PyObject *object, void *Py_UNUSED(closure))
{
    return PyLong_FromLongLong(((struct handle *)object)->polled);
}

static PyObject *handle_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    struct autoresume_options options = { 0 };
    PyObject *dir;

    if (!PyArg_ParseTuple(args, "iiO", &options.rank, &options.world_size, &dir))
        return NULL;
    if (dir != Py_None && PyBytes_AsStringAndSize(dir, (char **)&options.dir, NULL) < 0)
        return NULL;
    struct handle *self = (struct handle *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    if (take_turn(self) == 0) {
        PyThreadState *thread = PyEval_SaveThread();
        autoresume_t *run = autoresume_attach(&options);
        leave(self, thread);
        self->run = run;
        if (run)
            return &self->base;
        raise_last(error_type);
    }
    Py_DecRef(&self->base);
    return NULL;
}

static void handle_dealloc(PyObject *object)
{
    struct handle *self = (struct handle *)object;
    PyTypeObject *type = Py_TYPE(object);
    freefunc free_object = (freefunc)PyType_GetSlot(type, Py_tp_free);

    detach(self->run, self->unended);
    if (self->turn_pid == getpid())
        PyThread_free_lock(self->turn);
    free_object(object);
    Py_DecRef((PyObject *)type);
}

static void exit_failing(void)
{
    exit(EXIT_FAILURE);
}

/* An atexit function cannot set the status, and os._exit there would skip the others. */
static PyObject *handle_fail_at_exit(PyObject *Py_UNUSED(object), PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(Py_AtExit(exit_failing) == 0);
}

static PyMethodDef handle_methods[] = {
    { "should_checkpoint", handle_should_checkpoint, METH_O,
      "should_checkpoint($self, step, /)\n--\n\n"
      "Whether to save now. Call it between updates, with the same steps on every rank." },
    { "_detach", handle_detach, METH_NOARGS, NULL },
    { "_begin", handle_begin, METH_VARARGS, NULL },
    { "_commit", handle_commit, METH_NOARGS, NULL },
    { "_end_background", handle_end_background, METH_O, NULL },
    { "_fail_at_exit", handle_fail_at_exit, METH_NOARGS, NULL },
    { "_abort", handle_abort, METH_O, NULL },
    { "_busy_begin", handle_busy_begin, METH_NOARGS, NULL },
    { "_busy_end", handle_busy_end, METH_NOARGS, NULL },
    { "_set_total", handle_set_total, METH_O, NULL },
    { "_latest", handle_latest, METH_NOARGS, NULL },
    { "_identity", handle_identity, METH_NOARGS, NULL },
    { 0 },
};

static PyGetSetDef handle_properties[] = {
    { "reason", handle_reason, NULL, "Why a checkpoint is wanted now, or None.", NULL },
    { "time_left", handle_time_left, NULL, "Seconds until the job's time limit, or None.", NULL },
    { "supervised", handle_supervised, NULL, "Whether a job may ask this rank to save.", NULL },
    { "_attached", handle_attached, NULL, NULL, NULL },
    { "_polled", handle_polled, NULL, NULL, NULL },
    { 0 },
};

static PyType_Slot handle_slots[] = {
    { Py_tp_new, (void *)handle_new },
    { Py_tp_dealloc, (void *)handle_dealloc },
    { Py_tp_methods, handle_methods },
    { Py_tp_getset, handle_properties },
    { 0 },
};

static PyType_Spec handle_spec = {
    .name = "autoresume._native.Handle",
    .basicsize = sizeof(struct handle),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = handle_slots,
};

static PyObject *give_up(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    nearest_give_up();
    return none();
}

static PyObject *refresh(PyObject *module, PyObject *argument)
{
    const char *path = PyBytes_AsString(argument);

    (void)module;
    if (!path)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    fresh_name(AT_FDCWD, path);
    PyEval_RestoreThread(thread);
    return none();
}

static PyMethodDef functions[] = {
    { "give_up", give_up, METH_NOARGS, NULL },
    { "refresh", refresh, METH_O, NULL },
    { 0 },
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "autoresume._native",
    .m_size = -1,
    .m_methods = functions,
};

/* Keeps a reference of its own, since the errors must outlive the module's attributes. */
static int add_type(PyObject *module, const char *name, PyObject *type)
{
    Py_IncRef(type);
    return type ? PyModule_AddObject(module, name, type) : -1;
}

static int fill_module(PyObject *module)
{
    error_type = PyErr_NewExceptionWithDoc("autoresume.Error", "A call to autoresume failed.",
                                           PyExc_RuntimeError, NULL);
    if (add_type(module, "Error", error_type) < 0)
        return -1;
    checkpoint_error_type = PyErr_NewExceptionWithDoc(
        "autoresume.CheckpointError", "A checkpoint was abandoned. Earlier ones are intact.",
        error_type, NULL);
    if (add_type(module, "CheckpointError", checkpoint_error_type) < 0 ||
        add_type(module, "Handle", PyType_FromSpec(&handle_spec)) < 0 ||
        PyModule_AddIntConstant(module, "CUDA_VERSION", cuda_header_version()) < 0)
        return -1;
    return PyModule_AddStringConstant(module, "VERSION", PACKAGE_VERSION);
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module = PyModule_Create(&definition);

    if (module && fill_module(module) < 0) {
        Py_DecRef(module);
        return NULL;
    }
    return module;
}
