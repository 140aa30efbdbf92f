// One Python argument, read as whatever each overload asks for. An array is imported only once.
#pragma once

#include "devspan/python/producers.hpp"

#include <deque>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "devspan/python/values.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// An argument or a list's item that was imported as an array, and what the call holds for it.
struct held_array {
  held_array(PyObject* given, side memory) : array(given, {memory}) { array.imported.home = this; }
  ~held_array() { array.imported.owner = {}; }  // so that `hold` sees whether the function kept it
  held_array(const held_array&) = delete;
  held_array& operator=(const held_array&) = delete;

  static held_array& of(const binding::array_value& imported) noexcept {
    return *static_cast<held_array*>(static_cast<const imported_array&>(imported).home);
  }

  python_array array;
  argument_hold hold;
  object keeper;
};

class argument_reader {
 public:
  argument_reader() noexcept {}  // NOLINT(*-use-equals-default): that would clear the array

  /// `memory` is where the function's overloads want an array to be.
  value read(PyObject* given, const binding::parameter& wanted, side memory, bool may_convert) {
    if (given == Py_None && wanted.is_optional) return binding::value_of_form(form::none);
    if (array_ && wanted.is_array() && !wanted.is_list)
      return value_of_array(array_->array.imported);
    if (has_failed(wanted)) return mismatch();
    try {
      if (wanted.is_list) return read_list(given, wanted, memory, may_convert);
      if (wanted.takes_address && is_bare_address(given)) return read_address(given);
      if (wanted.takes_bytes > 0 && is_struct(given, wanted)) return read_bytes(given, wanted);
      if (wanted.is_array()) return value_of_array(array_.emplace(given, memory).array.imported);
      return read_plain(given, wanted, may_convert);
    } catch (const error&) {
      remember_failure(wanted);
    } catch (const raised& theirs) {
      if (!theirs.is(PyExc_Exception)) throw;
      remember_failure(wanted);
    }
    return mismatch();
  }

  /// Whether an exception made `read` give a mismatch for this kind of parameter.
  [[nodiscard]] bool has_failed(const binding::parameter& wanted) const noexcept {
    return rare_ && rare_->failure && rare_->failed_as == key_of(wanted);
  }
  void rethrow_failure(const binding::parameter& wanted) const {
    if (has_failed(wanted)) std::rethrow_exception(rare_->failure);
  }

  /// An item of the list that was last read.
  [[nodiscard]] PyObject* item_at(index_t position) const noexcept {
    return item(rare_->sequence, position);
  }

 private:
  using key = std::tuple<category, bool, index_t, index_t, bool, index_t>;

  /// What only a list, a stream or a failure needs.
  struct rare_parts {
    object sequence;  ///< a tuple of a list's items, which Python code cannot change meanwhile
    std::vector<value> items;
    object bytes;
    std::deque<held_array> arrays;
    std::deque<stream_loan> loans;
    std::exception_ptr failure;
    key failed_as;
  };

  static key key_of(const binding::parameter& wanted) noexcept {
    return {wanted.is_array() ? category::view : wanted.holds,
            wanted.is_list,
            wanted.least_items,
            wanted.most_items,
            wanted.takes_address,
            wanted.takes_bytes};
  }

  rare_parts& rare() {
    if (!rare_) rare_ = std::make_unique<rare_parts>();
    return *rare_;
  }

  void remember_failure(const binding::parameter& wanted) {
    rare().failure = std::current_exception();
    rare().failed_as = key_of(wanted);
  }

  static value read_address(PyObject* given) {
    return bits_value(form::address, to_address(given));
  }

  /// An integer, or an allocation such as PyCUDA's. An array with one element has `__index__` too.
  static bool is_bare_address(PyObject* given) {
    if (!is_index(given)) return false;
    if (PyLong_Check(given)) return true;
    const bool is_known_array = array_type_of(given).exchange != nullptr;
    return !is_known_array && !optional_attribute(type_of(given), "__dlpack__") &&
           !optional_attribute(type_of(given), "__cuda_array_interface__");
  }

  /// A `float2` takes a complex number as well as a buffer, and NumPy's scalars are both.
  static bool is_struct(PyObject* given, const binding::parameter& wanted) {
    const bool is_number = wanted.is_number() && is_instance(given, "numpy", "number");
    return PyObject_CheckBuffer(given) != 0 && !is_number;
  }

  DEVSPAN_DETAIL_COMPACT value read_bytes(PyObject* given, const binding::parameter& wanted) {
    const object view = own(PyMemoryView_FromObject(given));
    const index_t size = to_integer(attribute(view.get(), "nbytes").get(), "a size");
    if (size != wanted.takes_bytes) {
      fail(errc::dtype_mismatch, "expected a buffer of ", wanted.takes_bytes, " bytes, got ", size,
           " bytes of ", type_name_of(given), "; match the struct's members and padding");
    }
    if (!rare().bytes) rare().bytes = call_method(view.get(), "tobytes");
    value result = binding::string_value(PyBytes_AsString(rare().bytes.get()), size);
    result.is = form::bytes;
    return result;
  }

  value read_plain(PyObject* given, const binding::parameter& wanted, bool may_convert) {
    if (wanted.is_number()) return read_number(given, wanted, may_convert);
    if (wanted.holds == category::string) return read_string(given);
    if (wanted.holds == category::address) return read_address(given);
    if (wanted.holds != category::stream) return mismatch();
    const stream_ref stream = to_stream(given);
    if (is_real(stream) && !is_index(given)) rare().loans.emplace_back().lend(stream, given);
    return bits_value(form::stream, stream.handle());
  }

  /// A sequence may have more items than the `size` that its `len` gives, or no end.
  static object items_of(PyObject* sequence, index_t size) {
    if (PyList_CheckExact(sequence) || PyTuple_CheckExact(sequence)) {
      return own(PySequence_Tuple(sequence));
    }
    const object first_items = call(attribute(module_named("itertools").get(), "islice"),
                                    build("(OL)", sequence, size + 1LL));
    object items = own(PySequence_Tuple(first_items.get()));
    if (PyTuple_Size(items.get()) > size) {
      fail(errc::dtype_mismatch, "expected no more items than len() says, which is ", size,
           ", got more from ", type_name_of(sequence), "; pass a list");
    }
    return items;
  }

  DEVSPAN_DETAIL_OUTLINED value read_list(PyObject* given, const binding::parameter& wanted,
                                          side memory, bool may_convert) {
    if (PySequence_Check(given) == 0 || PyUnicode_Check(given) || PyBytes_Check(given)) {
      return mismatch();
    }
    if (!may_convert && !PyList_Check(given) && !PyTuple_Check(given)) {
      return binding::value_of_form(form::unread);
    }
    const index_t size = PySequence_Size(given);
    if (size < 0 && forgive(PyExc_TypeError)) return mismatch();  // an array of rank 0
    if (size < 0) throw raised();
    binding::require_length(size, wanted);

    rare_parts& list = rare();
    if (!list.sequence) list.sequence = items_of(given, size);
    list.items.clear();
    for (index_t at = 0; at < PyTuple_Size(list.sequence.get()); ++at) {
      if (!wanted.is_array()) {
        list.items.push_back(read_plain(item_at(at), wanted, may_convert));
        continue;
      }
      if (magnitude(at) == list.arrays.size()) list.arrays.emplace_back(item_at(at), memory);
      list.items.push_back(value_of_array(list.arrays[magnitude(at)].array.imported));
    }
    return list_value(list.items.data(), static_cast<index_t>(list.items.size()));
  }

  std::optional<held_array> array_;
  std::unique_ptr<rare_parts> rare_;
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
