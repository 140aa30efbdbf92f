// Loads and stores on the CPU. Numbers move as themselves, since compilers do not vectorise
// structs.
#pragma once

#include <cstring>
#include <type_traits>

#include "devspan/engine/elements/load_store.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

template <class T>
inline constexpr bool is_plain_number = std::is_arithmetic_v<T> && !is_same<T, bool>;

template <class T>
T read_on_host(uintptr place) noexcept {
  if constexpr (is_plain_number<T>) {
    T value;
    std::memcpy(&value, reinterpret_cast<const void*>(place), sizeof value);
    return value;
  } else {
    return detail::recast<T>(load<bits_of<T>>(place));
  }
}

template <class T>
void write_on_host(uintptr place, const bits_of<T>& bits) noexcept {
  if constexpr (is_plain_number<T>) {
    T value;
    std::memcpy(&value, &bits, sizeof value);
    std::memcpy(reinterpret_cast<void*>(place), &value, sizeof value);
  } else {
    store(place, bits);
  }
}

}  // namespace detail
DEVSPAN_DETAIL_END
