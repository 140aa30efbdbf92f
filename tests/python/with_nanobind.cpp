#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "devspan/nanobind.hpp"

namespace binder = nanobind;

#include "python/bindings.hpp"

NB_MODULE(with_nanobind, m) { test::bind(m); }
