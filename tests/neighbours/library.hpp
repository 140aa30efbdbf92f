// What each of the neighbouring libraries offers, through the C symbol `neighbour`.
#pragma once

#include <cstdint>

#include "devspan/devspan.hpp"

struct neighbour_calls {
  // These take plain types, so they also serve a library of another release.
  void (*fill_doubles)(std::uintptr_t address, int count, double value);
  void (*fill_ints)(std::uintptr_t address, int count, int value);
  void (*axpy)(std::uintptr_t x, std::uintptr_t y, int count, CUstream stream);
  float (*sum)(std::uintptr_t x, int count);
  /// Whether `launch_scope::finish` reports a launch that failed in this library.
  bool (*reports_bad_launch)(std::uintptr_t y);

  void (*refuse)();
  devspan::any_array (*wrap)(float* values, int* releases);
  devspan::any_array (*allocate_sevens)(int count);
  void (*drop)(devspan::any_array& array);
};
