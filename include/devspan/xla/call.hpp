// An XLA call, as the dispatcher's caller. xla.hpp describes the convention.
#pragma once

#include <algorithm>
#include <exception>
#include <optional>

#include "devspan/binding/caller.hpp"
#include "devspan/border/locate.hpp"
#include "devspan/xla/attributes.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

/// Where a call's buffers are. Only a call on a GPU has a stream.
inline placement placement_of(const frame& call) {
  stream_query query{{sizeof(stream_query), nullptr}, call.context, nullptr};
  old_error no_stream{{sizeof(old_error), nullptr}, call.api->get_stream(&query)};
  if (no_stream.error == nullptr) {
    return on_device(memory_kind::device, unknown_device, static_cast<CUstream>(query.stream));
  }
  call.api->destroy_error(&no_stream);
  return on_host();
}

class xla_call final : public binding::caller {
 public:
  explicit xla_call(const frame& call)
      : call_(call),
        where_(placement_of(call)),
        attributes_(call),
        operands_(magnitude(call.operands.size)),
        results_(magnitude(call.results.size)) {}

  bool bind(const binding::overload& candidate) override {
    next_operand_ = next_result_ = 0;
    const binding::parameter* const first = candidate.parameters;
    return candidate.result_count == 0 &&
           std::all_of(first, first + candidate.arity, binding::can_xla_pass);
  }

  value read(const binding::overload& candidate, int position, bool /*may_convert*/) override {
    const binding::parameter& wanted = candidate.parameters[position];
    const char* const name = candidate.names[position];
    failure_ = nullptr;
    try {
      return wanted.is_array() ? read_views(name, wanted) : attributes_.read(name, wanted);
    } catch (const error&) {
      failure_ = std::current_exception();
      return binding::value_of_form(form::mismatch);
    }
  }

  [[noreturn]] void explain_binding(const binding::overload& /*candidate*/) override {
    fail(errc::invalid_argument, "expected a function that XLA can call, got another; call it ",
         "through devspan.jax.op");
  }

  [[noreturn]] void explain(const binding::overload& candidate, int position,
                            const value& given) override {
    if (failure_) std::rethrow_exception(failure_);
    const binding::parameter& wanted = candidate.parameters[position];
    if (given.is == form::none) {
      const bool is_array = wanted.is_list || wanted.holds == binding::category::complex;
      const bool is_string = wanted.holds == binding::category::string;
      fail(errc::invalid_argument, "expected ",
           is_array    ? "an array"
           : is_string ? "a string"
                       : "a scalar",
           " attribute of that name, got none; pass ", candidate.names[position],
           "=... to the call");
    }
    if (given.is == form::list) binding::require_length(given.size, wanted);
    const value& item = given.is == form::list ? given.items[first_misfit(given, wanted)] : given;
    if (item.is == form::array) require_viewable(item.array->view, *wanted.spec);
    if (item.is == form::integer || item.is == form::large_integer) explain_range(item, wanted);
    fail(errc::dtype_mismatch, "expected ", wanted.is_list ? "a list, each item " : "",
         expected_item(wanted).c_str(), ", got an attribute of another type; convert it first");
  }

  void admit(binding::array_value& array, const binding::parameter& wanted) override {
    const bool is_host = wanted.spec != nullptr && wanted.spec->kind == flavor::host;
    is_host ? locate_on_host(array.view) : locate(array.view);
  }

  /// Checks that every result was taken, and that each operand left over is a result's old value.
  void commit() override {
    if (next_result_ != call_.results.size) {
      fail(errc::invalid_argument, "expected one result for each mutable view, ", next_result_,
           " in all, got ", call_.results.size, "; correct the shapes given to ffi_call");
    }
    for (std::int64_t at = next_operand_; at < call_.operands.size; ++at) {
      if (is_a_result(*call_.operands.items[at]) || restore_old_value(at)) continue;
      fail(errc::invalid_argument, "expected ", next_operand_, " inputs, got operand ", at,
           " too; if it is a result's old value, name it in input_output_aliases");
    }
  }

  /// `bind` takes no function that has a result.
  void put(const value& /*part*/) override {}

  owned_view allocate(dtype type, dims_ref shape, void (* /*reclaim*/)()) override {
    return detail::allocate(type, shape, call_placement());
  }
  bool has_pool_for(dtype /*type*/, const placement& /*where*/) override { return false; }

