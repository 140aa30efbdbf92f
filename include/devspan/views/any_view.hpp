// `any_view`, and the checks through which it becomes a typed view.
#pragma once

#include <optional>
#include <string>

#include "devspan/views/view_spec.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// The C++ type that is like `wanted`, but has the elements and the rank of `view`.
DEVSPAN_DETAIL_COLD inline std::string fitting_type(const any_view& view, const char* element,
                                                    const view_spec& wanted) {
  constexpr const char* names[] = {"device_span", "contiguous_view", "strided_view", "host_view"};
  std::string text = wanted.is_array ? "device_array" : names[static_cast<int>(wanted.kind)];
  text += concat(wanted.writes ? "<" : "<const ", element);
  if (wanted.kind == flavor::span) return text + ">";
  return text + (wanted.rank == any_rank ? ", any_rank>" : concat(", ", view.rank(), ">"));
}

/// Advice about `view`. Unless the message has a `name` for it, a bound function adds the
/// argument's.
inline advice about(const any_view& view, const char* name, remedy kind,
                    const char* words) noexcept {
  return {kind, words, name == nullptr ? reinterpret_cast<const void*>(view.address()) : nullptr};
}

[[noreturn]] DEVSPAN_DETAIL_COLD inline void fail_dtype(const any_view& view,
                                                        const view_spec& wanted, const char* name) {
  if (wanted.has_lanes() && wanted.type.kind != dtype_kind::complex) {
    const std::string words =
        concat("pass ", type_name{wanted.lane()}, " with a last axis of ", wanted.vector.lanes);
    fail(about(view, name, remedy::convert, words.c_str()), errc::dtype_mismatch, named{name},
         "expected ", type_name{wanted.vector}, " elements, got ", type_name{view.dtype()}, " ",
         summary{view});
  }
  std::string words = "convert the array";
  if (const char* spelling = names_of(view.dtype()).cpp) {
    words += " or use " + fitting_type(view, spelling, wanted);
  }
  if (wanted.type.kind == dtype_kind::opaque) words = "specialise dtype_traits for your type";
  fail(about(view, name, remedy::convert, words.c_str()), errc::dtype_mismatch, named{name},
       "expected ", type_name{wanted.type}, " elements, got ", type_name{view.dtype()}, " ",
       summary{view});
}

inline void require_device_access(const any_view& view, const char* name = nullptr) {
  if (access::where(view).for_device) return;
  fail(about(view, name, remedy::move_to_gpu, "move it to the GPU, or use a host_view"),
       errc::wrong_memory, named{name}, "expected GPU memory, got data on the host ",
       summary{view});
}

inline void require_not_read_only(const any_view& view, const char* name) {
  if (!view.read_only()) return;
  fail(errc::read_only, named{name},
       "expected writable data, got an array that is read-only or flagged as a copy ",
       summary{view}, "; use a view of const elements, or pass a writable array");
}

/// The view is not empty.
inline void require_distinct_elements(const any_view& view, const char* name) {
  const overlap found = find_self_overlap(view.shape(), view.strides());
  if (found == overlap::no) return;
  fail(errc::overlap, named{name}, "expected distinct elements to write to, got shape ",
       tuple_of{view.shape()}, " with strides ", tuple_of{view.strides()}, ", whose axes ",
       found == overlap::yes ? "overlap" : "may overlap",
       "; use a view of const elements, or pass a copy");
}

/// The checks of a view whose memory and element type are right.
inline std::optional<errc> find_misfit_in_layout(const any_view& view,
                                                 const view_spec& wanted) noexcept {
  if (!wanted.takes_any_rank() && view.rank() != wanted.rank) return errc::rank_mismatch;
  if (wanted.writes && view.read_only()) return errc::read_only;
  if (view.empty()) return {};
  if ((view.address() & (wanted.alignment - 1)) != 0) return errc::misaligned;
  if (view.is_contiguous()) return {};
  if (wanted.writes && find_self_overlap(view.shape(), view.strides()) != overlap::no) {
    return errc::overlap;
  }
  if (wanted.kind <= flavor::contiguous) return errc::not_contiguous;
  return {};
}

/// Every check that needs no driver. Returns the code of the first that fails, if one does.
inline std::optional<errc> find_misfit(const any_view& view, const view_spec& wanted) noexcept {
  const placement& where = access::where(view);
  if (!(wanted.kind == flavor::host ? where.for_host : where.for_device)) return errc::wrong_memory;
  if (wanted.takes_as_it_is(view.dtype())) return find_misfit_in_layout(view, wanted);
  if (!has_lanes_as_axis(view, wanted)) return errc::dtype_mismatch;
  if (!can_pack_lanes(view)) return errc::not_contiguous;
  return find_misfit_in_layout(packed(view, wanted), wanted);
}

/// Throws the error for what `find_misfit` found.
DEVSPAN_DETAIL_COLD inline void explain_misfit(errc misfit, const any_view& view,
                                               const view_spec& wanted, const char* name) {
  const int lane_axes = has_lanes_as_axis(view, wanted) ? 1 : 0;
  switch (misfit) {
    case errc::dtype_mismatch: fail_dtype(view, wanted, name);
    case errc::rank_mismatch:
      fail(misfit, named{name}, "expected rank ", wanted.rank + lane_axes, ", got rank ",
           view.rank(), " ", summary{view}, "; reshape the array");
    case errc::read_only: return require_not_read_only(view, name);
    case errc::misaligned: return require_aligned(view.address(), wanted.alignment, name);
    case errc::overlap: return require_distinct_elements(view, name);
    case errc::not_contiguous: return require_row_major(view.shape(), view.strides(), name);
    default:
      if (wanted.kind != flavor::host) return require_device_access(view, name);
      fail(about(view, name, remedy::move_to_host, "copy it to the host, or use a device view"),
           misfit, named{name}, "expected host memory, got data on the GPU ", summary{view});
  }
}

/// Throws unless the view passes `find_misfit`. A refusal opens with `name`.
inline void require_viewable(const any_view& view, const view_spec& wanted,
                             const char* name = nullptr) {
  if (const auto misfit = find_misfit(view, wanted)) explain_misfit(*misfit, view, wanted, name);
}

template <class View>
View assume_elements(const any_view& view) noexcept {
  using traits = view_traits<View>;
  auto* const first = reinterpret_cast<typename View::element_type*>(view.address());
  const placement where = traits::is_host ? on_host(view.kind()) : access::where(view);
  if constexpr (traits::rank == any_rank) {
    return access::make<View>(first, view.shape(), view.strides(), where);
  } else {
    auto shape = dims<traits::rank>::filled(view.size());
    auto strides = dims<traits::rank>::filled(1);
    for (int axis = 0; traits::kind != flavor::span && axis < traits::rank; ++axis) {
      shape[axis] = view.shape()[axis];
      strides[axis] = view.strides()[axis];
    }
    return access::make<View>(first, shape, strides, where);
  }
}

/// The typed view of one that passed `require_viewable`.
template <class View>
View assume(const any_view& view) noexcept {
  if constexpr (constexpr view_spec wanted = view_spec_of<View>; wanted.has_lanes()) {
    if (view.dtype() == wanted.lane()) return assume_elements<View>(packed(view, wanted));
  }
  return assume_elements<View>(view);
}

template <class View>
View checked_cast(const any_view& view, const char* name) {
  require_viewable(view, view_spec_of<View>, name);
  return assume<View>(view);
}

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
