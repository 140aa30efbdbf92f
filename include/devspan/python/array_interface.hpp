// `__cuda_array_interface__`, read and written.
#pragma once

#include "devspan/python/scalars.hpp"

#include <string>

#include "devspan/dlpack/export.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// NumPy's type string, such as "<f4"; empty for a type that has none.
inline std::string typestr_of(dtype type) {
  const char letter = names_of_kind(type.kind).numpy_letter;
  if (letter == 0 || type.lanes != 1) return {};
  return std::string{type.bits == 8 ? '|' : '<', letter} + std::to_string(type.size_bytes());
}

inline dtype dtype_from_typestr(const std::string& text) {
  for (const dtype_names& row : element_types()) {
    if (text.size() < 3 || text[1] != row.numpy_letter) continue;
    for (int bytes = 1; bytes <= 16; bytes *= 2) {
      if (text.substr(2) != std::to_string(bytes)) continue;
      if (text[0] == '>' && bytes > 1) {
        fail(errc::dtype_mismatch, "expected little-endian data, got the big-endian type ",
             text.c_str(), "; convert the array");
      }
      if (text.find_first_of("<>|=") == 0)
        return {row.type.kind, static_cast<std::uint8_t>(8 * bytes)};
    }
  }
  fail(errc::dtype_mismatch, "expected a boolean, integer, floating or complex type, got ",
       text.c_str(), "; convert the array, or pass it through DLPack");
}

/// Describes memory whose shape and byte strides are Python tuples. `strides` may be null.
inline any_view describe_tuples(raw_view source, PyObject* shape, PyObject* strides) {
  index_t extents[max_rank];
  index_t steps[max_rank];
  source.rank = to_dims(shape, "the shape", extents);
  source.shape = extents;
  if (strides != nullptr) {
    if (const int count = to_dims(strides, "the strides", steps); count != source.rank) {
      fail(errc::invalid_argument, "expected ", source.rank, " strides, one for each axis, got ",
           count);
    }
    source.strides = steps;
    source.strides_in_bytes = true;
  }
  return describe(source);
}

/// `strides`, if given, replaces the dictionary's.
inline any_view read_interface(PyObject* entries, object strides = {}) {
  if (!PyDict_Check(entries)) {
    fail(errc::invalid_argument, "expected a dict for __cuda_array_interface__, got ",
         type_name_of(entries));
  }
  const auto entry = [&](const char* key) {
    PyObject* value = PyDict_GetItemString(entries, key);
    return borrow(value == Py_None ? nullptr : value);
  };
  const auto required = [&](const char* key) {
    if (object value = entry(key)) return value;
    fail(errc::invalid_argument, "expected '", key, "' in __cuda_array_interface__, got none");
  };
  if (const object version = entry("version");
      version && to_integer(version.get(), "the version") > 3) {
    fail(errc::unsupported, "expected __cuda_array_interface__ version 3 or earlier, got version ",
         text_of(version.get()).c_str());
  }
  if (entry("mask")) {
    fail(errc::unsupported, "expected an array with no mask, got a masked one; fill the masked ",
         "elements, or pass the data and the mask apart");
  }
  const object data = to_pair(required("data").get(), "'data'");
  const object stream = entry("stream");
  raw_view source;
  source.address = item(data, 0) == Py_None ? 0 : to_address(item(data, 0));
  source.read_only = is_true(borrow(item(data, 1)));
  source.type = dtype_from_typestr(text_of(required("typestr").get()));
  source.where = on_device(memory_kind::device, unknown_device,
                           stream ? stream_from_handle(stream.get()) : stream_ref::legacy());
  if (!strides) strides = entry("strides");
  return describe_tuples(source, required("shape").get(), strides.get());
}

/// Raises `AttributeError` for what the interface cannot describe, so that consumers try DLPack.
inline object write_interface(const any_array& array) {
  const any_view& view = array.view();
  const std::string typestr = typestr_of(view.dtype());
  if (typestr.empty() || !access::where(view).for_device) {
    const std::string message = concat("devspan: __cuda_array_interface__ cannot describe ",
                                       type_name{view.dtype()}, " ", summary{view}, "; use DLPack");
    PyErr_SetString(PyExc_AttributeError, message.c_str());
    throw raised();
  }
  index_t steps[max_rank];
  tidy_strides(view, steps);
  const object strides = view.is_contiguous()
                             ? borrow(Py_None)
                             : from_dims({steps, view.rank()}, view.dtype().size_bytes());
  const object stream = view.stream().is_unordered()
                            ? borrow(Py_None)
                            : own(PyLong_FromUnsignedLongLong(view.stream().handle()));
  if (const shared_resource& owner = owner_of(array)) owner->mark_exported();
  return build("{s:i,s:O,s:O,s:s,s:(KO),s:O}", "version", 3, "shape", from_dims(view.shape()).get(),
               "strides", strides.get(), "typestr", typestr.c_str(), "data",
               view.empty() ? 0 : view.device_ptr(), view.read_only() ? Py_True : Py_False,
               "stream", stream.get());
}

}  // namespace detail::py
DEVSPAN_DETAIL_END
