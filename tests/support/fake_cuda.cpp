#include "support/fake_cuda.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "devspan/driver/table.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the structs behind the driver's handles
struct CUctx_st {
  int number;
  int device;
};
struct CUstream_st {
  std::string name;
  CUcontext context;
  int capture;
};
struct CUevent_st {
  CUcontext context;
  std::string recorded_on;
};
struct CUuserObject_st {
  void* data;
  CUhostFn destroy;
};
// NOLINTEND(bugprone-reserved-identifier)

namespace test {
namespace {

struct block {
  std::size_t size;
  std::size_t mapped;
  CUmemorytype type;
  bool managed;
  CUcontext context;
  int device;
  bool counted;  // allocated by the library
};

struct world {
  std::deque<CUctx_st> contexts{{0, 0}, {1, 1}};
  std::deque<CUstream_st> streams;
  std::deque<CUuserObject_st> user_objects;
  std::map<CUdeviceptr, block> memory;
  log entries;
  int calls = 0;
  int failing_call = -1;
  int events = 0;
  std::size_t allocated = 0;
  std::size_t peak = 0;
};

constexpr std::size_t chunk = 4096;

std::mutex mutex;
std::unique_ptr<world> state;
thread_local std::vector<CUcontext> stack;

CUcontext current() { return stack.empty() ? nullptr : stack.back(); }
bool is_default(CUstream stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 2; }
CUcontext context_of(CUstream stream) { return is_default(stream) ? current() : stream->context; }
bool is_captured(CUstream stream) { return !is_default(stream) && stream->capture != 0; }

std::string name_of(CUstream stream) {
  if (!is_default(stream)) return stream->name;
  return (stream == CU_STREAM_LEGACY ? "legacy@" : "per-thread@") +
         std::to_string(current()->number);
}

void* add_block(block entry) {
  const std::scoped_lock lock(mutex);
  void* memory = nullptr;
  if (posix_memalign(&memory, 256, entry.size) != 0) std::abort();
  state->memory[reinterpret_cast<CUdeviceptr>(memory)] = entry;
  if (entry.counted) state->peak = std::max(state->peak, state->allocated += entry.size);
  return memory;
}

CUresult remove_block(CUdeviceptr address) {
  const auto found = state->memory.find(address);
  if (found == state->memory.end()) return CUDA_ERROR_INVALID_VALUE;
  if (found->second.counted) state->allocated -= found->second.size;
  state->memory.erase(found);
  std::free(reinterpret_cast<void*>(address));
  return CUDA_SUCCESS;
}

/// One driver call, which may be the one chosen to fail.
template <class Body>
CUresult call(const Body& body) {
  const std::scoped_lock lock(mutex);
  return state->calls++ == state->failing_call ? CUDA_ERROR_UNKNOWN : body();
}

template <class Body>
CUresult succeed(const Body& body) {
  return call([&] {
    body();
    return CUDA_SUCCESS;
  });
}

/// A call that needs a current context, and is logged.
template <class Body>
CUresult queue(const Body& body) {
  return call([&] {
    if (current() == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
    state->entries.push_back(body());
    return CUDA_SUCCESS;
  });
}

void answer(CUpointer_attribute question, void* result, CUdeviceptr address) {
  auto found = state->memory.upper_bound(address);
  const bool has_lower = found != state->memory.begin();
  if (has_lower) --found;
  const bool reserved = has_lower && address - found->first < found->second.size;
  const bool mapped = reserved && address - found->first < found->second.mapped;
  const auto put = [&](auto value) { *static_cast<decltype(value)*>(result) = value; };
  switch (question) {
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return put(mapped ? unsigned{found->second.type} : 0U);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return put(mapped && found->second.managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return put(mapped ? found->second.device : -2);
    case CU_POINTER_ATTRIBUTE_CONTEXT: return put(mapped ? found->second.context : nullptr);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return put(reserved ? found->first : 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return put(reserved ? found->second.size : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return put(mapped && current() != nullptr ? address : 0);
    default: std::abort();
  }
}

void copy_bytes(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes);
}

void add_context_calls(devspan::detail::driver_table& table) {
  table.primary_state = [](CUdevice device, unsigned*, int* active) {
    *active = 1;
    return call([&] { return device < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE; });
  };
  table.primary_retain = [](CUcontext* context, CUdevice device) {
    return succeed([&] { *context = &state->contexts.at(static_cast<std::size_t>(device)); });
  };
  table.primary_release = [](CUdevice) { return CUDA_SUCCESS; };
  table.context_current = [](CUcontext* context) { return succeed([&] { *context = current(); }); };
  table.context_device = [](CUdevice* device) {
    return succeed([&] { *device = current()->device; });
  };
  table.context_push = [](CUcontext context) { return succeed([&] { stack.push_back(context); }); };
  table.context_pop = [](CUcontext*) {
    stack.pop_back();
    return CUDA_SUCCESS;
  };
  table.context_synchronize = [] {
    return queue([] { return "sync context " + std::to_string(current()->number); });
  };
}

void add_stream_calls(devspan::detail::driver_table& table) {
  table.stream_context = [](CUstream stream, CUcontext* context) {
    return succeed([&] { *context = context_of(stream); });
  };
  table.stream_capture = [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                            CUgraph*, const CUgraphNode**, std::size_t*) {
    return succeed([&] {
      if (!is_captured(stream)) return;
      *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
      *id = static_cast<cuuint64_t>(stream->capture);
    });
  };
  table.stream_wait = [](CUstream stream, CUevent event, unsigned) {
    return queue([&] { return name_of(stream) + " waits for " + event->recorded_on; });
  };
  table.stream_synchronize = [](CUstream stream) {
    if (is_captured(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return queue([&] { return "sync " + name_of(stream); });
  };
  table.exchange_capture_mode = [](CUstreamCaptureMode*) { return CUDA_SUCCESS; };
  table.event_create = [](CUevent* event, unsigned) {
    return succeed([&] {
      *event = new CUevent_st{current(), ""};
      ++state->events;
    });
  };
  table.event_record = [](CUevent event, CUstream stream) {
    if (event->context != context_of(stream)) return CUDA_ERROR_INVALID_HANDLE;
    return succeed([&] { event->recorded_on = name_of(stream); });
  };
  table.event_query = [](CUevent) { return CUDA_SUCCESS; };
  table.event_destroy = [](CUevent event) {
    const std::scoped_lock lock(mutex);
    delete event;
    --state->events;
    return CUDA_SUCCESS;
  };
  table.user_object_create = [](CUuserObject* object, void* data, CUhostFn destroy, unsigned,
                                unsigned) {
    return succeed(
        [&] { *object = &state->user_objects.emplace_back(CUuserObject_st{data, destroy}); });
  };
  table.graph_retain = [](CUgraph, CUuserObject, unsigned, unsigned) {
    return queue([] { return "graph takes over"; });
  };
}

void add_memory_calls(devspan::detail::driver_table& table) {
  table.pointer_attributes = [](unsigned count, CUpointer_attribute* questions, void** answers,
                                CUdeviceptr address) {
    return succeed([&] {
      for (unsigned i = 0; i < count; ++i) answer(questions[i], answers[i], address);
    });
  };
  table.allocate = [](CUdeviceptr* address, std::size_t bytes, CUstream stream) {
    if (bytes >> 32 != 0) return CUDA_ERROR_OUT_OF_MEMORY;
    const CUresult status = queue([&] { return "allocate on " + name_of(stream); });
    if (status != CUDA_SUCCESS) return status;
    *address = reinterpret_cast<CUdeviceptr>(add_block(
        {bytes, bytes, CU_MEMORYTYPE_DEVICE, false, nullptr, context_of(stream)->device, true}));
    return status;
  };
  table.free_async = [](CUdeviceptr address, CUstream stream) {
    return queue([&] { return remove_block(address), "free on " + name_of(stream); });
  };
  table.free = [](CUdeviceptr address) {
    return queue([&] { return remove_block(address), "free"; });
  };
  table.copy = [](CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
    return queue([&] { return copy_bytes(to, from, bytes), "copy on " + name_of(stream); });
  };
  table.copy_peer = [](CUdeviceptr to, CUcontext, CUdeviceptr from, CUcontext, std::size_t bytes,
                       CUstream stream) {
    return queue([&] { return copy_bytes(to, from, bytes), "peer copy on " + name_of(stream); });
  };
  table.copy_2d = [](const CUDA_MEMCPY2D* copy, CUstream stream) {
    return queue([&] {
      for (std::size_t row = 0; row < copy->Height; ++row) {
        copy_bytes(copy->dstDevice + row * copy->dstPitch, copy->srcDevice + row * copy->srcPitch,
                   copy->WidthInBytes);
      }
      return "pitched copy on " + name_of(stream);
    });
  };
}

const devspan::detail::driver_table& fake_table() {
  static const auto table = [] {
    devspan::detail::driver_table calls;
    calls.init = [](unsigned) { return CUDA_SUCCESS; };
    calls.error_name = calls.error_string = [](CUresult, const char** text) {
      *text = "CUDA_ERROR_OF_THE_FAKE";
      return CUDA_SUCCESS;
    };
    add_context_calls(calls);
    add_stream_calls(calls);
    add_memory_calls(calls);
    return calls;
  }();
  return table;
}

}  // namespace

fake_cuda::fake_cuda() {
  state = std::make_unique<world>();
  stack = {primary_context()};
  devspan::detail::driver_override = &fake_table();
}

fake_cuda::~fake_cuda() {
  devspan::detail::driver_override = nullptr;
  while (!state->memory.empty()) remove_block(state->memory.begin()->first);
  state.reset();
}

void* fake_cuda::device_memory(std::size_t bytes) {
  return add_block(
      {bytes, bytes, CU_MEMORYTYPE_DEVICE, false, current(), current()->device, false});
}
void* fake_cuda::async_memory(std::size_t bytes) {
  return add_block({bytes, bytes, CU_MEMORYTYPE_DEVICE, false, nullptr, current()->device, false});
}
void* fake_cuda::pinned_memory(std::size_t bytes) {
  return add_block({bytes, bytes, CU_MEMORYTYPE_HOST, false, current(), current()->device, false});
}
void* fake_cuda::managed_memory(std::size_t bytes) {
  return add_block({bytes, bytes, CU_MEMORYTYPE_DEVICE, true, current(), current()->device, false});
}
void* fake_cuda::virtual_memory() {
  return add_block({3 * chunk, 2 * chunk, CU_MEMORYTYPE_DEVICE, false, nullptr, 0, false});
}
std::size_t fake_cuda::chunk_bytes() const { return chunk; }
void fake_cuda::free(void* memory) { remove_block(reinterpret_cast<CUdeviceptr>(memory)); }

CUcontext fake_cuda::primary_context(int device) {
  return &state->contexts.at(static_cast<std::size_t>(device));
}
CUcontext fake_cuda::create_context(int device) {
  return &state->contexts.emplace_back(CUctx_st{static_cast<int>(state->contexts.size()), device});
}
CUcontext fake_cuda::current_context() const { return current(); }
CUstream fake_cuda::create_stream(const std::string& name) {
  return &state->streams.emplace_back(CUstream_st{name, current(), 0});
}

void fake_cuda::begin_capture(CUstream stream, int capture) { stream->capture = capture; }
void fake_cuda::end_captures() {
  for (CUstream_st& stream : state->streams) stream.capture = 0;
}
void fake_cuda::destroy_graphs() {
  for (const auto& object : std::exchange(state->user_objects, {})) object.destroy(object.data);
}

log fake_cuda::take_log() { return std::exchange(state->entries, {}); }
void fake_cuda::fail_call(int n) { state->failing_call = state->calls + n; }
bool fake_cuda::stop_failing() { return std::exchange(state->failing_call, -1) < state->calls; }
int fake_cuda::live_events() const { return state->events; }
std::size_t fake_cuda::allocated_bytes() const { return state->allocated; }
std::size_t fake_cuda::peak_allocated_bytes() const { return state->peak; }
int fake_cuda::call_count() const { return state->calls; }
std::vector<CUcontext> fake_cuda::context_stack() const { return stack; }

}  // namespace test
