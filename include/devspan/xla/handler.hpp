// Answers XLA: its question at registration, and then each call. No exception gets out.
#pragma once

#include <exception>
#include <tuple>
#include <utility>

#include "devspan/binding/refusal.hpp"
#include "devspan/xla/reader.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

/// XLA owns every buffer, so a function can neither keep an array nor return one.
constexpr bool is_readable(const binding::parameter& wanted) noexcept {
  if (wanted.kind == binding::category::view) return true;
  return wanted.kind <= binding::category::floating && wanted.held_in != binding::container::list;
}

template <class Prototype>
inline constexpr bool is_callable = false;
template <class... Parameters>
inline constexpr bool is_callable<void (*)(Parameters...)> =
    (is_readable(binding::classify<Parameters>()) && ...);

/// Reads the arguments and calls `function`. If one is refused, adds the reason to `refused` and
/// returns false.
template <class Function, class... Parameters>
bool try_call(const frame& call, const placement& where, const Function& function,
              void (* /*prototype*/)(Parameters...), const char* function_name,
              const std::string* names, binding::refusals& refused) {
  reader arguments(call, where, names);
  try {
    // Braces make the reads happen from left to right.
    std::tuple<std::decay_t<Parameters>...> values{arguments.next<std::decay_t<Parameters>>()...};
    arguments.finish();
    std::apply([&](auto&... value) { function(std::forward<Parameters>(value)...); }, values);
    return true;
  } catch (const error& refusal) {
    const int position = arguments.position();
    if (position == static_cast<int>(sizeof...(Parameters))) {
      binding::fail_in(function_name, refusal);
    }
    refused.add(position, names[position], refusal.code(), binding::reason_of(refusal));
    return false;
  }
}

DEVSPAN_DETAIL_COLD inline void* make_error(const frame& call, int code,
                                            const char* message) noexcept {
  new_error request{{sizeof(new_error), nullptr}, message, code};
  return call.api->create_error(&request);
}

/// Whether XLA only asks what the handler is; if so, it has been told.
inline bool answer_metadata(const frame& call, std::uint32_t traits) noexcept {
  const auto* request = static_cast<const extension*>(call.head.extension);
  if (request == nullptr || request->type != metadata_request) return false;
  // XLA refuses a later version than its own.
  const int running = call.api != nullptr ? call.api->running.minor_number : oldest_minor_version;
  request->answer->built_for = {
      {sizeof(version), nullptr}, major_version, running < minor_version ? running : minor_version};
  request->answer->traits = traits;
  return true;
}

/// The whole of a handler, around `body(call, where)`. Returns XLA's error, or null.
template <class Body>
void* serve(const frame& call, std::uint32_t traits, const Body& body) noexcept {
  if (answer_metadata(call, traits)) return nullptr;
  if (call.stage != execute_stage) {
    return make_error(call, invalid_argument, "devspan: register the handler to execute only");
  }
  try {
    body(call, placement_of(call));
    return nullptr;
  } catch (const error& refusal) {
    return make_error(call, refusal.code() == errc::cuda ? internal_error : invalid_argument,
                      refusal.what());
  } catch (const std::exception& other) {
    return make_error(call, internal_error, other.what());
  } catch (...) {
    return make_error(call, internal_error, "devspan: the function threw an unknown exception");
  }
}

}  // namespace detail::ffi
DEVSPAN_DETAIL_END
