// Launches your own kernel on views, in one call.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>

#include "devspan/driver/kernel_launcher.hpp"
#include "devspan/driver/work_scope.hpp"
#include "devspan/memory/bound_call.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED

/// The size of a grid or a block: one to three integers of any type, or a `dim3`. Throws
/// `overflow` for one that is negative or too large, where `dim3` would wrap.
class launch_size {
 public:
  /// The sizes along x, y and z. Those left out are 1.
  template <class... Integers, DEVSPAN_DETAIL_IF(are_so_many_integers<1, 3, Integers...>)>
  launch_size(Integers... sizes) : value_(narrow<unsigned>(sizes)...) {}
  launch_size(dim3 sizes) noexcept : value_(sizes) {}

  /// The sizes as CUDA takes them.
  operator dim3() const noexcept { return value_; }

 private:
  dim3 value_;
};

/// What stands between `<<<` and `>>>`: `{grid, block}`, `{grid, block, shared_bytes}` or
/// `{grid, block, shared_bytes, stream}`.
struct launch_config {
  /// Throws `overflow` if `shared` is negative or too large.
  template <class Integer = int, DEVSPAN_DETAIL_IF(is_integer<Integer>)>
  launch_config(launch_size grid_size, launch_size block_size, Integer shared = 0,
                std::optional<stream_ref> on = {})
      : grid(grid_size), block(block_size), shared_bytes(narrow<unsigned>(shared)), stream(on) {}

  dim3 grid;                         ///< in blocks
  dim3 block;                        ///< in threads
  std::size_t shared_bytes;          ///< dynamic shared memory; it may pass 48 KiB
  std::optional<stream_ref> stream;  ///< without one, the views decide
};

DEVSPAN_DETAIL_END_SHARED

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The view that a kernel's parameter or argument is or holds, or `void`.
template <class T, class = void>
struct view_within {
  using type = void;
};
template <class T>
struct view_within<T, std::enable_if_t<is_operand<T>>> {
  using type = view_type_of<T>;
};
template <class T>
struct view_within<std::optional<T>> : view_within<T> {};

/// Whether a kernel can write through an argument. Its parameter decides, if that is a view.
template <class Parameter, class Argument>
constexpr bool is_written() noexcept {
  using taken = typename view_within<Parameter>::type;
  using view = conditional<is_same<taken, void>, typename view_within<Argument>::type, taken>;
  if constexpr (view_traits<view>::is_view) {
    return !is_const<typename view::element_type>;
  } else {
    return false;
  }
}

/// A view whose type promises less than the parameter's, once it has passed the checks.
template <class Parameter, class View>
Parameter checked_as(const View& view) {
  if constexpr (view_traits<View>::is_view) {
    using element = typename View::element_type;
    static_assert(is_one_of<typename Parameter::element_type, element, const element>,
                  "devspan: the kernel takes another element type, or writes to a const view");
  }
  return any_view(view).as<Parameter>();
}

template <class Parameter, class Argument>
Parameter to_parameter(const Argument& argument) {
  if constexpr (is_integer<Parameter> && is_integer<Argument>) {
    return narrow<Parameter>(argument);
  } else if constexpr (std::is_floating_point_v<Parameter> && std::is_arithmetic_v<Argument>) {
    return static_cast<Parameter>(argument);
  } else if constexpr (is_optional<Argument> && holds_operands<Argument>) {
    return argument ? to_parameter<Parameter>(*argument) : Parameter{};
  } else if constexpr (is_operand<Argument> && is_optional<Parameter>) {
    return to_parameter<typename Parameter::value_type>(argument);
  } else if constexpr (is_operand<Argument> && view_traits<Parameter>::is_view) {
    static_assert(view_traits<Parameter>::rank != any_rank,
                  "devspan: a kernel takes a fixed rank; give it one, and pass fold<N>()");
    if constexpr (std::is_convertible_v<view_type_of<Argument>, Parameter>) {
      return view_of(argument);
    } else {
      return checked_as<Parameter>(view_of(argument));
    }
  } else {
    static_assert(std::is_convertible_v<const Argument&, Parameter>,
                  "devspan: an argument of launch does not convert to the kernel's parameter");
    return argument;
  }
}

DEVSPAN_DETAIL_OUTLINED inline void launch_in_scope(const void* kernel, const launch_config& config,
                                                    participant_set& operands,
                                                    std::initializer_list<const void*> arguments) {
  if (config.grid.x == 0 || config.grid.y == 0 || config.grid.z == 0) return;
  if (bound_call* call = config.stream || operands.has_memory() ? nullptr : current_call()) {
    operands.clear();
    call->add_arrays_to(operands);
  }
  work_scope scope(operands, config.stream);
  const auto try_launch = [&] {
    return cudaLaunchKernel(kernel, config.grid, config.block,
                            const_cast<void**>(arguments.begin()), config.shared_bytes,
                            scope.work().stream);
  };
  constexpr std::size_t granted_bytes = std::size_t{48} << 10;
  if (config.shared_bytes > granted_bytes) allow_shared_memory(kernel, config.shared_bytes);
  cudaError_t status = try_launch();
  if (status == cudaErrorInvalidValue && config.shared_bytes > 0) {
    cudaGetLastError();  // the kernel's static shared memory may have taken it past the grant
    allow_shared_memory(kernel, config.shared_bytes);
    status = try_launch();
  }
  check_launch(status);
  scope.finish();
}

}  // namespace detail

/// `kernel<<<grid, block, shared_bytes>>>(arguments...)`, inside the `launch_scope` of the views
/// and arrays among the arguments. The first that the kernel can write to counts as the output.
/// With no view and no stream, a launch in a bound function runs on the stream of that call.
///
/// Each argument converts to its parameter. An array gives its view. A view that promises less than
/// the parameter, in layout or rank, is checked as by `any_view::as`. An empty `std::optional`
/// gives a view of nothing, and an integer that does not fit throws `overflow`. An empty grid
/// launches nothing. Throws `cuda_error` if the launch fails. The host never blocks.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const launch_config& config,
            const Arguments&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                "devspan: give launch one argument for each of the kernel's parameters");
  detail::participant_set operands;
  [[maybe_unused]] const auto add_if = [&](bool is_wanted, [[maybe_unused]] const auto& argument) {
    if constexpr (detail::holds_operands<std::decay_t<decltype(argument)>>) {
      if (is_wanted) operands.add(argument);
    }
  };
  (add_if(detail::is_written<Parameters, Arguments>(), arguments), ...);
  (add_if(!detail::is_written<Parameters, Arguments>(), arguments), ...);
  [&](const Parameters&... values) {
    detail::launch_in_scope(reinterpret_cast<const void*>(kernel), config, operands, {&values...});
  }(detail::to_parameter<Parameters>(arguments)...);
}

DEVSPAN_DETAIL_END
