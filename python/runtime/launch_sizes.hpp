// The grid, the block and the shared memory of `k[...]`.
#pragma once

#include "devspan/python/scalars.hpp"

#include <cstring>

DEVSPAN_DETAIL_BEGIN
namespace detail::runtime {

struct launch_sizes {
  dims<3> grid{1, 1, 1};
  dims<3> block{1, 1, 1};
  index_t shared_bytes = 0;

  /// From Python's integers or tuples. Throws unless every GPU could have such sizes.
  static launch_sizes read(PyObject* grid, PyObject* block, PyObject* shared_bytes) {
    constexpr index_t most = INT32_MAX;
    launch_sizes result{read_size(grid, "a grid", 0, {most, 65535, 65535})};
    result.block = read_size(block, "a block", result.is_empty() ? 0 : 1, {1024, 1024, 64});
    result.shared_bytes = py::to_integer(shared_bytes, "shared_bytes");
    if (result.shared_bytes < 0 || result.shared_bytes > most) {
      fail(errc::invalid_argument, "expected shared_bytes from 0 to ", most, ", got ",
           result.shared_bytes);
    }
    result.require_threads(1024, "");
    return result;
  }

  /// Python keeps checked sizes as a `bytes`, which is read without the GIL.
  [[nodiscard]] py::object to_bytes() const {
    return py::own(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(this), sizeof *this));
  }
  static launch_sizes from_bytes(PyObject* bytes) noexcept {
    launch_sizes result;
    std::memcpy(&result, PyBytes_AsString(bytes), sizeof result);
    return result;
  }

  [[nodiscard]] bool is_empty() const noexcept { return element_count(grid) == 0; }

  void require_threads(index_t most, const char* limited_by) const {
    if (element_count(block) <= most) return;
    fail(errc::invalid_argument, "expected a block of at most ", most, " threads", limited_by,
         ", got ", element_count(block), "; use more blocks, each smaller");
  }

  [[nodiscard]] CUlaunchConfig for_driver(CUstream stream) const noexcept {
    const auto size = [](index_t checked) { return static_cast<unsigned>(checked); };
    return {size(grid[0]),  size(grid[1]),      size(grid[2]), size(block[0]), size(block[1]),
            size(block[2]), size(shared_bytes), stream,        nullptr,        0};
  }

 private:
  static dims<3> read_size(PyObject* given, const char* what, index_t least, const dims<3>& most) {
    const bool is_list = PyTuple_Check(given) || PyList_Check(given);
    const py::object items = is_list ? py::to_tuple(given, what) : py::own(PyTuple_Pack(1, given));
    const Py_ssize_t count = PyTuple_Size(items.get());
    if (count < 1 || count > 3) {
      fail(errc::invalid_argument, "expected ", what, " of one to three integers, got ", count);
    }
    dims<3> result{1, 1, 1};
    for (int axis = 0; axis < count; ++axis) {
      PyObject* const item = py::item(items, axis);
      if (!py::is_index(item)) {
        fail(errc::dtype_mismatch, "expected ", what, " of integers, got ", py::type_name_of(item),
             PyFloat_Check(item) ? "; divide with //" : "");
      }
      result[axis] = py::to_integer(item, what);
      if (result[axis] >= least && result[axis] <= most[axis]) continue;
      constexpr const char* names[] = {"x", "y", "z"};
      fail(errc::invalid_argument, "expected ", what, " of ", least, " to ", most[axis], " along ",
           names[axis], ", got ", result[axis]);
    }
    return result;
  }
};

}  // namespace detail::runtime
DEVSPAN_DETAIL_END
