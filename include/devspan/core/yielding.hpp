// Lets a function template yield to a user's template of the same name.
//
// Argument-dependent lookup finds `devspan::mean` for an unqualified `mean(view)`. Programs for
// release 0.2 rely on that, while programs for 0.1 may have a `mean` of their own. Of two templates
// that fit equally well, C++ prefers the one without a parameter pack. So each name that 0.2 added
// has a pack, which is always empty and changes neither its calls nor its type.
//
// A newer function goes in the namespace `unassociated`, which argument-dependent lookup never
// searches. It still has the pack, for programs that say `using namespace devspan`.
#pragma once

#include "devspan/core/config.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace unassociated {}
using namespace unassociated;  // NOLINT(*-using-namespace): so that `devspan::name` finds them
DEVSPAN_DETAIL_END_SHARED

/// The last template parameter.
#define DEVSPAN_DETAIL_YIELDS int... Nothing

/// Wraps the last function parameter.
#define DEVSPAN_DETAIL_LAST(...) __VA_ARGS__, decltype(Nothing)...

/// Wraps a last function parameter that has a default. g++ looks for the pack just after the
/// arguments that were given, and other compilers look at the end. An older nvcc cannot use a
/// default that follows a pack, so there a call that leaves out this argument does not yield.
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
#define DEVSPAN_DETAIL_OPTIONAL(...) DEVSPAN_DETAIL_LAST(__VA_ARGS__)
#else
#define DEVSPAN_DETAIL_OPTIONAL(...) decltype(Nothing)..., DEVSPAN_DETAIL_LAST(__VA_ARGS__)
#endif

/// Follows the functions that use `OPTIONAL`. nvcc cannot deduce their template arguments from the
/// type of a function pointer, as in `void (*f)(const X&, ...) = mean`, so it takes this overload.
/// No call ever does, since a call cannot deduce `Result`.
#define DEVSPAN_DETAIL_KEEP_ADDRESSABLE(name)                   \
  template <int NoExplicitTypes = 0, class Result, class... In> \
  Result name(In... arguments) {                                \
    return devspan::name(static_cast<In>(arguments)...);        \
  }