 private:
  [[nodiscard]] stream_ref stream_without_arrays() override { return where_.stream.get(); }

  static void explain_range(const value& given, const binding::parameter& wanted) {
    if (wanted.holds != binding::category::integer) return;
    const std::string number =
        given.is == form::integer ? concat(given.integer) : concat(given.bits);
    fail(errc::overflow, "expected a value from ", binding::least_of(wanted.type), " to ",
         binding::greatest_of(wanted.type), ", got ", number.c_str(), "; use a wider type");
  }

  /// An optional or a list takes as many buffers as the attribute with its name says.
  value read_views(const char* name, const binding::parameter& wanted) {
    const bool writes = wanted.use == binding::usage::unknown
                            ? has_flag(call_, name, ".written")
                            : wanted.use == binding::usage::writes;
    if (!wanted.is_list && !wanted.is_optional) return next_buffer(writes);
    const value given = find_number(call_, name);
    const index_t count = given.is == form::integer ? given.integer : 1;
    const bool is_absent = wanted.is_list ? count < 0 : count <= 0;
    if (is_absent) return binding::value_of_form(form::none);
    if (!wanted.is_list) return next_buffer(writes);
    std::vector<value>& items = lists_.emplace_front();
    for (index_t left = count; left > 0; --left) items.push_back(next_buffer(writes));
    return binding::list_value(items.data(), count);
  }

  value next_buffer(bool writes) {
    const buffer_list& list = writes ? call_.results : call_.operands;
    std::int64_t& at = writes ? next_result_ : next_operand_;
    if (at == list.size) {
      fail(errc::invalid_argument,
           writes ? "expected a result for this mutable view"
                  : "expected an operand for this const view",
           ", got only ", list.size, " in all; ",
           writes ? "add its shape to ffi_call" : "add its array to the call");
    }
    std::optional<binding::array_value>& array = (writes ? results_ : operands_)[magnitude(at)];
    if (!array) array.emplace(view_of_buffer(*list.items[at], writes));
    ++at;
    return value_of_array(*array);
  }

  [[nodiscard]] any_view view_of_buffer(const buffer& given, bool writes) const {
    require_rank(given.rank);
    raw_view source;
    source.address = reinterpret_cast<std::uintptr_t>(given.data);
    source.type = dtype_from(given.type);
    source.rank = static_cast<int>(given.rank);
    source.shape = given.shape;
    source.read_only = !writes;
    source.where = where_;
    return describe(source);
  }

  [[nodiscard]] bool is_a_result(const buffer& operand) const noexcept {
    for (std::int64_t at = 0; at < call_.results.size; ++at) {
      if (call_.results.items[at]->data == operand.data) return true;
    }
    return false;
  }

  /// On a GPU, XLA can drop an alias when it writes a result straight into a loop's stacked output.
  /// So the attribute "devspan.alias.<operand>" repeats the alias, and the old value is copied.
  [[nodiscard]] DEVSPAN_DETAIL_COMPACT bool restore_old_value(std::int64_t operand) const {
    const value alias = find_number(call_, concat("devspan.alias.", operand));
    const std::int64_t result = alias.is == form::integer ? alias.integer : -1;
    if (result < 0 || result >= call_.results.size) return false;
    const any_view from = view_of_buffer(*call_.operands.items[operand], false);
    const any_view to = view_of_buffer(*call_.results.items[result], true);
    if (from.dtype() != to.dtype() || from.shape() != to.shape()) return false;
    const uintptr bytes = magnitude(to.size_bytes());
    if (bytes == 0) return true;
    if (where_.for_device) {
      const context_guard guard(resolve(where_.stream, where_).context);
      check(driver().copy(to.address(), from.address(), bytes, where_.stream), "copying memory");
    } else {
      std::memcpy(reinterpret_cast<void*>(to.address()), reinterpret_cast<void*>(from.address()),
                  bytes);
    }
    return true;
  }

  const frame& call_;
  placement where_;
  attribute_reader attributes_;
  std::vector<std::optional<binding::array_value>> operands_;
  std::vector<std::optional<binding::array_value>> results_;
  std::forward_list<std::vector<value>> lists_;
  std::exception_ptr failure_;  ///< of the last `read`
  std::int64_t next_operand_ = 0;
  std::int64_t next_result_ = 0;
};

}  // namespace detail::ffi
DEVSPAN_DETAIL_END
