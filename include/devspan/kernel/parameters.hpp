// How a kernel that NVRTC compiled tells the package's runtime about its parameters.
//
// NVRTC runs no host code, but it reports mangled names. So the facts are spelled as the integer
// arguments of a template, and read back from the name of a variable. The interface is private.
#pragma once

#include "devspan/core/vector_types.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
template <int N>
class dims;
DEVSPAN_DETAIL_BEGIN_BY_MODE
template <class T>
class device_span;
template <class T, int N>
class contiguous_view;
template <class T, int N>
class strided_view;
template <class T, int N>
class host_view;
DEVSPAN_DETAIL_END_BY_MODE

namespace detail::rtc {

/// How an argument reaches a parameter. The last two can never be passed.
enum class role : index_t {  // NOLINT(performance-enum-size): one of the integers of `facts`
  number,
  list,
  span,
  contiguous_view,
  strided_view,
  pointer,
  bytes,
  host_view,
  view_of_any_rank,
};

/// A `dtype` as one integer.
DEVSPAN_HOST_DEVICE constexpr index_t encoded(dtype type) noexcept {
  return static_cast<index_t>(type.kind) | index_t{type.bits} << 8 | index_t{type.lanes} << 16;
}
DEVSPAN_HOST_DEVICE constexpr dtype decoded(index_t type) noexcept {
  return {static_cast<dtype_kind>(type & 255), static_cast<unsigned char>(type >> 8),
          static_cast<unsigned>(type >> 16)};
}

/// One parameter, without any optional around it. The runtime copies the integers into this.
struct facts {
  role is = role::bytes;
  index_t size = 0;       ///< in bytes
  index_t type = 0;       ///< of a number, a list's item or an array's element
  index_t vector = 0;     ///< the lanes of an array's element
  index_t alignment = 1;  ///< of an array's element
  index_t count = 0;      ///< a view's rank, or a list's length
  index_t writes = 0;
  index_t is_enum = 0;
  index_t optional_size = 0;  ///< with the flag that follows the value; 0 if there is no optional
};

#ifdef __CUDACC_RTC__

template <index_t... Values>
struct numbers {
  template <index_t... More>
  __device__ constexpr numbers<Values..., More...> operator+(numbers<More...> /*more*/) const {
    return {};
  }
};

/// The variable whose mangled name holds the numbers.
template <class Numbers>
__device__ char marker;

template <class T, class = void>
inline constexpr bool is_complete = false;
template <class T>
inline constexpr bool is_complete<T, decltype(void(sizeof(T)))> = true;

template <class T>
inline constexpr bool is_scalar = is_integral<T> || is_complex<T> || __is_enum(T) ||
                                  is_one_of<T, float, double, __half, __nv_bfloat16>;

template <class T>
__device__ constexpr facts of_elements(role is, index_t count) {
  facts result{is};
  result.count = count;
  result.writes = !is_const<T>;
  if constexpr (is_complete<T>) {
    result.type = encoded(dtype_of<T>);
    result.vector = encoded(vector_type_of<T>());
    result.alignment = alignof(T);
  } else {
    result.type = encoded(dtype{});
  }
  if (count < 0) result.is = role::view_of_any_rank;
  return result;
}

template <class T>
__device__ constexpr facts of_numbers(role is, index_t count) {
  facts result{is};
  result.count = count;
  result.is_enum = __is_enum(T);
  if constexpr (__is_enum(T)) {
    result.type = encoded(builtin_dtype<__underlying_type(T)>());
  } else {
    result.type = encoded(builtin_dtype<T>());
  }
  return result;
}

/// `cuda::std::optional` and `cuda::std::array` are known by their members, which spares everyone
/// their headers.
template <class T, class = void>
inline constexpr bool is_optional = false;
template <template <class> class Optional, class T>
inline constexpr bool
    is_optional<Optional<T>, decltype(void(some<Optional<T>>().value_or(*some<Optional<T>>())))> =
        sizeof(Optional<T>) == sizeof(T) + alignof(T);

template <class T, class = void>
struct plain {
  static constexpr facts value = is_scalar<T> ? of_numbers<T>(role::number, 1) : facts{};
};
template <template <class, uintptr> class Array, class T, uintptr N>
struct plain<Array<T, N>,
             decltype(some<Array<T, N>>().fill(some<T>()),
                      void(when<is_scalar<T> && sizeof(Array<T, N>) == N * sizeof(T)>{}))> {
  static constexpr facts value = of_numbers<T>(role::list, N);
};
template <int N>
struct plain<dims<N>> {
  static constexpr facts value = N < 0 ? facts{} : of_numbers<index_t>(role::list, N);
};
template <class T>
struct plain<T*> {
  static constexpr facts value = of_elements<T>(role::pointer, 1);
};
template <class T, uintptr N>
struct plain<T (*)[N]> : plain<T*> {};
template <class T>
struct plain<device_span<T>> {
  static constexpr facts value = of_elements<T>(role::span, 1);
};
template <class T, int N>
struct plain<contiguous_view<T, N>> {
  static constexpr facts value = of_elements<T>(role::contiguous_view, N);
};
template <class T, int N>
struct plain<strided_view<T, N>> {
  static constexpr facts value = of_elements<T>(role::strided_view, N);
};
template <class T, int N>
struct plain<host_view<T, N>> {
  static constexpr facts value = {role::host_view};
};

template <class T>
__device__ constexpr facts facts_of() {
  if constexpr (is_optional<T>) {
    facts result = facts_of<typename T::value_type>();
    result.optional_size = sizeof(T);
    return result;
  } else {
    facts result = plain<T>::value;
    result.size = sizeof(T);
    return result;
  }
}

template <class T>
__device__ constexpr auto numbers_for() {
  constexpr facts it = facts_of<T>();
  return numbers<static_cast<index_t>(it.is), it.size, it.type, it.vector, it.alignment, it.count,
                 it.writes, it.is_enum, it.optional_size>{};
}

/// The facts of each parameter in turn.
template <class... Parameters>
__device__ constexpr auto describe(void (* /*kernel*/)(Parameters...)) {
  return (numbers<>{} + ... + numbers_for<Parameters>());
}

/// The type in which a default is worked out. CUDA's narrow floats are no constants.
template <class T>
using constant = conditional<is_one_of<remove_cv<T>, __half, __nv_bfloat16>, double, remove_cv<T>>;

/// An integer as it is, and a float as the bits of a double. A complex number has two parts.
template <class T>
__device__ constexpr index_t bits_of_number(const T& number, bool is_imaginary) {
  if constexpr (is_one_of<T, float2, double2>) {
    return bits_of_number(is_imaginary ? number.y : number.x, false);
  } else if constexpr (is_complex<T>) {
    return bits_of_number(is_imaginary ? number.imag() : number.real(), false);
  } else if constexpr (is_one_of<T, float, double>) {
    const double part = is_imaginary ? 0.0 : static_cast<double>(number);
    return __builtin_bit_cast(index_t, part);
  } else {
    return static_cast<index_t>(number);
  }
}

template <class T>
__device__ constexpr index_t bits_of_default(const T& given, int item, bool is_imaginary) {
  if constexpr (is_optional<T>) {
    return bits_of_default(*given, item, is_imaginary);
  } else if constexpr (plain<T>::value.is == role::list) {
    return bits_of_number(given[item], is_imaginary);
  } else {
    return bits_of_number(given, is_imaginary);
  }
}

/// How many numbers a default holds. It has none if it is null or empty, which stands for `None`.
/// It is -1 if Python has no such value.
template <class T>
__device__ constexpr index_t items_in_default(const T& given) {
  constexpr facts it = facts_of<T>();
  constexpr bool has_numbers = it.is == role::number || it.is == role::list;
  if constexpr (is_optional<T>) {
    return !given.has_value() ? 0 : has_numbers ? it.count : -1;
  } else if constexpr (it.is == role::pointer) {
    return given == nullptr ? 0 : -1;
  } else if constexpr (it.is >= role::span && it.is <= role::strided_view) {
    return given.data() == nullptr ? 0 : -1;
  } else {
    return has_numbers ? it.count : -1;
  }
}

/// Two numbers for each item of the default that a function returns.
template <auto Given, int From = 0>
__device__ constexpr auto describe_default() {
  static_assert(items_in_default(Given()) >= 0);
  if constexpr (From < items_in_default(Given())) {
    return numbers<bits_of_default(Given(), From, false), bits_of_default(Given(), From, true)>{} +
           describe_default<Given, From + 1>();
  } else {
    return numbers<>{};
  }
}

#endif

}  // namespace detail::rtc
DEVSPAN_DETAIL_END_SHARED
