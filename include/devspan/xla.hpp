// An XLA FFI handler from a function on views, for those who register their own. It needs jaxlib's
// headers, `jax.ffi.include_dir()`, and no Python. A function bound with `python::def` already has
// a handler, which `devspan.jax.op` uses.
#pragma once

#include <xla/ffi/api/c_api.h>

#include <cstddef>

#include "devspan/binding/thunk.hpp"
#include "devspan/devspan.hpp"
#include "devspan/xla/handler.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

#define DEVSPAN_DETAIL_SAME_PLACE(ours, member, theirs, field)     \
  static_assert(offsetof(ours, member) == offsetof(theirs, field), \
                "devspan: this jaxlib's FFI is laid out in a way that devspan does not know")
DEVSPAN_DETAIL_SAME_PLACE(version, minor_number, XLA_FFI_Api_Version, minor_version);
DEVSPAN_DETAIL_SAME_PLACE(metadata, traits, XLA_FFI_Metadata, traits);
DEVSPAN_DETAIL_SAME_PLACE(extension, answer, XLA_FFI_Metadata_Extension, metadata);
DEVSPAN_DETAIL_SAME_PLACE(buffer, type, XLA_FFI_Buffer, dtype);
DEVSPAN_DETAIL_SAME_PLACE(buffer, data, XLA_FFI_Buffer, data);
DEVSPAN_DETAIL_SAME_PLACE(buffer, shape, XLA_FFI_Buffer, dims);
DEVSPAN_DETAIL_SAME_PLACE(buffer_list, items, XLA_FFI_Args, args);
DEVSPAN_DETAIL_SAME_PLACE(buffer_list, items, XLA_FFI_Rets, rets);
DEVSPAN_DETAIL_SAME_PLACE(text, size, XLA_FFI_ByteSpan, len);
DEVSPAN_DETAIL_SAME_PLACE(scalar, value, XLA_FFI_Scalar, value);
DEVSPAN_DETAIL_SAME_PLACE(numbers, first, XLA_FFI_Array, data);
DEVSPAN_DETAIL_SAME_PLACE(attribute_list, names, XLA_FFI_Attrs, names);
DEVSPAN_DETAIL_SAME_PLACE(attribute_list, values, XLA_FFI_Attrs, attrs);
DEVSPAN_DETAIL_SAME_PLACE(new_error, code, XLA_FFI_Error_Create_Args, errc);
DEVSPAN_DETAIL_SAME_PLACE(old_error, error, XLA_FFI_Error_Destroy_Args, error);
DEVSPAN_DETAIL_SAME_PLACE(stream_query, stream, XLA_FFI_Stream_Get_Args, stream);
DEVSPAN_DETAIL_SAME_PLACE(services, create_error, XLA_FFI_Api, XLA_FFI_Error_Create);
DEVSPAN_DETAIL_SAME_PLACE(services, destroy_error, XLA_FFI_Api, XLA_FFI_Error_Destroy);
DEVSPAN_DETAIL_SAME_PLACE(services, get_stream, XLA_FFI_Api, XLA_FFI_Stream_Get);
DEVSPAN_DETAIL_SAME_PLACE(frame, stage, XLA_FFI_CallFrame, stage);
DEVSPAN_DETAIL_SAME_PLACE(frame, results, XLA_FFI_CallFrame, rets);
DEVSPAN_DETAIL_SAME_PLACE(frame, attributes, XLA_FFI_CallFrame, attrs);
#undef DEVSPAN_DETAIL_SAME_PLACE
static_assert(major_version == XLA_FFI_API_MAJOR &&
                  metadata_request == XLA_FFI_Extension_Metadata &&
                  execute_stage == XLA_FFI_ExecutionStage_EXECUTE &&
                  array_attribute == XLA_FFI_AttrType_ARRAY &&
                  scalar_attribute == XLA_FFI_AttrType_SCALAR &&
                  string_attribute == XLA_FFI_AttrType_STRING &&
                  capturable == XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE,
              "devspan: this jaxlib's FFI is a version that devspan does not know");

template <class Function, class Result, class... Parameters, class... Names>
XLA_FFI_Error* handle(std::uint32_t traits, XLA_FFI_CallFrame* theirs, const char* name,
                      const Function& function, Result (* /*prototype*/)(Parameters...),
                      const Names&... names) noexcept {
  static_assert(std::is_void_v<Result>,
                "devspan: XLA allocates the results; return void, and take each as a mutable view");
  static_assert(
      (binding::can_xla_pass(binding::classify<Parameters>()) && ...),
      "devspan: under XLA a parameter is a view or a plain value; an array cannot be kept");
  constexpr int arity = sizeof...(Parameters);
  binding::require_names<arity, sizeof...(Names)>();
  static_assert((std::is_convertible_v<const Names&, const char*> && ...),
                "devspan: a parameter's name is a string, such as \"x\"");
  const auto callable = [&](Parameters... arguments) {
    function(std::forward<Parameters>(arguments)...);
  };
  const char* listed[arity + 1] = {names...};
  std::string positional[arity + 1];
  binding::overload only = binding::describe_overload<binding::native_types>(callable);
  only.names = listed;
  const auto find = [&](const frame& /*call*/) {
    for (int at = sizeof...(Names); at < arity; ++at) {
      listed[at] = (positional[at] = binding::positional_name(at)).c_str();
    }
    return binding::function{name, &only};
  };
  return static_cast<XLA_FFI_Error*>(serve(*reinterpret_cast<const frame*>(theirs), traits, find));
}

}  // namespace detail::ffi

namespace xla {

/// The type of `capturable`.
struct capturable_t {
  /// Use `capturable` instead.
  explicit capturable_t() = default;
};

/// As the first argument of `handle`: lets XLA capture the call into a CUDA graph, and replay that
/// in its place. The function must then do nothing but queue work on its views.
inline constexpr capturable_t capturable{};

/// The body of a handler that calls `function`, on the CPU or a GPU:
///
///     extern "C" XLA_FFI_Error* saxpy_handler(XLA_FFI_CallFrame* frame) {
///       return devspan::xla::handle(frame, "saxpy", saxpy, "a", "x", "y");
///     }
///
/// - Const views take the operands in order, and mutable views take the results. All are row-major,
///   checked as any view is, and on XLA's stream.
/// - Any further operand is a result's old value, and must be aliased to it.
/// - A scalar, a string or a list of numbers is the attribute with its parameter's name. Without
///   `names`, those are "arg0" and on. A complex number is an array of two floats.
/// - An `any_view` named "y" is an operand, unless the attribute "y.written" is true.
/// - For a `std::optional` or `std::vector` of views, the attribute with its name counts them.
///
/// A refusal, or anything that `function` throws, comes back as XLA's error.
template <class Function, class... Names>
[[nodiscard]] XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame, const char* name,
                                    const Function& function, const Names&... names) noexcept {
  return detail::ffi::handle(0, frame, name, function,
                             detail::binding::prototype<Function>(nullptr), names...);
}

/// The same, and lets XLA capture the call. See `capturable`.
template <class Function, class... Names>
[[nodiscard]] XLA_FFI_Error* handle(capturable_t /*tag*/, XLA_FFI_CallFrame* frame,
                                    const char* name, const Function& function,
                                    const Names&... names) noexcept {
  return detail::ffi::handle(detail::ffi::capturable, frame, name, function,
                             detail::binding::prototype<Function>(nullptr), names...);
}

}  // namespace xla
DEVSPAN_DETAIL_END
