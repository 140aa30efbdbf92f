// The few type traits that the views need. NVRTC has no standard library, and libcu++ would cost
// every includer a second of compile time.
#pragma once

#include "devspan/core/config.hpp"

struct float2;
struct double2;
// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's names, declared to spare everyone its headers
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x2_e5m2;
struct __nv_fp8x4_e4m3;
struct __nv_fp8x4_e5m2;
struct __nv_fp4x2_e2m1;
// NOLINTEND(bugprone-reserved-identifier)

// Makes a variable template private to each library. nvcc 12.0 drops `inline` from one, and then
// objects to its visibility.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ < 13
#define DEVSPAN_DETAIL_LOCAL_VARIABLE static
#else
#define DEVSPAN_DETAIL_LOCAL_VARIABLE DEVSPAN_DETAIL_LOCAL inline
#endif

// As the last template parameter, what C++20 would write as `requires condition`. The condition is
// one variable template of `detail`, and the declaration's comment says it in words.
#define DEVSPAN_DETAIL_IF(...) ::devspan::detail::when<::devspan::detail::__VA_ARGS__> = 0

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

template <class...>
inline constexpr bool always_false = false;

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <class T, class... Candidates>
inline constexpr bool is_one_of = (is_same<T, Candidates> || ...);

template <class T>
inline constexpr bool is_const = is_same<T, const T>;

template <class T>
inline constexpr bool is_integer =
    is_one_of<T, char, signed char, unsigned char, short, unsigned short, int, unsigned, long,
              unsigned long, long long, unsigned long long>;

template <class T>
inline constexpr bool is_integral =
    is_integer<T> || is_one_of<T, bool, wchar_t, char16_t, char32_t, decltype(u8'a')>;

template <class Integer>
inline constexpr bool is_signed = static_cast<Integer>(-1) < static_cast<Integer>(1);

template <class... Types>
inline constexpr bool are_integers = (is_integer<Types> && ...);

/// Whether the types are integers, and there are from `Least` to `Most` of them.
template <int Least, int Most, class... Types>
inline constexpr bool are_so_many_integers =
    are_integers<Types...> && Least <= int{sizeof...(Types)} && int{sizeof...(Types)} <= Most;

template <bool Condition, class Then, class Else>
struct choose {
  using type = Then;
};
template <class Then, class Else>
struct choose<false, Then, Else> {
  using type = Else;
};
template <bool Condition, class Then, class Else>
using conditional = typename choose<Condition, Then, Else>::type;

template <bool Condition>
struct enabler {};
template <>
struct enabler<true> {
  using type = int;
};
/// As a template parameter, `when<condition> = 0` removes an overload unless the condition holds.
template <bool Condition>
using when = typename enabler<Condition>::type;

template <class T>
struct strip_const {
  using type = T;
};
template <class T>
struct strip_const<const T> {
  using type = T;
};
template <class T>
using remove_const = typename strip_const<T>::type;

template <class T>
struct strip_volatile {
  using type = T;
};
template <class T>
struct strip_volatile<volatile T> {
  using type = T;
};
template <class T>
using remove_cv = typename strip_volatile<remove_const<T>>::type;

/// `To`, const if `From` is.
template <class From, class To>
using like_const = conditional<is_const<From>, const To, To>;

/// CUDA's pairs of 16-bit floats are plain bits, though they spell out their copy constructors.
template <class T>
inline constexpr bool is_plain_data =
    __is_trivially_copyable(T) || is_one_of<remove_const<T>, __half2, __nv_bfloat162>;

/// For unevaluated expressions, like `std::declval`.
template <class T>
DEVSPAN_HOST_DEVICE T& some() noexcept;

/// The type of a complex number's parts, or `void`. The three `complex` templates are recognised
/// by their members, which spares everyone their headers.
template <class T, class = void>
struct complex_part {
  using type = void;
};
template <template <class> class Complex, class Real>
struct complex_part<Complex<Real>, decltype(void(some<Complex<Real>>().imag()))> {
  using type =
      conditional<is_one_of<Real, float, double> && sizeof(Complex<Real>) == 2 * sizeof(Real), Real,
                  void>;
};
template <>
struct complex_part<float2> {
  using type = float;
};
template <>
struct complex_part<double2> {
  using type = double;
};
template <class T>
using part_of = typename complex_part<remove_const<T>>::type;

template <class T>
inline constexpr bool is_complex = !is_same<part_of<T>, void>;

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
