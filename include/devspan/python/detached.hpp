// The parameter that takes a tensor which autograd is tracking.
#pragma once

#include <utility>

#include "devspan/devspan.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace python {

/// A view or array parameter that also takes a tensor which requires grad or has a tangent, as in
/// `void f(python::detached<device_span<const float>> x)`. It is a `T` in every other way.
///
/// Autograd is told nothing of the call. Use it where something else supplies the derivative, as
/// for a kernel registered with `torch.library`.
template <class T>
class detached : public T {
 public:
  /// How the rest of the library sees through it. @private
  using wrapped_type = T;

  /// Empty, or from the view or array that it stands for.
  detached() = default;
  detached(T value) noexcept : T(std::move(value)) {}
};

}  // namespace python
DEVSPAN_DETAIL_END_SHARED
