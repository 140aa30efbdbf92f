// PyTorch. No one of its routes refuses every tensor whose memory does not hold its values.
#pragma once

#include <algorithm>

#include "devspan/python/producer.hpp"
#include "devspan/python/producers/torch_allocator.hpp"
#include "devspan/python/producers/torch_flags.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class torch_producer : public producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "torch", "Tensor");
  }

  [[nodiscard]] imported_array read(PyObject* tensor, const import_options& wanted) const override {
    imported_array found = describe_or_explain(tensor, wanted.exchange);
    if (wanted.is_fresh) return found;
    const torch_flags flags = torch_flag_reader::read(tensor);
    found.is_tracked = (flags.requires_grad && is_grad_enabled()) ||
                       (flags.may_have_tangent && has_tangent(tensor));
    if (flags.is_neg || found.view.dtype().kind == dtype_kind::complex) require_resolved(tensor);
    require_storage(tensor, found.view);
    if (wanted.memory != side::host && !access::where(found.view).for_device) {
      offer_to_gpu_if_pinned(found.view);
    }
    return found;
  }

  void explain_tracked(PyObject* tensor) const override {
    if (torch_flag_reader::read(tensor).requires_grad && is_grad_enabled()) {
      fail(errc::unsupported,
           "expected a tensor that autograd is not tracking, got one that requires grad; call ",
           "under torch.no_grad(), or wrap the call in a torch.autograd.Function or a devspan.op");
    }
    fail(errc::unsupported,
         "expected a tensor that autograd is not tracking, got a dual tensor, whose tangent ",
         "would be lost; detach() it, or wrap the call in a torch.autograd.Function with a jvp");
  }

  [[nodiscard]] bool can_allocate(dtype type) const override {
    return names_of(type).cpp != nullptr && find_dtype(type) != nullptr;
  }

  /// `module.half()` and `tensor.data = ...` give a tensor other memory, and free what it had.
  [[nodiscard]] object storage_of(PyObject* tensor) const override {
    static name untyped_storage{"untyped_storage"};
    PyObject* storage = PyObject_VectorcallMethod(untyped_storage.get(), &tensor, 1, nullptr);
    return storage == nullptr && forgive(PyExc_AttributeError) ? nullptr : own(storage);
  }

  [[nodiscard]] reuse reuses() const noexcept override { return reuse::in_stream_order; }

  [[nodiscard]] object allocate(const example_array& like, dtype type,
                                dims_ref shape) const override {
    static torch_allocator quick;  // the GIL guards it
    if (quick.serves(like.array, like.view)) return quick.allocate(torch_dtype(type), shape);
    return call(attribute(like.array, "new_empty"), build("(N)", from_dims(shape).release()),
                build("{s:O,s:i}", "dtype", torch_dtype(type), "device", like.view.device()));
  }

  /// It shares the storage. `as_strided` would also make it a view for autograd, which forbids
  /// writing to one that a custom function returned.
  [[nodiscard]] object view_into(PyObject* tensor, const any_view& whole,
                                 const any_view& part) const override {
    const auto offset_bytes = static_cast<index_t>(part.address() - whole.address());
    const index_t element_bytes = part.dtype().size_bytes();
    index_t steps[max_rank];
    tidy_strides(part, steps);
    const bool is_forward =
        std::none_of(steps, steps + part.rank(), [](index_t step) { return step < 0; });
    if (!is_forward || part.dtype().lanes != 1 || offset_bytes % element_bytes != 0) return nullptr;

    const object result = call(attribute(tensor, "new_empty"), build("(i)", 0),
                               build("{s:O}", "dtype", torch_dtype(part.dtype())));
    const object offset = own(PyLong_FromLongLong(offset_bytes / element_bytes));
    return call_method(result.get(), "set_", storage_of(tensor).get(), offset.get(),
                       from_dims(part.shape()).get(), from_dims({steps, part.rank()}).get());
  }

  [[nodiscard]] object adopt(object ours, const any_array& /*array*/) const override {
    return call_method(module_named("torch").get(), "from_dlpack", ours.get());
  }

  [[nodiscard]] stream_ref current_stream() const override {
    const object cuda = loaded_module("torch.cuda");
    const object is_started = cuda ? optional_attribute(cuda.get(), "is_initialized") : nullptr;
    if (!is_started || !is_true(own(try_call(is_started.get())))) return stream_ref::legacy();
    return to_stream(call_method(cuda.get(), "current_stream").get());
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {"@.to(torch.#)", "@.contiguous()", "@.cuda()", "@.cpu()"};
  }

 private:
  static bool is_grad_enabled() {
    static PyObject* ask = nullptr;
    if (ask == nullptr) ask = attribute(module_named("torch").get(), "is_grad_enabled").release();
    return is_true(own(try_call(ask)));
  }

  /// Whether this is an operator's kernel. Its tangents are the operator's affair, and asking for
  /// one fails an assertion in PyTorch.
  DEVSPAN_DETAIL_COMPACT static bool is_below_autograd() {
    const object core = loaded_module("torch._C");
    if (!core) return false;
    const object key =
        attribute(attribute(core.get(), "DispatchKey").get(), "AutogradFunctionality");
    return is_true(call_method(core.get(), "_dispatch_tls_is_dispatch_key_excluded", key.get()));
  }

  /// Outside `forward_ad.dual_level()` this costs one look into a dictionary.
  static bool has_tangent(PyObject* tensor) {
    static name current_level{"_current_level"};
    static PyObject* module = nullptr;
    static PyObject* const no_level = PyLong_FromLong(-1);  // small integers are singletons
    if (module == nullptr) module = loaded_module("torch.autograd.forward_ad").release();
    if (module == nullptr) return false;
    if (PyDict_GetItemWithError(PyModule_GetDict(module), current_level.get()) == no_level)
      return false;
    if (is_below_autograd()) return false;
    return attribute(call_method(module, "unpack_dual", tensor).get(), "tangent").get() != Py_None;
  }

  DEVSPAN_DETAIL_OUTLINED static void require_resolved(PyObject* tensor) {
    static name is_conj{"is_conj"};
    if (is_true(call_method(tensor, is_conj))) {
      fail(errc::unsupported,
           "expected stored values, got a lazily conjugated tensor; call resolve_conj()");
    }
    if (torch_flag_reader::read(tensor).is_neg) {
      fail(errc::unsupported,
           "expected stored values, got a lazily negated tensor; call resolve_neg()");
    }
  }

  [[noreturn]] static void fail_no_storage(PyObject* tensor) {
    fail(errc::wrong_memory, "expected a tensor with memory, got a ", type_name_of(tensor),
         " with no storage: a fake, meta or wrapper tensor, one inside a torch.func transform, or ",
         "one whose storage was freed; pass a real tensor, or call through a torch.library op");
  }

  /// A slice of a tensor with no storage has its offset for an address.
  static void require_storage(PyObject* tensor, const any_view& view) {
    static name storage_offset{"storage_offset"};
    constexpr int offset_bits = 44;  // most real addresses have more, and need no question
    if (view.address() >> offset_bits != 0 || view.empty()) return;
    const object ask = optional_attribute(tensor, storage_offset.get());
    const index_t offset = ask ? to_integer(own(try_call(ask.get())).get(), "an offset") : 0;
    if (view.address() == magnitude(wrapping_product(offset, view.dtype().size_bytes()))) {
      fail_no_storage(tensor);
    }
  }

  /// Names the real cause of a failure, where PyTorch's own message would not.
  DEVSPAN_DETAIL_COLD static void explain(PyObject* tensor, const raised& theirs) {
    if (const object layout = optional_attribute(tensor, "layout");
        layout && text_of(layout.get()) != "torch.strided") {
      fail(errc::unsupported, "expected a strided tensor, got layout ",
           text_of(layout.get()).c_str(), "; call to_dense()");
    }
    require_resolved(tensor);
    for (const char* words : {"data pointer", "storage", "meta"}) {
      if (theirs.mentions(words)) fail_no_storage(tensor);
    }
  }

  static imported_array describe_or_explain(PyObject* tensor, const DLPackExchangeAPI* table) {
    try {
      if (table == nullptr) return read_without_table(tensor);
      if (table->dltensor_from_py_object_no_sync == nullptr) return read_exchange(tensor, *table);
      // The bare tensor has no read-only flag, which PyTorch is known not to need.
      DLTensor bare;
      check_exchange(table->dltensor_from_py_object_no_sync(tensor, &bare));
      if (bare.data == nullptr && element_count({bare.shape, bare.ndim}) != 0) {
        fail_no_storage(tensor);
      }
      return {describe_tensor(bare, py::current_stream(*table, bare.device)), nullptr, nullptr};
    } catch (const raised& theirs) {
      explain(tensor, theirs);
      throw;
    }
  }

  /// For PyTorch before 2.10, whose `__dlpack__` serves only the current device.
  static imported_array read_without_table(PyObject* tensor) {
    const placement where = ask_placement(tensor, stream_ref::legacy());
    const object detached = call_method(tensor, "detach");
    if (where.kind != memory_kind::device) return read_dlpack(detached.get(), side::either);

    const object cuda = module_named("torch.cuda");
    const object device = build("i", where.device);
    const stream_ref stream =
        to_stream(call_method(cuda.get(), "current_stream", device.get()).get());
    const auto ask = [&] { return read_dlpack(detached.get(), side::either, stream); };
    try {
      return ask();
    } catch (const raised& refusal) {
      if (!refusal.is(PyExc_BufferError)) throw;
      return within(call_method(cuda.get(), "device", device.get()), ask);
    }
  }

  /// PyTorch labels pinned memory as the CPU's, and works on it in its current stream.
  void offer_to_gpu_if_pinned(any_view& view) const {
    const driver_table* table = view.empty() ? nullptr : find_driver();
    pointer_info info;
    if (table == nullptr || ask_about(*table, view.address(), info) != CUDA_SUCCESS) return;
    if (info.kind != memory_kind::pinned) return;
    placement& where = access::where(view);
    where = on_device(memory_kind::pinned, unknown_device, current_stream());
    where.is_labelled_host = true;
  }

  /// Borrowed from the module, or null. The last answer is remembered, since spelling a name is
  /// slow.
  static PyObject* find_dtype(dtype type) {
    static dtype last_type;
    static PyObject* last_answer = nullptr;
    if (last_answer != nullptr && type == last_type) return last_answer;
    const object found = optional_attribute(module_named("torch").get(), type.name().c_str());
    last_answer = found.get();
    last_type = type;
    return last_answer;
  }

  static PyObject* torch_dtype(dtype type) {
    if (PyObject* found = find_dtype(type)) return found;
    fail(errc::dtype_mismatch, "PyTorch has no ", type_name{type}, " elements");
  }
};

/// `ReadOnlyTensorWrapper` refuses every question but the export, so the checks ask its tensor.
class read_only_torch_producer final : public torch_producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "torch.utils.dlpack", "ReadOnlyTensorWrapper");
  }

  [[nodiscard]] object unwrap(PyObject* wrapper) const override {
    const object torch = module_named("torch");
    const object plainly =
        call_method(attribute(torch.get(), "_C").get(), "DisableTorchFunctionSubclass");
    return within(plainly, [&] {
      return call_method(wrapper, "as_subclass", attribute(torch.get(), "Tensor").get());
    });
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
