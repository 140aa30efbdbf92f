// `transform`, on which every elementwise algorithm is built.
#pragma once

#include <optional>

#include "devspan/engine/elementwise.hpp"

DEVSPAN_DETAIL_BEGIN

/// `outputs = function(inputs...)` for each element, in no particular order.
///
/// `inputs` and `outputs` are each one operand or a `std::tuple` of them: up to four outputs, and
/// sixteen operands in all. For several outputs the function returns whatever `auto [y, z] =` takes
/// apart, such as a struct. Each result is cast to its output's element type. An output that is
/// wrapped in `updated` is also passed to the function.
///
/// As in every algorithm, the operands are typed views or arrays of one shape and any strides, and
/// an input may also come from `index_along`. An input may be exactly an output; any other byte
/// that is shared with an output throws `overlap`. Device views need nvcc and a `__device__`
/// function. The work is queued on `stream`, else on an operand's stream that is being captured,
/// else on the first output's, and is ordered both ways with the others. Host views are done on the
/// CPU before the call returns.
template <class Inputs, class Outputs, class Function, DEVSPAN_DETAIL_IF(are_inputs<Inputs>)>
void transform(const Inputs& inputs, const Outputs& outputs, Function function,
               std::optional<stream_ref> stream = {}) {
  detail::run_elementwise(detail::list_of(inputs), detail::list_of(outputs), function, stream);
}

/// The same. Without it, an unqualified call with two tuples of one type and a stream would find
/// `std::transform`. @private
template <class... Operands, class Function, class Stream,
          std::enable_if_t<std::is_convertible_v<Stream, std::optional<stream_ref>>, int> = 0>
void transform(std::tuple<Operands...> inputs, std::tuple<Operands...> outputs, Function function,
               Stream stream) {
  detail::run_elementwise(detail::list_of(inputs), detail::list_of(outputs), function, stream);
}

/// Chosen only when nothing else fits, to say why. @private
template <class Never = void>
void transform(...) {  // NOLINT(*-variadic-functions, cert-dcl50-cpp): the worst match there is
  static_assert(detail::always_false<Never>,
                "devspan: transform takes inputs, outputs, a function and perhaps a stream, with "
                "several operands in a std::tuple; make views with make_span, make_view or "
                "make_host_view");
}

DEVSPAN_DETAIL_END
