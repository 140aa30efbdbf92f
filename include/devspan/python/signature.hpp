// How a parameter is shown in a function's signature, worked out at compile time.
#pragma once

#include "devspan/python/argument.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class fixed_text {
 public:
  constexpr fixed_text& operator<<(const char* part) noexcept {
    while (*part != '\0') letters[size++] = *part++;
    return *this;
  }

  constexpr fixed_text& operator<<(std::uint32_t number) noexcept {
    std::uint32_t unit = 1;
    while (number / unit >= 10) unit *= 10;
    for (; unit > 0; unit /= 10) letters[size++] = static_cast<char>('0' + number / unit % 10);
    return *this;
  }

  char letters[144] = {};
  std::size_t size = 0;
};

constexpr fixed_text spell(const view_spec& wanted) noexcept {
  fixed_text text;
  text << (wanted.kind == flavor::host ? "HostArray[dtype=" : "DeviceArray[dtype=");
  const dtype type = wanted.named_type();
  const dtype_names kind = names_of_kind(type.kind);
  text << (kind.stem != nullptr ? kind.stem : type.bits == 0 ? "any" : "custom");
  if (kind.stem != nullptr && type != dtype_of<bool>) {
    text << std::uint32_t{type.bits} << kind.suffix;
    if (type.lanes != 1) text << lanes_mark(type) << type.lanes;
  }
  if (!wanted.takes_any_rank()) {
    text << ", rank=" << static_cast<std::uint32_t>(wanted.rank);
  }
  if (wanted.kind <= flavor::contiguous) text << ", contiguous=True";
  return text << (wanted.writes ? ", writable=True]" : ", writable=False]");
}

/// The words as a type that a stub may contain.
constexpr fixed_text annotated(const char* words) noexcept {
  return fixed_text() << "typing.Annotated[typing.Any, '" << words << "']";
}

template <class T, class View = view_type_of<T>>
constexpr fixed_text spell() noexcept {
  if constexpr (view_traits<View>::is_view) {
    return annotated(spell(view_spec_of<View>).letters);
  } else if constexpr (is_same<T, device_address>) {
    return fixed_text() << "typing.SupportsIndex";
  } else {
    return annotated(is_same<T, stream_ref> ? "Stream | int | None" : "Array");
  }
}

template <class T, class Indices = std::make_index_sequence<spell<T>().size>>
struct signature_of;

/// The binders take the text as an array of exactly its size.
template <class T, std::size_t... I>
struct signature_of<T, std::index_sequence<I...>> {
  static constexpr fixed_text whole = spell<T>();
  static constexpr char text[] = {whole.letters[I]..., '\0'};
};

}  // namespace detail::py
DEVSPAN_DETAIL_END

/// Calls X(template parameters, type) for each type that has a caster. Both come in parentheses.
#define DEVSPAN_DETAIL_PYTHON_TYPES(X)                  \
  X((class T), (devspan::device_span<T>))               \
  X((class T, int N), (devspan::contiguous_view<T, N>)) \
  X((class T, int N), (devspan::strided_view<T, N>))    \
  X((class T, int N), (devspan::host_view<T, N>))       \
  X((class T, int N), (devspan::device_array<T, N>))    \
  X((class T), (devspan::python::detached<T>))          \
  X((), (devspan::any_view))                            \
  X((), (devspan::any_array))                           \
  X((), (devspan::stream_ref))                          \
  X((), (devspan::device_address))
#define DEVSPAN_DETAIL_UNWRAP(...) __VA_ARGS__
