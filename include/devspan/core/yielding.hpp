// Lets a function template yield to a user's template of the same name.
//
// Argument-dependent lookup finds `devspan::mean` for an unqualified `mean(view)`. Programs for
// release 0.2 rely on that, while programs for 0.1 may have a `mean` of their own. Of two templates
// that fit equally well, C++ prefers the one without a parameter pack. So each name that 0.2 added
// has a pack, which is always empty and changes neither its calls nor its type.
//
// A new function needs none of this. Declare it in a nested namespace, and bring that in with a
// using-directive, which argument-dependent lookup ignores.
#pragma once

/// The last template parameter.
#define DEVSPAN_DETAIL_YIELDS int... Nothing

/// Wraps the last function parameter.
#define DEVSPAN_DETAIL_LAST(...) __VA_ARGS__, decltype(Nothing)...

/// Wraps a last function parameter that has a default. g++ looks for the pack just after the
/// arguments that were given, and other compilers look at the end.
#define DEVSPAN_DETAIL_OPTIONAL(...) decltype(Nothing)..., DEVSPAN_DETAIL_LAST(__VA_ARGS__)

/// Follows the functions that use `OPTIONAL`. nvcc cannot deduce their template arguments from the
/// type of a function pointer, as in `void (*f)(const X&, ...) = mean`, so it takes this overload.
/// No call ever does, since a call cannot deduce `Result`.
#define DEVSPAN_DETAIL_KEEP_ADDRESSABLE(name)                   \
  template <int NoExplicitTypes = 0, class Result, class... In> \
  Result name(In... arguments) {                                \
    return devspan::name(static_cast<In>(arguments)...);        \
  }
