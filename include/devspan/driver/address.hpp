// What may be passed as an address, decided at compile time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "devspan/core/traits.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

template <class T>
inline constexpr bool is_wide_integer = std::is_integral_v<T> && sizeof(T) == 8;
template <class T>
inline constexpr bool is_other_number = std::is_arithmetic_v<T> && !is_wide_integer<T>;

}  // namespace detail

/// An address that nobody has checked yet: a pointer or a 64-bit integer such as a `CUdeviceptr`.
class device_address {
 public:
  /// The null address.
  constexpr device_address() noexcept = default;
  /// From a pointer, or from an integer of 64 bits. Any other number does not compile.
  device_address(const void* pointer) noexcept
      : value_(reinterpret_cast<std::uintptr_t>(pointer)) {}

  template <class Integer, DEVSPAN_DETAIL_IF(is_wide_integer<Integer>)>
  constexpr device_address(Integer value) noexcept : value_(static_cast<std::uintptr_t>(value)) {}

  template <class T, DEVSPAN_DETAIL_IF(is_other_number<T>)>
  device_address(T) = delete;  // an address needs a 64-bit integer: use std::uintptr_t

  /// The address.
  [[nodiscard]] constexpr std::uintptr_t value() const noexcept { return value_; }

 private:
  std::uintptr_t value_ = 0;
};

namespace detail {

/// `address` as an integer, if its type could be the address of a `T`.
template <class T, class Address>
std::uintptr_t address_for(Address address) noexcept {
  static_assert(!std::is_floating_point_v<Address>,
                "devspan: a floating-point value cannot hold an address; use std::uintptr_t");
  static_assert(!std::is_integral_v<Address> || sizeof(Address) == 8,
                "devspan: an integer narrower than 64 bits cuts an address short; use "
                "std::uintptr_t or CUdeviceptr");
  if constexpr (std::is_pointer_v<Address>) {
    using pointee = std::remove_pointer_t<Address>;
    static_assert(
        std::is_void_v<pointee> || std::is_void_v<T> || std::is_same_v<const pointee, const T>,
        "devspan: the pointer is to another element type; make a view of that type and "
        "call reinterpret<T>()");
    static_assert(
        std::is_const_v<T> || !std::is_const_v<pointee>,
        "devspan: a const pointer cannot give a mutable view; make the element type const");
  }
  if constexpr (std::is_arithmetic_v<Address>) {
    return static_cast<std::uintptr_t>(address);
  } else {
    return device_address(address).value();
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
