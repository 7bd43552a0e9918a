#pragma once

#include <string_view>

#include <nanobind/nanobind.h>
#include <unistd.h>

/// Leaving the interpreter, and going back into it, in ways that are safe while it exits.
namespace gputally::bindings {

namespace nb = nanobind;

/// Runs a call of Python's C API that may take the GIL.
///
/// Before 3.14, an exiting interpreter ends a daemon thread there by `pthread_exit`. Unwinding on
/// through C++ would abort the process, so the thread stops here until the process is gone.
template <typename Call>
void enter_interpreter(const Call& call) {
  struct Barrier {
    bool has_returned = false;
    ~Barrier() {
      if (has_returned) return;
      for (;;) pause();
    }
  } barrier;
  call();
  barrier.has_returned = true;
}

/// Lets other threads run meanwhile. `work` must not touch Python.
template <typename Work>
auto without_gil(const Work& work) {
  struct Release {
    PyThreadState* thread = PyEval_SaveThread();
    ~Release() {
      enter_interpreter([this] { PyEval_RestoreThread(thread); });
    }
  } const release;
  return work();
}

/// For what `without_gil` calls back.
template <typename Work>
void with_gil(const Work& work) {
  struct Hold {
    PyGILState_STATE before = PyGILState_UNLOCKED;
    ~Hold() { PyGILState_Release(before); }
  } hold;
  enter_interpreter([&] { hold.before = PyGILState_Ensure(); });
  work();
}

/// For a `unique_ptr` to something whose destructor may wait.
struct DeleteWithoutGil {
  template <typename T>
  void operator()(T* owned) const {
    without_gil([owned] { delete owned; });
  }
};

/// Takes the place of `function(arguments...)`, which is not safe in a daemon thread.
template <typename... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
  nb::handle result;
  enter_interpreter(
      [&] { result = PyObject_CallFunctionObjArgs(function.ptr(), arguments.ptr()..., nullptr); });
  if (!result.is_valid()) throw nb::python_error();
  return nb::steal(result);
}

/// A name from one of the package's Python modules. It is kept for ever.
inline nb::handle python_name(const char* module, const char* name) {
  return nb::object(nb::module_::import_(module).attr(name)).release();
}

/// Messages can quote drivers and files, whose bytes need not be UTF-8.
inline nb::str text_of(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

}  // namespace gputally::bindings
