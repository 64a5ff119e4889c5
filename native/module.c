/* Python's way into scan.c, on the stable ABI. _scan.pyi describes it. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "scan.h"

static int parse_fields(PyObject *specs, Field *fields, Request *request) {
    if (PyTuple_Size(specs) > MAX_FIELDS) return PyErr_BadArgument();
    for (request->field_count = 0; request->field_count < PyTuple_Size(specs);) {
        PyObject *spec = PyTuple_GetItem(specs, request->field_count);
        Field *field = &fields[request->field_count++];
        Py_ssize_t length;
        int use;
        if (!PyArg_ParseTuple(spec, "s#pii", &field->name, &length, &field->in_arguments, &use,
                              &field->column))
            return 0;
        int has_column = field->column > 0 && field->column < request->column_count;
        if (use < TEMPLATE || use > DURATION || (use >= INTEGER && !has_column))
            return PyErr_BadArgument();
        field->length = (size_t)length;
        field->use = (Use)use;
    }
    return 1;
}

static PyObject *columns_of(const Scan *scan, int count) {
    PyObject *list = PyList_New(count);
    for (int i = 0; list && i < count; i++) {
        size_t size = scan->used >> i & 1 ? scan->row_count * sizeof(int64_t) : 0;
        const int64_t *cells = scan->cells + (size_t)i * scan->max_rows;
        PyObject *column = PyBytes_FromStringAndSize((const char *)cells, (Py_ssize_t)size);
        if (!column || PyList_SetItem(list, i, column)) Py_CLEAR(list);
    }
    return list;
}

static PyObject *templates_of(const Scan *scan) {
    const uint32_t *starts = scan->template_starts;
    PyObject *list = PyList_New((Py_ssize_t)scan->template_count);
    for (size_t i = 0; list && i < scan->template_count; i++) {
        PyObject *text =
            PyBytes_FromStringAndSize(scan->templates + starts[i], starts[i + 1] - starts[i]);
        if (!text || PyList_SetItem(list, (Py_ssize_t)i, text)) Py_CLEAR(list);
    }
    return list;
}

static PyObject *scan(PyObject *Py_UNUSED(module), PyObject *args) {
    Field fields[MAX_FIELDS];
    Request request = {.fields = fields};
    PyObject *bytes, *specs;
    Py_ssize_t start, limit, max_event_bytes;
    /* Only `bytes` will do: it cannot change while the lock is released, and it ends in a 0. */
    if (!PyArg_ParseTuple(args, "SnnO!iin", &bytes, &start, &limit, &PyTuple_Type, &specs,
                          &request.column_count, &request.max_depth, &max_event_bytes) ||
        !parse_fields(specs, fields, &request))
        return NULL;
    Py_ssize_t size = PyBytes_Size(bytes);
    if (start < 0 || start > size || limit < start || request.column_count < 1 ||
        request.column_count > MAX_COLUMNS) {
        PyErr_BadArgument();
        return NULL;
    }
    if (size - start > MAX_TEXT_BYTES) return Py_BuildValue("n[][]", start);
    request.text = PyBytes_AsString(bytes) + start;
    request.size = (size_t)(size - start);
    request.limit = (size_t)(limit - start);
    request.max_event_bytes = (size_t)max_event_bytes;

    Scan found;
    PyThreadState *thread = PyEval_SaveThread();
    int has_memory = scan_events(&request, &found);
    PyEval_RestoreThread(thread);

    PyObject *columns = has_memory ? columns_of(&found, request.column_count) : PyErr_NoMemory();
    PyObject *result =
        columns ? Py_BuildValue("nNN", start + (Py_ssize_t)found.end, columns, templates_of(&found))
                : NULL;
    free_scan(&found);
    return result;
}

static PyMethodDef methods[] = {{"scan", scan, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_scan", .m_methods = methods};

PyMODINIT_FUNC PyInit__scan(void) { return PyModuleDef_Init(&definition); }
