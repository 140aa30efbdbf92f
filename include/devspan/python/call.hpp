// A call from Python, as the dispatcher's caller.
#pragma once

#include <exception>
#include <map>
#include <memory>
#include <new>
#include <vector>

#include "devspan/python/argument_reader.hpp"
#include "devspan/python/explain.hpp"
#include "devspan/python/pairing.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class python_call final : public binding::caller {
 public:
  python_call(const python_function& called, PyObject* const* given, int positional,
              PyObject* keywords)
      : called_(called), pairing_(given, positional, keywords) {
    fixed_positions = positional;
  }

  ~python_call() {
    while (!foreign_.empty()) foreign_.pop_back();  // pybind11's life support is a stack
  }
  python_call(const python_call&) = delete;
  python_call& operator=(const python_call&) = delete;

  /// `kernels_grid` is the function's `setting` for this call.
  object run(const void* kernels_grid = nullptr) {
    binding::dispatch({called_.name, called_.first, kernels_grid}, *this);
    return result_.take();
  }

  void block(void (*wait)(const void*), const void* data) override {
    without_gil([&] { wait(data); });
  }

  bool bind(const binding::overload& candidate) override {
    return pairing_.pair_with(as_python(candidate));
  }

  value read(const binding::overload& candidate, int position, bool may_convert) override {
    const python_overload& overload = as_python(candidate);
    const binding::parameter& wanted = candidate.parameters[position];
    choose_argument(overload, position);
    const foreign_type* const foreign = overload.foreign_type_of(position);
    if (foreign == nullptr) return reader_->read(given_, wanted, side_for(wanted), may_convert);
    return read_with_binder(*foreign, wanted, may_convert);
  }

  [[noreturn]] void explain_binding(const binding::overload& candidate) override {
    std::string reason;
    pairing_.pair_with(as_python(candidate), &reason);
    throw error(errc::dtype_mismatch, reason);
  }

  [[noreturn]] DEVSPAN_DETAIL_COLD void explain(const binding::overload& candidate, int position,
                                                const value& given) override {
    const binding::parameter& wanted = candidate.parameters[position];
    try {
      if (wanted.holds == category::foreign)
        explain_foreign(*as_python(candidate).foreign_type_of(position));
      reader_->rethrow_failure(wanted);
      const bool is_list = given.is == form::list;
      if (is_list) binding::require_length(given.size, wanted);
      const index_t at = is_list ? first_misfit(given, wanted) : 0;
      const value& item = is_list ? given.items[at] : given;
      if (item.is == form::array) explain_array(held_array::of(*item.array).array, wanted);
      if (!is_list) fail_mismatch(expected_item(wanted), wanted.is_list, given_);
      fail_mismatch(expected_item(wanted), true, reader_->item_at(at), concat(" at index ", at));
    } catch (const advised_error& refusal) {
      reword(refusal, wanted, candidate.names[position], given_);
    } catch (const raised& original) {
      add_note(original, called_.name, candidate.names[position]);
    }
  }

  void admit(binding::array_value& imported, const binding::parameter& wanted) override {
    held_array& held = held_array::of(imported);
    held.array.locate_for(wanted.spec, last_located_);
    if (wanted.holds == category::array) {
      imported.owner = held.hold.hold_array(held.array);
    } else {
      held.keeper = held.hold.hold_view(held.array);
    }
  }

  void commit() override {
    for_each_array([](const binding::array_value& each, int /*position*/) {
      held_array::of(each).hold.commit();
    });
  }

  void put(const value& part) override { result_.put(part); }

  owned_view allocate(dtype type, dims_ref shape, void (*reclaim)()) override {
    const binding::array_value* const leader = leading_array();
    if (leader == nullptr) return detail::allocate(type, shape, call_placement());
    const python_array& like = held_array::of(*leader).array;
    if (like.ours != nullptr) {
      return allocate_like(leader->view, owner_of(*like.ours).get(), type, shape, reclaim);
    }
    const gil lock;
    return make_result(*like.origin, {like.source, leader->view},
                       stream_loan::find(leader->view.stream()), type, shape, reclaim);
  }

  bool has_pool_for(dtype type, const placement& where) override {
    const binding::array_value* const leader = leading_array();
    if (leader == nullptr || leader->view.kind() != memory_kind::device) return false;
    const bool is_there =
        leader->view.stream() == where.stream && leader->view.context() == where.context;
    const gil lock;
    return is_there && held_array::of(*leader).array.origin->can_allocate(type);
  }

 private:
  static constexpr int usual_count = 6;

  /// Sets `given_` and `reader_` for a parameter.
  void choose_argument(const python_overload& overload, int position) {
    const int index = pairing_.index_for(position);
    if (index == pairing::left_out) {
      const object& default_value = overload.defaults[magnitude(position)];
      given_ = default_value.get();
      reader_ = &other_readers_[&default_value];
    } else {
      given_ = pairing_.argument(index);
      reader_ =
          index < usual_count ? &first_readers_[index] : &other_readers_[pairing_.place_of(index)];
    }
  }

  /// An array is imported once, so with several overloads it must suit them all.
  [[nodiscard]] side side_for(const binding::parameter& wanted) const noexcept {
    const bool is_mixed = called_.takes_host_arrays && called_.takes_device_arrays;
    return is_mixed && called_.first->next != nullptr ? side::either : side_of(wanted.spec);
  }

  /// The binder goes first for an object of a class that it may have registered, such as an enum's.
  /// For Python's own types it only adds what it is more lenient about.
  DEVSPAN_DETAIL_OUTLINED value read_with_binder(const foreign_type& foreign,
                                                 const binding::parameter& wanted,
                                                 bool may_convert) {
    const value unread = binding::value_of_form(form::unread);
    if (wanted.holds == category::foreign) {
      const value loaded = load(foreign, may_convert);
      return loaded.is == form::foreign || may_convert ? loaded : unread;
    }
    if (!is_of_builtin_type(given_)) {
      if (const value loaded = load(foreign, false); loaded.is == form::foreign) return loaded;
    }
    const value native = reader_->read(given_, wanted, side_for(wanted), may_convert);
    if (fit_of(native, wanted) != binding::fit::none || reader_->has_failed(wanted)) return native;
    if (!may_convert) return unread;
    const value loaded = load(foreign, true);
    return loaded.is == form::foreign ? loaded : native;
  }

  static bool is_of_builtin_type(PyObject* given) noexcept {
    return PyLong_CheckExact(given) || PyFloat_CheckExact(given) || PyBool_Check(given) ||
           PyUnicode_CheckExact(given) || PyList_CheckExact(given) || PyTuple_CheckExact(given) ||
           PyComplex_CheckExact(given) || given == Py_None;
  }

  value load(const foreign_type& foreign, bool may_convert) {
    foreign_failure_ = nullptr;
    value result = mismatch();
    try {
      if (auto loaded = foreign.load(given_, may_convert)) {
        result.is = form::foreign;
        result.foreign = foreign_.emplace_back(std::move(loaded)).get();
      }
    } catch (const error&) {
      foreign_failure_ = std::current_exception();
    } catch (const raised&) {
      foreign_failure_ = std::current_exception();
    } catch (const std::bad_alloc&) {  // pybind11 reserves room for all of a `range`
      foreign_failure_ = std::current_exception();
    }
    return result;
  }

  [[noreturn]] void explain_foreign(const foreign_type& foreign) const {
    if (foreign_failure_) std::rethrow_exception(foreign_failure_);
    fail_mismatch("an object that converts to the C++ type " + foreign.cpp_name(), false, given_);
  }

  /// That of a stream argument, else the current one of a framework that is in use.
  [[nodiscard]] stream_ref stream_without_arrays() override {
    for (int position = 0; position < chosen->arity; ++position) {
      if (arguments[position].is == form::stream)
        return stream_ref::from_handle(arguments[position].bits).get();
    }
    const gil lock;
    for (const producer* each : producers) {
      try {
        if (const stream_ref stream = each->current_stream(); stream != stream_ref::legacy())
          return stream;
      } catch (const raised&) {  // NOLINT(bugprone-empty-catch): it has no GPU, so no stream
      }
    }
    return stream_ref::legacy();
  }

  const python_function& called_;
  pairing pairing_;
  argument_reader first_readers_[usual_count];
  std::map<const void*, argument_reader> other_readers_;
  PyObject* given_ = nullptr;  ///< the argument that was last read
  argument_reader* reader_ = nullptr;
  std::vector<std::unique_ptr<binding::foreign_value>> foreign_;
  std::exception_ptr foreign_failure_;
  pointer_info last_located_;
  result_builder result_;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
