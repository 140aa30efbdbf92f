#include <pybind11/stl.h>

#include "devspan/pybind11.hpp"

// After the binder's header.
#include "functions.hpp"
#include "parameters.hpp"

PYBIND11_MODULE(def_pybind11, m) {
  test::bind(m);
  test::bind_parameters(m);
}
