// Each marked line must fail to compile, with a message that holds the words after "error:".
#include <complex>
#include <functional>
#include <vector>

#include "devspan/algorithms.hpp"
#include "devspan/dlpack.hpp"
#include "devspan/reductions.hpp"
#include "devspan/rows.hpp"

using namespace devspan;

// clang-format off
void addresses(std::uintptr_t address, double* doubles, const float* constant) {
  make_span<float>(4096, 1);                                 // error: narrower than 64 bits
  make_span<float>(4096.0, 1);                               // error: floating-point value cannot
  make_span<float>(doubles, 1);                              // error: another element type
  make_span<float>(constant, 1);                             // error: const pointer
  device_address narrow_one = 4096U;                         // error: deleted
  make_view<float, 3>(address, {4, 5});                      // error: no matching function
  make_view<float, 1>(address, {4}, {0});                    // error: deleted
  make_view<float, 2>(address, {4, 5}, element_strides{1});  // error: one stride for each axis
  make_host_view<float, 2>(address, {4, 5}, dims<0>{});      // error: no matching function
  make_span<float>(address, 1, nullptr);                     // error: deleted
  make_span<float>(address, 1.5);                            // error: no matching function
  make_span<std::string>(address, 1);                        // error: trivially copyable
}

void views(strided_view<const float, 2> matrix, host_view<float, 1> host, DLTensor* tensor) {
  matrix(0, 0) = 1;                                          // error: assign
  matrix(0);                                                 // error: one index for each axis
  matrix.permute({0});                                       // error: no matching
  matrix.reinterpret<int>();                                 // error: cannot remove const
  matrix.real();                                             // error: need complex elements
  host.span();                                               // error: never becomes a device view
  launch_scope scope{host};                                  // error: cannot use a host_view
  device_array<float>::allocate({1}).view();                 // error: deleted
  device_array<float>::allocate({1}).span();                 // error: deleted
  any_array(matrix, [](float*) {});                          // error: takes nothing or the data
  make_span(matrix);                                         // error: already a view
  adopt_dlpack<float, 1>(tensor);                            // error: no deleter to adopt
}

void algorithms(host_view<float, 1> x, host_view<int, 1> integers, host_view<const float, 1> constant,
                host_view<std::complex<float>, 1> z, host_view<float, 2> matrix, device_span<float> gpu) {
  scale(0.5, integers);                                      // error: needs an integer scalar
  scale(std::complex<float>(0, 1), x);                       // error: needs a real scalar
  convert(z, x);                                             // error: do not convert to real
  fill(integers, 0.5);                                       // error: needs an integer value
  fill(constant, 1.0F);                                      // error: elements are const
  devspan::copy(x, integers);                                // error: differ in element type
  axpy(1.0F, x, matrix);                                     // error: differ in rank
  convert(gpu, integers);                                    // error: only copy can mix
  scale(2.0F, gpu);                                          // error: compile this file with nvcc
  sum(gpu);                                                  // error: compile this file with nvcc
  sum(x, x);                                                 // error: must have rank 0
  fill(any_view(x), 1.0F);                                   // error: use visit
}

void counts(host_view<char, 1> a, host_view<const char, 1> constant) {
  transform(a, std::tuple{a, a, a, a, a}, 0);                // error: at most four outputs
  transform(std::tuple{a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a}, a, 0);  // error: at most sixteen
  transform(a, std::tuple{a, constant}, 0);                  // error: elements are const
}

void reductions(host_view<std::complex<float>, 1> z, host_view<double, 1> x, host_view<short, 1> y) {
  max_value(z);                                              // error: have no order
  sum(z, along{}, x);                                        // error: cannot hold
  transform_reduce(y, std::array<double, 9>(), 0, 0);        // error: at most 64 bytes
}

void values(host_view<int, 1> integers, host_view<bool, 1> flags, const double& half) {
  fill(integers, 2.7L);                                      // error: needs an integer value
  fill(flags, 2.7L);                                         // error: needs an integer value
  fill(integers, std::cref(half));                           // error: needs an integer value
  scale(2.7L, integers);                                     // error: needs an integer scalar
  round_to<float>(std::complex<float>());                    // error: do not convert to real
  round_to<float>(&half);                                    // error: only numbers
}

void not_views(std::vector<float> vector, float* pointer, host_view<float, 1> x) {
  fill(vector, 1.0F);                                        // error: make_host_view
  axpy(1.0F, pointer, x);                                    // error: make_host_view
  devspan::copy(x, vector);                                  // error: make_host_view
  devspan::copy(vector, any_view(x));                        // error: make_host_view
  contiguous_copy(vector);                                   // error: make_host_view
  devspan::transform(vector, x, std::negate<>());            // error: make_host_view
  devspan::transform(x, vector, std::negate<>());            // error: make_host_view
  sum(vector);                                               // error: make_host_view
  nrm2(pointer);                                             // error: make_host_view
}

void ranks(strided_view<float, any_rank> any, strided_view<float, 2> matrix, host_view<float, 2> host) {
  matrix = any;                                              // error: (operator=|overloaded .=.)
  matrix.broadcast_to({4});                                  // error: not remove them
  matrix.reshape({2.5});                                     // error: no matching
  any.fold<any_rank>();                                      // error: fold needs a rank
  matrix = device_array<float, 2>();                         // error: deleted
  make_local_view<float, any_rank>(nullptr, {1});            // error: needs a fixed rank
  devspan::copy(matrix, host);                               // error: compile this file with nvcc
  transform(std::tuple{any, matrix}, any.fold<1>(), 0);      // error: differ in rank
}

struct no_pass {
  template <class Row>
  void operator()(Row& row) const;
};

void sums_over_rows(host_view<float, 2> x, host_view<double, 1> y, host_view<const int, 1> constant,
                    host_view<no_pass, 1> structs) {
  transform_rows(x, sum_over_rows(x), no_pass());            // error: output of rank 1
  transform_rows(x, sum_over_rows(constant), no_pass());     // error: are const
  transform_rows(x, sum_over_rows(structs), no_pass());      // error: output of numbers
  transform_rows(std::tuple{}, sum_over_rows(y), no_pass()); // error: needs an input
}

void kernel(device_span<float>);
void raw_kernel(double*);
void loose_kernel(strided_view<float, any_rank>);

void launches(device_span<float> y, device_span<const float> x, float* pointer, host_view<float, 1> host) {
  launch_scope first{pointer};                               // error: takes views and arrays
  launch_scope second{y, 2.0F};                              // error: leave scalars out
  launch_scope third{stream_ref(), std::vector<float>()};    // error: takes views and arrays
  launch(kernel, {1, 1}, x);                                 // error: writes to a const view
  launch(kernel, {1, 1}, host);                              // error: cannot use a host_view
  launch(kernel, {1, 1}, pointer);                           // error: does not convert
  launch(kernel, {1, 1}, y, y);                              // error: one argument for each
  launch(loose_kernel, {1, 1}, y);                           // error: takes a fixed rank
  launch(raw_kernel, over(y), y);                            // error: takes another element type
  atomic_add(x.data()[0], 1);                                // error: cannot change a const element
}
