#include "notes.h"

#include <memory>
#include <string_view>

// Python's stable functions. They are weak, as a program in C++ may use PyTorch too.
#define PYTHON extern "C" [[gnu::weak, gnu::visibility("default")]]
PYTHON int Py_IsInitialized();
PYTHON void Py_IncRef(void *);
PYTHON void Py_DecRef(void *);
PYTHON void *PyGILState_GetThisThreadState();
PYTHON int PyGILState_Ensure();
PYTHON void PyGILState_Release(int);
PYTHON void PyErr_Fetch(void **, void **, void **);
PYTHON void PyErr_Restore(void *, void *, void *);
PYTHON void *PyEval_GetFrame();
PYTHON void *PyFrame_GetBack(void *);
PYTHON void *PyFrame_GetCode(void *);
PYTHON int PyFrame_GetLineNumber(void *);
PYTHON void *PyObject_GetAttrString(void *, const char *);
PYTHON const char *PyUnicode_AsUTF8(void *);
#undef PYTHON

namespace gfxtorch {
namespace {

using Reference = std::unique_ptr<void, void (*)(void *)>;

std::string text_of(void *code, const char *attribute) {
    Reference value(PyObject_GetAttrString(code, attribute), Py_DecRef);
    const char *text = value ? PyUnicode_AsUTF8(value.get()) : nullptr;
    return text ? text : "?";
}

std::string innermost_outside_pytorch() {
    Reference frame(PyEval_GetFrame(), Py_DecRef);
    Py_IncRef(frame.get());
    for (; frame; frame.reset(PyFrame_GetBack(frame.get()))) {
        Reference code(PyFrame_GetCode(frame.get()), Py_DecRef);
        std::string file = text_of(code.get(), "co_filename");
        if (file.find("-packages/torch/") == file.npos && file.find("-packages/gfxforge_emulator/") == file.npos)
            return file + ":" + std::to_string(PyFrame_GetLineNumber(frame.get())) + " in " +
                   text_of(code.get(), "co_name");
    }
    return {};
}

} // namespace

std::string python_caller() {
    if (!Py_IsInitialized || !Py_IsInitialized() || !PyGILState_GetThisThreadState())
        return {};
    int gil = PyGILState_Ensure();
    // A tensor may be freed while an exception is on its way up.
    void *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    std::string where = innermost_outside_pytorch();
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
    return where;
}

} // namespace gfxtorch
