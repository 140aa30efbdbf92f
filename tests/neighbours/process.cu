// Several libraries in one process. One that is loaded globally is as if the program had linked it.
#include <dlfcn.h>

#include <fstream>
#include <string>
#include <vector>

#include "devspan/driver/kernel_launcher.hpp"
#include "neighbours/library.hpp"
#include "support/device_side.cuh"
#include "support/refusal.hpp"

namespace {

using namespace devspan;
using floats = std::vector<float>;
using test::device_side;

void* open(const std::string& name, int mode = RTLD_GLOBAL) {
  const std::string path = NEIGHBOUR_DIR "/libneighbour_" + name + ".so";
  if (!std::ifstream(path) && !test::gpu_is_required()) SKIP(name << " could not be built here");
  void* library = dlopen(path.c_str(), RTLD_NOW | mode);
  INFO(name);
  REQUIRE(library != nullptr);
  return library;
}

const neighbour_calls& calls_of(void* library) {
  return *static_cast<const neighbour_calls*>(dlsym(library, "neighbour"));
}

/// Lets the next kernel start at once, and writes only much later.
__global__ void write_late(float* x, float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
  for (const long long start = clock64(); clock64() - start < 4'000'000;) {
  }
  x[threadIdx.x] = value;
}

__global__ void add_without_waiting(const float* x, float* y) { y[threadIdx.x] += x[threadIdx.x]; }

DEVSPAN_DETAIL_KERNEL(64) wait_first() { detail::await_predecessor(); }

/// How often `add(x, y, stream)` read what the kernel before it had not yet written.
template <class Add>
int stale_reads(device_side& gpu, const Add& add) {
  cudaStream_t stream = gpu.create_stream();
  int stale = 0;
  for (int round = 0; round < 10; ++round) {
    const auto x = gpu.view(floats(32, 0), stream);
    const auto y = gpu.view(floats(32, 0), stream);
    write_late<<<1, 32, 0, stream>>>(x.data(), 5);
    add(x, y, stream);
    stale += device_side::read(y) == floats(32, 5) ? 0 : 1;
  }
  return stale;
}

void check_values(device_side& gpu, const neighbour_calls& library) {
  const auto doubles = gpu.view(std::vector<double>(100));
  const auto ints = gpu.view(std::vector<int>(100));
  library.fill_doubles(doubles.address(), 100, 2.5);
  library.fill_ints(ints.address(), 100, 7);
  CHECK(device_side::read(doubles) == std::vector<double>(100, 2.5));
  CHECK(device_side::read(ints) == std::vector<int>(100, 7));
  CHECK(library.sum(gpu.view(floats(100000, 1)).address(), 100000) == 100000);
  CHECK(library.reports_bad_launch(ints.address()));
  CHECK(stale_reads(gpu, [&](auto x, auto y, cudaStream_t stream) {
          library.axpy(x.address(), y.address(), 32, stream);
        }) == 0);
}

}  // namespace

TEST_CASE("an error thrown in one library is caught in another") {
  CHECK_REFUSED(calls_of(open("plain", RTLD_LOCAL)).refuse(), invalid_argument, {"negative"});
}

TEST_CASE("an array is dropped in another library, after its own was closed") {
  float value = 1;
  int releases = 0;
  void* maker = open("plain", RTLD_LOCAL);
  any_array array = calls_of(maker).wrap(&value, &releases);
  dlclose(maker);
  CHECK((array.view().as<host_view<float, 1>>()[0] == 1 && releases == 0));
  calls_of(open("older", RTLD_LOCAL)).drop(array);
  CHECK(releases == 1);
}

TEST_CASE("only an exact launch bound proves that a kernel waits") {
  const auto proves = [](int ptx_version, int bound) {
    cudaFuncAttributes loaded{};
    loaded.ptxVersion = ptx_version;
    loaded.maxThreadsPerBlock = bound;
    return detail::proves_waiting(loaded, 128);
  };
  CHECK((proves(90, 128) && proves(120, 128)));
  CHECK_FALSE(proves(80, 160));
  CHECK_FALSE(proves(90, 160));   // older code, relabelled by link-time optimisation
  CHECK_FALSE(proves(90, 1024));  // no bound at all
}

TEST_CASE_METHOD(device_side, "gpu: early launch is proved on Hopper, and stale without a wait") {
  cudaFuncAttributes loaded{};
  check(cudaFuncGetAttributes(&loaded, wait_first));
  if (loaded.ptxVersion < 90) SKIP("early launch needs code for Hopper");
  CHECK(detail::proves_waiting(loaded, 64));
  CHECK(stale_reads(*this, [](auto x, auto y, cudaStream_t stream) {
          cudaLaunchAttribute early{};
          early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
          early.val.programmaticStreamSerializationAllowed = 1;
          const cudaLaunchConfig_t config{1, 32, 0, stream, &early, 1};
          check(cudaLaunchKernelEx(&config, add_without_waiting, x.data(), y.data()));
        }) > 5);
}

TEST_CASE_METHOD(device_side, "gpu: a module does not inherit another's right to launch early") {
  for (const char* name : {"plain", "older"}) {
    INFO(name);
    check_values(*this, calls_of(open(name, RTLD_LOCAL)));
  }
}

TEST_CASE_METHOD(device_side, "gpu: libraries for different architectures share a process") {
  for (const char* name : {"plain", "twin", "older", "plain"}) {
    INFO(name);
    check_values(*this, calls_of(open(name)));
  }
  any_array sevens = calls_of(open("older")).allocate_sevens(1000);
  CHECK(calls_of(open("plain")).sum(sevens.address(), 1000) == 7000);
  calls_of(open("plain")).drop(sevens);
}

TEST_CASE_METHOD(device_side, "gpu: libraries of earlier releases share a process") {
  for (const char* name :
       {"release_0_1", "older", "release_0_2", "plain", "release_0_1", "release_0_2"}) {
    INFO(name);
    check_values(*this, calls_of(open(name)));
  }
}

TEST_CASE_METHOD(device_side,
                 "gpu: code relabelled by link-time optimisation does not start early") {
  check_values(*this, calls_of(open("relabelled")));
}
