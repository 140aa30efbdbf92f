// One parameter of a kernel from NVRTC: its description for the dispatcher, and its bytes.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#include "devspan/binding/convert.hpp"
#include "devspan/kernel/parameters.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::runtime {

using binding::category;
using binding::form;
using binding::value;
using rtc::role;

/// The nearest float of 16 bits, with ties to even. CUDA's own conversions would need its C++
/// library to build the wheel.
inline std::uint16_t round_to_16_bits(double number, int fraction_bits) noexcept {
  const int bias = (1 << (14 - fraction_bits)) - 1;
  const int infinity = 0x7FFF >> fraction_bits << fraction_bits;
  const int sign = std::signbit(number) ? 0x8000 : 0;
  if (std::isnan(number)) return 0x7FFF;
  if (std::isinf(number)) return static_cast<std::uint16_t>(sign | infinity);
  const int exponent = larger(std::ilogb(number), 1 - bias);
  // The significand's leading 1 adds to the exponent's field, as does a carry from rounding.
  const auto significand =
      static_cast<int>(std::nearbyint(std::ldexp(std::fabs(number), fraction_bits - exponent)));
  const int bits = ((exponent + bias - 1) << fraction_bits) + significand;
  return static_cast<std::uint16_t>(sign | smaller(bits, infinity));
}

/// Writes values one after another.
class byte_writer {
 public:
  explicit byte_writer(char* first) noexcept : next_(first) {}

  void put_bytes(const void* first, index_t count) noexcept {
    std::memcpy(next_, first, magnitude(count));
    next_ += count;
  }
  template <class T>
  void put(const T& item) noexcept {
    put_bytes(&item, sizeof item);
  }

  void put_number(const value& given, dtype type) noexcept {
    if (type == dtype_of<float>) return put(binding::number_from<float>(given));
    if (type == dtype_of<double>) return put(binding::number_from<double>(given));
    if (type == dtype_of<float2>) return put(binding::number_from<float2>(given));
    if (type == dtype_of<double2>) return put(binding::number_from<double2>(given));
    const bool is_bfloat = type.kind == dtype_kind::bfloat;
    if (!is_bfloat && type.kind != dtype_kind::floating) {
      return put_bytes(&given.integer, type.size_bytes());  // CUDA's hosts are little-endian
    }
    const double real = given.is == form::floating        ? given.real
                        : given.is == form::large_integer ? for_rounding(given.bits)
                                                          : for_rounding(given.integer);
    put(round_to_16_bits(real, is_bfloat ? 7 : 10));
  }

  /// A list takes room for one entry even at rank 0.
  void put_dims(dims_ref entries) noexcept {
    for (const index_t entry : entries) put(entry);
    if (entries.empty()) put(index_t{0});
  }

 private:
  char* next_;
};

class kernel_parameter {
 public:
  /// Throws if no argument could ever reach such a parameter.
  explicit kernel_parameter(const rtc::facts& facts) : facts_(facts) {
    const dtype type = rtc::decoded(facts.type);
    const flavor kind = facts.is == role::strided_view      ? flavor::strided
                        : facts.is == role::contiguous_view ? flavor::contiguous
                                                            : flavor::span;
    spec_ = {kind,
             type,
             magnitude(facts.alignment),
             static_cast<int>(facts.count),
             facts.writes != 0,
             false,
             rtc::decoded(facts.vector)};
    if (spec_.named_type().kind == dtype_kind::opaque && is_pointer()) spec_.type.bits = 0;
    require_passable();
  }

  /// The description points to this object.
  [[nodiscard]] binding::parameter describe() const noexcept {
    binding::parameter result;
    result.is_optional = facts_.optional_size > 0;
    if (is_pointer() || is_view()) {
      result.holds = category::view;
      result.spec = &spec_;
      result.use = spec_.writes ? binding::usage::writes : binding::usage::reads;
      result.takes_address = is_pointer();
      return result;
    }
    result.holds = facts_.is == role::bytes ? category::bytes : category_of(spec_.type.kind);
    result.type = spec_.type;
    result.is_enum = facts_.is_enum != 0;
    if (result.is_enum) result.holds = category::integer;
    result.is_list = facts_.is == role::list;
    if (result.is_list) result.least_items = result.most_items = facts_.count;
    if (result.holds >= category::complex && !result.is_list) result.takes_bytes = facts_.size;
    return result;
  }

  [[nodiscard]] index_t size() const noexcept { return larger(facts_.size, facts_.optional_size); }
  [[nodiscard]] bool is_pointer() const noexcept { return facts_.is == role::pointer; }
  [[nodiscard]] const view_spec& spec() const noexcept { return spec_; }

