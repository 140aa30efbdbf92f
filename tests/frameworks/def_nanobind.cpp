#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "devspan/nanobind.hpp"

// After the binder's header.
#include "functions.hpp"
#include "parameters.hpp"

NB_MODULE(def_nanobind, m) {
  test::bind(m);
  test::bind_parameters(m);
}
