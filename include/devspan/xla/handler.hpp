// Answers XLA: its question at registration, and then each call. No exception gets out.
#pragma once

#include <exception>

#include "devspan/binding/dispatch.hpp"
#include "devspan/xla/call.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::ffi {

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

/// The whole of a handler. `find(call)` gives the function to call. Returns XLA's error, or null.
template <class Find>
void* serve(const frame& call, std::uint32_t traits, const Find& find) noexcept {
  if (answer_metadata(call, traits)) return nullptr;
  if (call.stage != execute_stage) {
    return make_error(call, invalid_argument, "devspan: register the handler to execute only");
  }
  try {
    xla_call from(call);
    binding::dispatch(find(call), from);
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