  /// An array that fits, with the elements and the axes that the kernel sees. A pointer has no
  /// axes, so it keeps the array's.
  [[nodiscard]] any_view as_seen(const any_view& given) const noexcept {
    const any_view view = spec_.takes_as_it_is(given.dtype()) ? given : packed(given, spec_);
    if (facts_.is != role::span) return view;
    return {access{},   view.address(),   view.dtype(),       dims<1>{view.size()},
            dims<1>{1}, view.read_only(), access::where(view)};
  }

  /// Writes an argument that fits into `size()` bytes of zeros.
  void pack(const value& given, char* bytes) const noexcept {
    if (facts_.optional_size > 0) bytes[facts_.size] = given.is != form::none ? 1 : 0;
    byte_writer writer(bytes);
    switch (given.is) {
      case form::none: return is_view() ? pack_view(writer, view_of_nothing()) : void();
      case form::bytes: return writer.put_bytes(given.text, given.size);
      case form::address: return writer.put(given.bits);
      case form::array: return pack_array(writer, given.array->view);
      case form::list:
        for (index_t at = 0; at < given.size; ++at) writer.put_number(given.items[at], spec_.type);
        return;
      default: return writer.put_number(given, spec_.type);
    }
  }

  /// Puts the default that `rtc::describe_default` described.
  void give_default(const std::vector<index_t>& numbers, binding::result_sink& sink) const {
    if (numbers.empty()) return sink.put(binding::value_of_form(form::none));
    if (facts_.is == role::list) sink.put(binding::list_value(nullptr, facts_.count, form::tuple));
    for (std::size_t at = 0; at < numbers.size(); at += 2) {
      sink.put(value_from_bits(numbers[at], numbers[at + 1]));
    }
  }

 private:
  static category category_of(dtype_kind kind) noexcept {
    switch (kind) {
      case dtype_kind::boolean: return category::boolean;
      case dtype_kind::signed_integer:
      case dtype_kind::unsigned_integer: return category::integer;
      case dtype_kind::complex: return category::complex;
      default: return category::floating;
    }
  }

  [[nodiscard]] bool is_view() const noexcept {
    return facts_.is >= role::span && facts_.is <= role::strided_view;
  }

  void require_passable() const {
    if (facts_.is == role::host_view) {
      fail(errc::dtype_mismatch,
           "expected a view of GPU memory, got a host_view; take a strided_view");
    }
    if (facts_.is == role::view_of_any_rank) {
      fail(errc::dtype_mismatch, "expected a view of a fixed rank, got any_rank; give it a rank");
    }
    if (is_view() && spec_.named_type().kind == dtype_kind::opaque) {
      fail(errc::dtype_mismatch, "expected a view of elements that an array can have, got ",
           type_name{spec_.type}, " ones; specialise dtype_traits for your type");
    }
  }

  [[nodiscard]] value value_from_bits(index_t first, index_t second) const noexcept {
    switch (describe().holds) {
      case category::boolean: return binding::bool_value(first != 0);
      case category::floating: return binding::float_value(recast<double>(first));
      case category::complex:
        return binding::float_value(recast<double>(first), form::complex, recast<double>(second));
      default:
        return spec_.type.kind == dtype_kind::signed_integer
                   ? binding::signed_value(first)
                   : binding::unsigned_value(static_cast<uintptr>(first));
    }
  }

  [[nodiscard]] any_view view_of_nothing() const noexcept {
    const index_t zeros[max_rank] = {};
    return {access{}, 0, spec_.type, {zeros, spec_.rank}, {zeros, spec_.rank}, false, placement{}};
  }

  void pack_array(byte_writer writer, const any_view& given) const noexcept {
    if (is_pointer()) return writer.put(given.empty() ? 0 : given.address());
    const bool is_as_seen = given.rank() == spec_.rank && spec_.takes_as_it_is(given.dtype());
    is_as_seen ? pack_view(writer, given) : pack_view(writer, as_seen(given));
  }

  /// The members of a typed view, in the order of its bases.
  void pack_view(byte_writer writer, const any_view& view) const noexcept {
    static_assert(sizeof(device_span<char>) == sizeof(placement) + 2 * sizeof(index_t));
    static_assert(sizeof(strided_view<char, 0>) == sizeof(placement) + 3 * sizeof(index_t));
    writer.put(access::where(view));
    writer.put_dims(view.shape());
    if (spec_.kind == flavor::strided) writer.put_dims(view.strides());
    writer.put(view.address());
  }

  rtc::facts facts_;
  view_spec spec_{};  ///< for a number, only its type counts
};

}  // namespace detail::runtime
DEVSPAN_DETAIL_END
