// The views that take part in a piece of work, reduced to what ordering needs of them.
#pragma once

#include <initializer_list>
#include <new>
#include <optional>
#include <type_traits>

#include "devspan/views/any_view.hpp"
#include "devspan/views/operand.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// One view's part in a piece of work.
struct participant {
  template <class View>
  explicit participant(const View& view) noexcept
      : where(access::where(view)), has_memory(where.for_device && !view.empty()) {}

  placement where;
  bool has_memory;  ///< empty views and host views need no ordering and match any device
};

/// The most streams that one piece of work may involve.
inline constexpr int max_participants = 32;

/// A borrowed list. The first is the output.
class participants {
 public:
  participants(const participant* first, const participant* last) noexcept
      : first_(first), last_(last) {}
  participants(std::initializer_list<participant> list) noexcept
      : participants(list.begin(), list.end()) {}

  [[nodiscard]] const participant* begin() const noexcept { return first_; }
  [[nodiscard]] const participant* end() const noexcept { return last_; }

 private:
  const participant* first_;
  const participant* last_;
};

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

/// An operand, or a `std::optional` or a container of them.
template <class T, class = void>
inline constexpr bool holds_operands = is_operand<T>;
template <class T>
inline constexpr bool holds_operands<T, std::void_t<typename T::value_type>> =
    is_operand<T> || is_operand<typename T::value_type>;

/// The participants of a user's own work. Those that are placed alike count once.
class participant_set {
 public:
  participant_set() noexcept {}  // NOLINT(*-use-equals-default): that would be deleted

  template <class... Operands>
  explicit participant_set(const Operands&... operands) {
    (add(operands), ...);
  }

  template <class Operands>
  void add(const Operands& operands) {
    if constexpr (is_operand<Operands>) {
      static_assert(!view_traits<view_type_of<Operands>>::is_host,
                    "devspan: a kernel cannot use a host_view; copy it to the GPU first");
      if constexpr (is_same<view_type_of<Operands>, any_view>) {
        if (!operands.empty()) require_device_access(view_of(operands));
      }
      insert(participant(view_of(operands)));
    } else if constexpr (is_optional<Operands>) {
      if (operands) add(*operands);
    } else {
      for (const auto& operand : operands) add(operand);
    }
  }

  /// Whether any of them has memory.
  [[nodiscard]] bool has_memory() const noexcept {
    return size_ > 1 || (size_ == 1 && items_[0].has_memory);
  }
  void clear() noexcept { size_ = 0; }

  operator participants() const noexcept { return {items_, items_ + size_}; }

 private:
  void insert(const participant& item) {
    // An empty view matters only as the first, where it may be all there is to go by.
    if (!item.has_memory && size_ > 0) return;
    for (const participant& present : participants(*this)) {
      const placement& a = present.where;
      const placement& b = item.where;
      const bool is_alike = a.stream == b.stream && a.context == b.context && a.device == b.device;
      if (present.has_memory && is_alike && a.kind == b.kind) return;
    }
    if (size_ == max_participants) {
      fail(errc::unsupported, "expected views on at most ", max_participants,
           " streams, got more; order the others yourself, and bind their views with on(stream)");
    }
    new (&items_[size_++]) participant(item);
  }

  int size_ = 0;
  union {  // left unmade, since most work has one stream
    participant items_[max_participants];
  };
};

}  // namespace detail
DEVSPAN_DETAIL_END
