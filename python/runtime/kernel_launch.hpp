// The thunk of a kernel from NVRTC: from the dispatcher's checked arguments to a launch.
#pragma once

#include <optional>
#include <vector>

#include "devspan/binding/watched_call.hpp"
#include "devspan/python/call.hpp"
#include "kernel_code.hpp"
#include "kernel_parameter.hpp"
#include "launch_sizes.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::runtime {

/// What the thunk needs of one overload.
struct kernel_overload {
  kernel_code* code;
  std::size_t position;  ///< among the code's symbols
  std::vector<kernel_parameter> parameters;
  std::vector<binding::parameter> described;
};

/// The function's `setting` is a Python object: `None` for the default grid, the bytes of
/// `launch_sizes`, or a function that makes those from a dict of the arguments.
class kernel_launch {
 public:
  static void run(const void* callable, const value* /*arguments*/, binding::caller& from) {
    kernel_launch(*static_cast<const kernel_overload*>(callable), from).launch();
  }

 private:
  kernel_launch(const kernel_overload& kernel, binding::caller& from)
      : kernel_(kernel), from_(from), arity_(from.chosen->arity) {}

  void launch() {
    static_cast<bound_call&>(from_).add_arrays_to(operands_);
    pack_arguments();
    auto* const setting = static_cast<PyObject*>(const_cast<void*>(from_.running->setting));
    const bool is_default = setting == Py_None;
    launch_sizes sizes = is_default ? launch_sizes{{default_thread_count(), 1, 1}}
                         : PyBytes_CheckExact(setting) ? launch_sizes::from_bytes(setting)
                                                       : ask_for_sizes(setting);
    if (sizes.is_empty()) return;

    work_scope scope(operands_, std::nullopt);
    loaded_function& function = kernel_.code->for_launch(kernel_.position, scope.work());
    if (is_default) {
      sizes.block[0] = smaller<index_t>(default_block_threads, function.most_threads);
      sizes.grid[0] = narrow<int>(ceil_div(sizes.grid[0], sizes.block[0]));
    }
    sizes.require_threads(function.most_threads, ", by the kernel's registers or launch bounds");
    const CUlaunchConfig config = sizes.for_driver(scope.work().stream);
    function.allow_shared_memory(config.sharedMemBytes);
    const auto start = [&] {
      check(driver().launch(&config, function.handle, pointers_, nullptr), "launching a kernel");
      scope.finish();
    };
    function.is_debug ? start_watched(scope.work(), start) : start();
  }

  template <class Start>
  DEVSPAN_DETAIL_COMPACT void start_watched(const queue& work, const Start& start) const {
    const binding::call_scope as_current(from_);
    fault_watch watch(work, binding::suspects_of(from_), &loaded_module::fault_notes,
                      binding::title_of(from_));
    start();
    watch.finish();
  }

  /// Lays out the table of pointers that the driver takes, and after it what they point to.
  void pack_arguments() {
    std::size_t words = kernel_.parameters.size();
    const auto words_for = [](const kernel_parameter& each) {
      return magnitude(ceil_div(each.size(), index_t{sizeof(void*)}));
    };
    for (const kernel_parameter& each : kernel_.parameters) words += words_for(each);
    if (words > usual_words) many_words_.resize(words);
    pointers_ = words > usual_words ? many_words_.data() : few_words_;
    std::fill_n(pointers_, words, nullptr);

    void** next = pointers_ + arity_;
    for (int at = 0; at < arity_; ++at) {
      value given = from_.arguments[at];
      if (given.is == form::address) given.bits = admit_address(at);
      parameter(at).pack(given, reinterpret_cast<char*>(next));
      pointers_[at] = std::exchange(next, next + words_for(parameter(at)));
    }
  }

  /// Checks an integer as the address of one element, in use on the call's stream.
  DEVSPAN_DETAIL_COMPACT uintptr admit_address(int at) {
    const uintptr address = from_.arguments[at].bits;
    if (address == 0 && from_.chosen->parameters[at].is_optional) return 0;
    const view_spec& wanted = parameter(at).spec();
    raw_view source;
    source.address = address;
    source.type = wanted.type.bits != 0 ? wanted.type : dtype_of<char>;
    source.where.stream = participants(operands_).begin()->where.stream;
    try {
      if (address == 0) {
        fail(errc::invalid_argument, "expected an address, got 0; for a null pointer, pass an ",
             "empty array, or give the parameter the default nullptr");
      }
      any_view element = describe(source);
      locate(element);
      require_aligned(address, wanted.alignment, nullptr);
      operands_.add(element);
      return element.address();
    } catch (const error& refusal) {
      fail(refusal.code(), "argument '", from_.chosen->names[at],
           "': ", binding::reason_of(refusal));
    }
  }

  /// The number of elements in the first array that the kernel can write.
  [[nodiscard]] index_t default_thread_count() const {
    for (int at = 0; at < arity_; ++at) {
      const value& given = from_.arguments[at];
      if (from_.chosen->parameters[at].use != binding::usage::writes || given.is == form::none)
        continue;
      if (given.is != form::array) break;
      const any_view& view = given.array->view;
      const view_spec& wanted = parameter(at).spec();
      return wanted.takes_as_it_is(view.dtype()) ? view.size() : view.size() / wanted.vector.lanes;
    }
    fail(errc::invalid_argument, "expected an array as the first mutable argument, whose size ",
         "gives the grid; pass one, or give the grid yourself, as in k[grid, block](...)");
  }

  DEVSPAN_DETAIL_OUTLINED launch_sizes ask_for_sizes(PyObject* function) const {
    if (py::is_shutting_down()) fail(errc::unsupported, "Python is shutting down");
    const py::gil lock;
    try {
      const py::object arguments = py::build("{}");
      for (int at = 0; at < arity_; ++at) {
        py::is_yes(
            PyDict_SetItemString(arguments.get(), from_.chosen->names[at], as_seen(at).get()));
      }
      return launch_sizes::from_bytes(py::own(py::try_call(function, arguments.get())).get());
    } catch (const py::raised& original) {
      if (dynamic_cast<py::python_call*>(&from_) != nullptr) throw;
      fail(errc::invalid_argument, "a function in k[...] raised ", original.text().c_str());
    }
  }

  /// An argument as Python's value. An array is a list: its shape, strides and element's size.
  [[nodiscard]] py::object as_seen(int at) const {
    const value& given = from_.arguments[at];
    if (given.is == form::address) return py::own(PyLong_FromUnsignedLongLong(given.bits));
    if (given.is == form::bytes) return py::own(PyBytes_FromStringAndSize(given.text, given.size));
    if (given.is == form::array) {
      const any_view view = parameter(at).as_seen(given.array->view);
      return py::build("[OOn]", py::from_dims(view.shape()).get(),
                       py::from_dims(view.strides()).get(), Py_ssize_t{view.dtype().size_bytes()});
    }
    return py::object_from([&](binding::result_sink& sink) {
      if (given.is != form::list) return sink.put(given);
      sink.put(binding::list_value(nullptr, given.size, form::tuple));
      for (index_t item = 0; item < given.size; ++item) sink.put(given.items[item]);
    });
  }

  [[nodiscard]] const kernel_parameter& parameter(int at) const noexcept {
    return kernel_.parameters[magnitude(at)];
  }

  static constexpr std::size_t usual_words = 128;

  const kernel_overload& kernel_;
  binding::caller& from_;
  int arity_;
  participant_set operands_;
  void** pointers_ = nullptr;
  void* few_words_[usual_words];
  std::vector<void*> many_words_;
};

}  // namespace detail::runtime
DEVSPAN_DETAIL_END
