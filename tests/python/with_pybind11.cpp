#include <pybind11/stl.h>

#include "devspan/pybind11.hpp"

namespace binder = pybind11;

#include "python/bindings.hpp"

PYBIND11_MODULE(with_pybind11, m) { test::bind(m); }
