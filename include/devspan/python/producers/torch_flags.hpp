// The flags of a PyTorch tensor that its export leaves out, and that every call must know.
#pragma once

#include "devspan/python/object.hpp"

#include <algorithm>

#include "devspan/driver/system.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

struct torch_flags {
  bool is_neg;
  bool requires_grad;
  bool may_have_tangent;
};

/// Asking in Python costs more than the rest of an import, since `is_neg()` releases the GIL and
/// takes it again. So a plain tensor's flags are read by the C++ functions that PyTorch's Linux
/// builds export. A subclass is asked in Python, since it may override anything.
class torch_flag_reader {
 public:
  static torch_flags read(PyObject* tensor) {
    static torch_flag_reader reader;  // the GIL guards it
    if (!reader.can_read(tensor)) return ask_python(tensor);
    const implementation& inside = words_of(tensor)[reader.word_];
    return {reader.is_neg_(inside), reader.requires_grad_(inside),
            reader.autograd_data_(inside) != nullptr};
  }

 private:
  /// A pointer to a `c10::TensorImpl`, which is also all that an `at::Tensor` holds.
  using implementation = const void*;

  DEVSPAN_DETAIL_OUTLINED static torch_flags ask_python(PyObject* tensor) {
    return {is_true(call_method(tensor, "is_neg")), is_true(attribute(tensor, "requires_grad")),
            true};
  }

  static const implementation* words_of(PyObject* tensor) noexcept {
    return reinterpret_cast<const implementation*>(tensor);
  }

  template <class Function>
  static bool find(Function*& function, const char* name) noexcept {
    function = reinterpret_cast<Function*>(find_loaded_symbol("libtorch_cpu.so", name));
    return function != nullptr;
  }

  bool can_read(PyObject* tensor) {
    if (!has_looked_) find_functions();
    if (type_of(tensor) != tensor_type_ && type_of(tensor) != parameter_type_) return false;
    return word_ != 0 || find_word(tensor);
  }

  DEVSPAN_DETAIL_COMPACT void find_functions() {
    has_looked_ = true;
    const bool has_all = find(is_neg_, "_ZN2at6native6is_negERKNS_6TensorE") &&
                         find(requires_grad_, "_ZNK3c1010TensorImpl13requires_gradEv") &&
                         find(autograd_data_, "_ZNK3c1010TensorImpl13autograd_metaEv");
    if (!has_all) return;
    tensor_type_ = attribute(module_named("torch").get(), "Tensor").release();
    parameter_type_ = attribute(module_named("torch.nn").get(), "Parameter").release();
  }

  /// Where the Python object keeps the pointer differs among releases. `_cdata` gives its value.
  DEVSPAN_DETAIL_COMPACT bool find_word(PyObject* tensor) {
    const implementation wanted = PyLong_AsVoidPtr(attribute(tensor, "_cdata").get());
    const std::size_t bytes = PyLong_AsSize_t(attribute(type_of(tensor), "__basicsize__").get());
    if (PyErr_Occurred() != nullptr) throw raised();
    const std::size_t words = bytes / sizeof(implementation);
    const implementation* const first = words_of(tensor);
    const implementation* const last = first + words;
    const implementation* const found = std::find(first, last, wanted);
    word_ = found != last ? found - first : 0;
    return word_ != 0;
  }

  bool has_looked_ = false;
  PyObject* tensor_type_ = nullptr;  ///< both stay null unless the functions were found
  PyObject* parameter_type_ = nullptr;
  std::ptrdiff_t word_ = 0;                                 ///< 0 until it is known
  bool (*is_neg_)(const implementation&) = nullptr;         ///< `at::native::is_neg`
  bool (*requires_grad_)(implementation) = nullptr;         ///< `TensorImpl::requires_grad`
  const void* (*autograd_data_)(implementation) = nullptr;  ///< `TensorImpl::autograd_meta`
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
