// What `python::def` takes besides a function: names, defaults, documentation and instances.
#pragma once

#include <tuple>
#include <utility>

#include "devspan/views/visit.hpp"

DEVSPAN_DETAIL_BEGIN

/// A list of types, for `DEVSPAN_INSTANCES`.
template <class... Types>
struct types {};

namespace detail::py {

template <class T>
struct arg_with_default {
  const char* name;
  T value;
};

/// Pointers to several instances of one template.
template <class... Functions>
struct instances {
  std::tuple<Functions...> all;
};

template <class... Chosen, class Instantiate>
auto combinations(const Instantiate& instantiate) {
  return std::make_tuple(instantiate(type_tag<Chosen>{}...));
}

template <class... Chosen, class Instantiate, class... Choices, class... Later>
auto combinations(const Instantiate& instantiate, types<Choices...> /*next*/, Later... later) {
  return std::tuple_cat(py::combinations<Chosen..., Choices>(instantiate, later...)...);
}

template <class... Lists, class Instantiate>
auto instances_of(const Instantiate& instantiate) {
  return std::apply([](auto... each) { return instances<decltype(each)...>{{each...}}; },
                    py::combinations<>(instantiate, Lists{}...));
}

}  // namespace detail::py

namespace python {

/// The name of a parameter, for `def`. `arg("eps") = 1e-6` also gives it a default, which is
/// converted to a Python object once.
class arg {
 public:
  /// `def` copies the name.
  explicit arg(const char* name) noexcept : name_(name) {}

  /// The name with a default. `std::nullopt` stands for `None`.
  template <class T>
  auto operator=(T value) const {  // NOLINT(*-assign*): it is Python's way to write a default
    return detail::py::arg_with_default<T>{name_, std::move(value)};
  }

  /// The name.
  [[nodiscard]] const char* name() const noexcept { return name_; }

 private:
  const char* name_;
};

/// What `help` says of a function, for `def`.
class doc {
 public:
  /// `def` copies the text, which is UTF-8.
  explicit doc(const char* text) noexcept : text_(text) {}

  /// The text.
  [[nodiscard]] const char* text() const noexcept { return text_; }

 private:
  const char* text_;
};

}  // namespace python
DEVSPAN_DETAIL_END

/// In place of a function in `python::def`: a template's instance for every combination of the
/// lists, as overloads. `DEVSPAN_INSTANCES(f, types<float, __half>, types<int, long>)` binds four.
#define DEVSPAN_INSTANCES(function, ...)                                                           \
  [] {                                                                                             \
    using ::devspan::types;                                                                        \
    return ::devspan::detail::py::instances_of<__VA_ARGS__>(                                       \
        [](auto... devspan_tags) { return &function<typename decltype(devspan_tags)::type...>; }); \
  }()
