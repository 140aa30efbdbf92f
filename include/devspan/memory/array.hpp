// Views that share the ownership of their memory.
#pragma once

#include <type_traits>
#include <utility>

#include "devspan/driver/work_scope.hpp"
#include "devspan/memory/allocation.hpp"
#include "devspan/memory/array_base.hpp"
#include "devspan/memory/foreign_resource.hpp"
#include "devspan/memory/rebound_resource.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

template <class View>
const shared_resource& owner_of(const array_base<View>& array) noexcept {
  return access::owner(array);
}

template <class Owner, class Pointer>
DEVSPAN_DETAIL_LOCAL shared_resource keep_alive(const placement& where, Owner owner, Pointer data) {
  if constexpr (is_array<Owner>) {
    const shared_resource& original = detail::owner_of(owner);
    const bool has_context = owner.context() == where.context;
    // Another array on the same stream already waits for everything that this one would.
    if (has_context && owner.stream() == where.stream) return original;
    if (has_context && original && !original->may_block() && is_in_context(where)) {
      return shared_resource(new rebound_resource(where, original));
    }
  }
  return shared_resource(new foreign_resource<Owner, Pointer>(where, std::move(owner), data));
}

}  // namespace detail

/// A `strided_view<T, N>` and a shared owner. Copies are cheap and share the elements. `N` is 1
/// unless given, and may be `any_rank`.
///
/// The memory goes when the last copy does, but not before the work queued on the array's stream is
/// done with it. That stream must outlive the array. Dropping memory from `allocate` or from Python
/// never blocks; releasing an owner of your own blocks the host until that is safe.
template <class T, int N>
class device_array : public detail::array_base<strided_view<T, N>> {
  using base = detail::array_base<strided_view<T, N>>;

 public:
  using element_type = T;                     ///< const if the array is read-only
  using value_type = std::remove_const_t<T>;  ///< `T` without its const
  using base::base;

  /// An array of nothing.
  device_array() = default;

  /// Keeps `owner` for as long as the array needs its memory. The owner is any object, or a
  /// callback that takes nothing or the view's `data()` and is called exactly once.
  template <class Owner>
  DEVSPAN_DETAIL_LOCAL device_array(const strided_view<T, N>& view, Owner owner)
      : base(detail::access{}, view,
             detail::keep_alive(detail::access::where(view), std::move(owner), view.data())) {}

  /// Adds const, or forgets the rank.
  template <
      class U, int M,
      std::enable_if_t<std::is_convertible_v<strided_view<U, M>, strided_view<T, N>>, int> = 0>
  device_array(const device_array<U, M>& other) noexcept
      : base(detail::access{}, other.view(), detail::owner_of(other)) {}

  /// Uninitialised row-major memory, in stream order. Without `device`, it is on the stream's
  /// device, which for a default stream is the current one. It may be called during a graph
  /// capture. If there is no room, it waits for every array that was dropped and frees it, and only
  /// then throws `cuda_error`.
  [[nodiscard]] DEVSPAN_DETAIL_LOCAL static device_array allocate(const dims<N>& shape,
                                                                  stream_ref stream = {},
                                                                  int device = -1) {
    detail::require_count(shape, sizeof(T));
    auto [view, owner] =
        detail::allocate(dtype_of<T>, shape, detail::placement_for(stream, device));
    return {detail::access{}, detail::assume<strided_view<T, N>>(view), std::move(owner)};
  }

  /// The element at index (0, 0, ...).
  [[nodiscard]] T* data() const noexcept { return this->view().data(); }

  /// All the elements as one axis. Throws `not_contiguous` unless the array is row-major, and does
  /// not compile on a temporary.
  [[nodiscard]] device_span<T> span() const& { return this->view().span(); }
  void span() const&& = delete;  // the span would outlive the temporary array: name the array
};

/// An `any_view` and a shared owner, whose memory lasts as a `device_array`'s does.
class any_array : public detail::array_base<any_view> {
 public:
  using array_base::array_base;

  /// An array of nothing.
  any_array() = default;

  /// As for `device_array`; a callback takes nothing or a `void*`.
  template <class Owner>
  DEVSPAN_DETAIL_LOCAL any_array(const any_view& view, Owner owner)
      : array_base(detail::access{}, view,
                   detail::keep_alive(detail::access::where(view), std::move(owner),
                                      reinterpret_cast<void*>(view.address()))) {}

  /// Any `device_array` converts, and shares its owner.
  template <class T, int N>
  any_array(const device_array<T, N>& typed) noexcept
      : array_base(detail::access{}, typed.view(), detail::owner_of(typed)) {}

  /// The element type.
  [[nodiscard]] devspan::dtype dtype() const noexcept { return view().dtype(); }
  /// Whether it gives only arrays of const elements.
  [[nodiscard]] bool read_only() const noexcept { return view().read_only(); }

  using array_base::reinterpret;
  /// The same bytes as elements of another type, as by `any_view::reinterpret`.
  [[nodiscard]] any_array reinterpret(devspan::dtype type) const {
    return share(view().reinterpret(type));
  }

  /// A `device_array` that shares the owner, after the checks of `any_view::as`. A refusal opens
  /// with `name`.
  template <class Array>
  [[nodiscard]] Array as(const char* name = nullptr) const {
    static_assert(detail::is_array<Array>,
                  "devspan: any_array::as gives a device_array; for a view, use view().as<View>()");
    detail::require_viewable(view(), detail::view_spec_of<Array>, name);
    return share(detail::assume<typename Array::view_type>(view()));
  }
};

DEVSPAN_DETAIL_END_SHARED
