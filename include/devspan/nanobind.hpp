// nanobind casters for the views, the arrays, `stream_ref` and `device_address`, and for
// `std::optional` and `std::vector` of them.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "devspan/python/results.hpp"
#include "devspan/python/signature.hpp"

#if NB_VERSION_MAJOR * 100 + NB_VERSION_MINOR < 202
#error "devspan: the casters need nanobind 2.2 or later."
#endif

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

/// The type of a caster's `cast_flags`.
using nanobind_flags = conditional<(NB_VERSION_MAJOR >= 3), std::uint32_t, std::uint8_t>;

inline void register_nanobind_errors() {
  static bool done = false;  // the GIL guards it
  if (std::exchange(done, true)) return;
  nanobind::register_exception_translator(
      [](const std::exception_ptr& thrown, void* /*payload*/) { translate(thrown); });
}

/// Why a container's caster is about to be told that an element cannot be cast.
inline std::exception_ptr& last_refusal() noexcept {
  static thread_local std::exception_ptr refusal;
  return refusal;
}

/// `from_python` may not throw. So a refusal is kept, and thrown when nanobind asks for the value.
template <class T, class Derived>
class deferring_caster {
 public:
  using Value = T;
  template <class U>
  using Cast = nanobind::detail::movable_cast_t<U>;

  template <class U>
  [[nodiscard]] bool can_cast() const noexcept {
    if (refusal_) last_refusal() = refusal_;
    return !refusal_;
  }

  explicit operator T*() { return &checked(); }
  explicit operator T&() { return checked(); }
  explicit operator T&&() { return std::move(checked()); }

 private:
  friend Derived;
  deferring_caster() = default;

  T& checked() {
    if (refusal_) std::rethrow_exception(refusal_);
    return static_cast<Derived*>(this)->take();
  }

  std::exception_ptr refusal_;
};

template <class T>
class nanobind_caster : public deferring_caster<T, nanobind_caster<T>> {
 public:
  static constexpr auto Name = nanobind::detail::const_name(signature_of<T>::text);

  /// Declines quietly in the no-convert pass, so that another overload may be tried.
  bool from_python(nanobind::handle source, nanobind_flags flags,
                   nanobind::detail::cleanup_list* cleanup) noexcept {
    const bool is_last_pass = has_flag(flags, nanobind::detail::cast_flags::convert);
    try {
      register_nanobind_errors();
      this->refusal_ = nullptr;
      holder_ = argument_.load(source.ptr(), !is_last_pass);
      if (argument_.is_declined()) return false;
      if (has_flag(flags, nanobind::detail::cast_flags::manual)) {
        argument_.outlast_caster(std::move(holder_));  // `nanobind::cast` keeps nothing
      } else if (holder_ && cleanup != nullptr) {
        cleanup->append(holder_.release());
      }
      return true;
    } catch (...) {
      this->refusal_ = std::current_exception();
      return is_last_pass;
    }
  }

  static nanobind::handle from_cpp(const T& value, nanobind::rv_policy /*policy*/,
                                   nanobind::detail::cleanup_list* /*cleanup*/) noexcept {
    return guarded([&] { return to_python(value); });
  }

  T& take() { return argument_.take(); }

 private:
  static bool has_flag(nanobind_flags flags, nanobind::detail::cast_flags flag) noexcept {
    return (flags & static_cast<nanobind_flags>(flag)) != 0;
  }

  argument<T> argument_;
  object holder_;
};

/// nanobind's own caster for a container, which would otherwise drop the reason for a refusal.
template <class Container, class Inner>
class container_caster : public deferring_caster<Container, container_caster<Container, Inner>> {
 public:
  static constexpr auto Name = Inner::Name;

  bool from_python(nanobind::handle source, nanobind_flags flags,
                   nanobind::detail::cleanup_list* cleanup) noexcept {
    last_refusal() = nullptr;
    const bool loaded = inner_.from_python(source, flags, cleanup);
    this->refusal_ = std::exchange(last_refusal(), nullptr);
    return loaded || this->refusal_;
  }

  template <class U>
  static nanobind::handle from_cpp(U&& value, nanobind::rv_policy policy,
                                   nanobind::detail::cleanup_list* cleanup) noexcept {
    return Inner::from_cpp(std::forward<U>(value), policy, cleanup);
  }

  Container& take() noexcept { return inner_.value; }

 private:
  Inner inner_;
};

template <class T>
using optional_caster =
    container_caster<std::optional<T>, nanobind::detail::optional_caster<std::optional<T>>>;
template <class T>
using vector_caster =
    container_caster<std::vector<T>, nanobind::detail::list_caster<std::vector<T>, T>>;

}  // namespace detail::py

namespace python {

/// Makes `devspan::error` raise `TypeError`, `ValueError` or `RuntimeError`. The first use of any
/// caster does this too, so only a module with functions that use none needs the call.
inline void register_errors(const nanobind::module_& /*module*/) {
  detail::py::register_nanobind_errors();
}

}  // namespace python
DEVSPAN_DETAIL_END

NAMESPACE_BEGIN(NB_NAMESPACE)
namespace detail {

#define DEVSPAN_DETAIL_CASTER(parameters, type)                              \
  template <DEVSPAN_DETAIL_UNWRAP parameters>                                \
  struct type_caster<DEVSPAN_DETAIL_UNWRAP type>                             \
      : devspan::detail::py::nanobind_caster<DEVSPAN_DETAIL_UNWRAP type> {}; \
  template <DEVSPAN_DETAIL_UNWRAP parameters>                                \
  struct type_caster<std::optional<DEVSPAN_DETAIL_UNWRAP type>>              \
      : devspan::detail::py::optional_caster<DEVSPAN_DETAIL_UNWRAP type> {}; \
  template <DEVSPAN_DETAIL_UNWRAP parameters>                                \
  struct type_caster<std::vector<DEVSPAN_DETAIL_UNWRAP type>>                \
      : devspan::detail::py::vector_caster<DEVSPAN_DETAIL_UNWRAP type> {};
DEVSPAN_DETAIL_PYTHON_TYPES(DEVSPAN_DETAIL_CASTER)
#undef DEVSPAN_DETAIL_CASTER

}  // namespace detail
NAMESPACE_END(NB_NAMESPACE)

#include "devspan/python/def_nanobind.hpp"
