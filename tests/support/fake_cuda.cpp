#include "support/fake_cuda.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "devspan/memory/reclaim.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the structs behind the driver's handles
struct CUctx_st {
  int number;
  int device;
  unsigned long long id;  // 0 while it is stopped
};
struct CUstream_st {
  std::string name;
  CUcontext context;
  int capture = 0;
  bool is_blocking = false;
  bool is_green = false;
  bool is_busy = false;
  bool is_destroyed = false;
};
struct CUevent_st {
  CUcontext context;
  unsigned long long context_id;
  std::string recorded_on;
  int pending_in = -1;  // the round of work that must finish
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
  bool is_virtual = false;
  bool is_first_part = true;  // of its host allocation
};

unsigned long long last_context_id = 0;

struct world {
  std::deque<CUctx_st> contexts{{0, 0, ++last_context_id}, {1, 1, ++last_context_id}};
  std::deque<CUstream_st> streams;
  std::deque<CUuserObject_st> user_objects;
  std::map<CUdeviceptr, block> memory;
  fake_cuda::features machine;
  devspan::detail::driver_table table;
  log entries;
  int round = 0;
  int capture_base = 0;  // keeps the numbers of captures unique
  bool is_capture_ruined = false;
  int calls = 0;
  int failing_call = -1;
  std::map<CUevent, std::unique_ptr<CUevent_st>> events;
  std::size_t allocated = 0;
  std::size_t peak = 0;
};

constexpr std::size_t chunk = 4096;

std::mutex mutex;
std::unique_ptr<world> state;
thread_local std::vector<CUcontext> stack;

CUcontext current() { return stack.empty() ? nullptr : stack.back(); }
bool is_default(CUstream stream) { return reinterpret_cast<std::uintptr_t>(stream) <= 2; }
CUstream alive(CUstream stream) {
  if (stream->is_destroyed) std::abort();
  return stream;
}
CUevent alive(CUevent event) {
  if (event->context_id != event->context->id) std::abort();
  return event;
}
CUcontext context_of(CUstream stream) {
  return is_default(stream) ? current() : alive(stream)->context;
}
bool is_captured(CUstream stream) { return !is_default(stream) && alive(stream)->capture != 0; }

template <class Test>
bool any_stream_in(CUcontext context, const Test& test) {
  return std::any_of(state->streams.begin(), state->streams.end(), [&](const CUstream_st& each) {
    return each.context == context && test(each);
  });
}

/// For a call that concerns a whole context.
bool ruin_captures_in(CUcontext context) {
  const bool has_capture =
      any_stream_in(context, [](const CUstream_st& each) { return each.capture != 0; });
  state->is_capture_ruined = state->is_capture_ruined || has_capture;
  return has_capture;
}

bool is_barred(CUstream stream) {
  return stream == CU_STREAM_LEGACY && any_stream_in(current(), [](const CUstream_st& each) {
           return each.capture != 0 && each.is_blocking;
         });
}

void finish_all() {
  ++state->round;
  for (CUstream_st& stream : state->streams) stream.is_busy = false;
}

std::string name_of(CUstream stream) {
  if (!is_default(stream)) return alive(stream)->name;
  if (is_barred(stream)) state->is_capture_ruined = true;
  return (stream == CU_STREAM_LEGACY ? "legacy@" : "per-thread@") +
         std::to_string(current()->number);
}

constexpr std::align_val_t block_alignment{256};

void* add_block(block entry) {
  const std::scoped_lock lock(mutex);
  void* const memory = ::operator new(entry.size, block_alignment);
  state->memory[reinterpret_cast<CUdeviceptr>(memory)] = entry;
  if (entry.counted) state->peak = std::max(state->peak, state->allocated += entry.size);
  return memory;
}

CUresult remove_block(CUdeviceptr address) {
  const auto found = state->memory.find(address);
  if (found == state->memory.end()) return CUDA_ERROR_INVALID_VALUE;
  if (found->second.counted) state->allocated -= found->second.size;
  if (found->second.is_first_part)
    ::operator delete(reinterpret_cast<void*>(address), block_alignment);
  state->memory.erase(found);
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
    if (current()->id == 0) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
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
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: {
      const bool is_pooled =
          mapped && found->second.context == nullptr && !found->second.is_virtual;
      return put(is_pooled ? static_cast<void*>(state.get()) : nullptr);
    }
    default: std::abort();
  }
}

void copy_bytes(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), bytes);
}

void add_context_calls(devspan::detail::driver_table& table) {
  table.device_attribute = [](int* value, CUdevice_attribute question, CUdevice) {
    if (question != CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) std::abort();
    return succeed([&] { *value = state->machine.has_pageable_access ? 1 : 0; });
  };
  table.primary_state = [](CUdevice device, unsigned*, int* active) {
    *active = 1;
    return call([&] { return device < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE; });
  };
  table.primary_retain = [](CUcontext* context, CUdevice device) {
    return succeed([&] {
      *context = &state->contexts.at(static_cast<std::size_t>(device));
      if ((*context)->id == 0) (*context)->id = ++last_context_id;
    });
  };
  table.context_id = [](CUcontext context, unsigned long long* id) {
    return call([&] {
      if (context->id == 0) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
      *id = context->id;
      return CUDA_SUCCESS;
    });
  };
  table.context_from_green = [](CUcontext* context, void* green) {
    return succeed([&] { *context = static_cast<CUcontext>(green); });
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
    return queue([] {
      ruin_captures_in(current());
      finish_all();
      return "sync context " + std::to_string(current()->number);
    });
  };
}

CUresult record_context(CUcontext context, CUevent event) {
  return call([&] {
    if (ruin_captures_in(context)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    const bool is_busy =
        any_stream_in(context, [](const CUstream_st& each) { return each.is_busy; });
    alive(event)->recorded_on = "context " + std::to_string(context->number);
    event->pending_in = is_busy ? state->round : -1;
    return CUDA_SUCCESS;
  });
}

void add_stream_calls(devspan::detail::driver_table& table) {
  table.stream_create = [](CUstream* stream, unsigned) {
    return succeed([&] { *stream = &state->streams.emplace_back(CUstream_st{"own", current()}); });
  };
  table.stream_context = [](CUstream stream, CUcontext* context) {
    if (!is_default(stream) && stream->is_green) return CUDA_ERROR_NOT_SUPPORTED;
    return succeed([&] { *context = context_of(stream); });
  };
  table.stream_green_context = [](CUstream stream, void** green) {
    return succeed([&] { *green = stream->is_green ? stream->context : nullptr; });
  };
  table.stream_capture = [](CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* id,
                            CUgraph*, const CUgraphNode**, std::size_t*) {
    return call([&] {
      if (is_barred(stream)) return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
      if (!is_captured(stream)) return CUDA_SUCCESS;
      *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
      *id = static_cast<cuuint64_t>(stream->capture);
      return CUDA_SUCCESS;
    });
  };
  table.stream_wait = [](CUstream stream, CUevent event, unsigned) {
    return queue([&] { return name_of(stream) + " waits for " + alive(event)->recorded_on; });
  };
  table.stream_synchronize = [](CUstream stream) {
    if (is_captured(stream)) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return queue([&] {
      if (!is_default(stream) && stream->is_busy) finish_all();
      return "sync " + name_of(stream);
    });
  };
  table.exchange_capture_mode = [](CUstreamCaptureMode*) { return CUDA_SUCCESS; };
}

void add_event_calls(devspan::detail::driver_table& table) {
  table.context_record = record_context;
  table.event_create = [](CUevent* event, unsigned) {
    return succeed([&] {
      *event = new CUevent_st{current(), current()->id, ""};
      state->events[*event].reset(*event);
    });
  };
  table.event_record = [](CUevent event, CUstream stream) {
    if (alive(event)->context != context_of(stream)) return CUDA_ERROR_INVALID_HANDLE;
    return succeed([&] {
      event->recorded_on = name_of(stream);
      event->pending_in = !is_default(stream) && stream->is_busy ? state->round : -1;
    });
  };
  table.event_query = [](CUevent event) {
    return call([&] {
      return alive(event)->pending_in == state->round ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
    });
  };
  table.event_synchronize = [](CUevent event) {
    return succeed([&] {
      state->entries.push_back("sync event of " + alive(event)->recorded_on);
      finish_all();
    });
  };
  table.event_destroy = [](CUevent event) {
    const std::scoped_lock lock(mutex);
    state->events.erase(alive(event));
    return CUDA_SUCCESS;
  };
  table.user_object_create = [](CUuserObject* object, void* data, CUhostFn destroy, unsigned,
                                unsigned) {
    return succeed(
        [&] { *object = &state->user_objects.emplace_back(CUuserObject_st{data, destroy}); });
  };
  table.user_object_release = [](CUuserObject object, unsigned) {
    std::exchange(object->destroy, [](void*) {})(object->data);
    return CUDA_SUCCESS;
  };
  table.graph_retain = [](CUgraph, CUuserObject, unsigned, unsigned) {
    return queue([] { return "graph takes over"; });
  };
}

/// From the pool if there is a stream.
CUresult allocate(CUdeviceptr* address, std::size_t bytes, CUstream stream) {
  const CUresult room = call([&] {
    const bool fits = state->allocated + bytes <= state->machine.memory_bytes;
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  });
  if (room != CUDA_SUCCESS) return room;
  const CUresult status =
      queue([&] { return stream != nullptr ? "allocate on " + name_of(stream) : "allocate"; });
  if (status != CUDA_SUCCESS) return status;
  *address = reinterpret_cast<CUdeviceptr>(
      add_block({bytes, bytes, CU_MEMORYTYPE_DEVICE, false, stream != nullptr ? nullptr : current(),
                 context_of(stream)->device, true}));
  return status;
}

void add_memory_calls(devspan::detail::driver_table& table) {
  table.pointer_attributes = [](unsigned count, CUpointer_attribute* questions, void** answers,
                                CUdeviceptr address) {
    return succeed([&] {
      for (unsigned i = 0; i < count; ++i) answer(questions[i], answers[i], address);
    });
  };
  table.allocate = [](CUdeviceptr* address, std::size_t bytes) {
    return allocate(address, bytes, nullptr);
  };
  table.allocate_async = [](CUdeviceptr* address, std::size_t bytes, CUstream stream) {
    return state->machine.has_pools ? allocate(address, bytes, stream) : CUDA_ERROR_NOT_SUPPORTED;
  };
  table.free_async = [](CUdeviceptr address, CUstream stream) {
    return queue([&] { return remove_block(address), "free on " + name_of(stream); });
  };
  table.free = [](CUdeviceptr address) {
    return queue([&] {
      finish_all();
      return remove_block(address), "wait and free";
    });
  };
  table.allocate_pinned = [](void** address, std::size_t) {
    return succeed([&] { *address = state.get(); });
  };
  table.free_pinned = [](void*) { return queue([] { return finish_all(), "wait and free"; }); };
  table.set_bytes = [](CUdeviceptr to, unsigned char byte, std::size_t bytes, CUstream stream) {
    return queue([&] {
      std::memset(reinterpret_cast<void*>(to), byte, bytes);
      return "set on " + name_of(stream);
    });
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

void add_calls(devspan::detail::driver_table& table) {
  table.init = [](unsigned) { return CUDA_SUCCESS; };
  table.error_name = table.error_string = [](CUresult, const char** text) {
    *text = "CUDA_ERROR_OF_THE_FAKE";
    return CUDA_SUCCESS;
  };
  add_context_calls(table);
  add_stream_calls(table);
  add_event_calls(table);
  add_memory_calls(table);
}

}  // namespace

fake_cuda::fake_cuda() {
  state = std::make_unique<world>();
  stack = {primary_context()};
  add_calls(state->table);
  devspan::detail::driver_override = &state->table;
}

// NOLINTNEXTLINE(bugprone-exception-escape): no call fails any more
fake_cuda::~fake_cuda() {
  stop_failing();
  end_captures();
  destroy_graphs();
  devspan::release_unused_memory();  // the library must keep no handle of ours
  devspan::detail::driver_override = nullptr;
  devspan::detail::has_met_hidden_capture = false;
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
  return add_block({3 * chunk, 2 * chunk, CU_MEMORYTYPE_DEVICE, false, nullptr, 0, false, true});
}
void* fake_cuda::adjacent_reservations() {
  void* memory =
      add_block({2 * chunk, chunk, CU_MEMORYTYPE_DEVICE, false, nullptr, 0, false, true});
  block& first = state->memory.at(reinterpret_cast<CUdeviceptr>(memory));
  first.size = chunk;
  (state->memory[reinterpret_cast<CUdeviceptr>(memory) + chunk] = first).is_first_part = false;
  return memory;
}
std::size_t fake_cuda::chunk_bytes() const { return chunk; }
void fake_cuda::free(void* memory) { remove_block(reinterpret_cast<CUdeviceptr>(memory)); }

CUcontext fake_cuda::primary_context(int device) {
  return &state->contexts.at(static_cast<std::size_t>(device));
}
CUcontext fake_cuda::create_context(int device) {
  return &state->contexts.emplace_back(
      CUctx_st{static_cast<int>(state->contexts.size()), device, ++last_context_id});
}
CUcontext fake_cuda::current_context() const { return current(); }
CUstream fake_cuda::create_stream(const std::string& name) {
  return &state->streams.emplace_back(CUstream_st{name, current()});
}
CUstream fake_cuda::create_green_stream() {
  CUstream stream = &state->streams.emplace_back(CUstream_st{"green", create_context()});
  stream->is_green = true;
  return stream;
}
void fake_cuda::destroy_stream(CUstream stream) { stream->is_destroyed = true; }

void fake_cuda::reset_device() {
  primary_context()->id = 0;
  for (CUstream_st& stream : state->streams) stream.is_destroyed = true;
  finish_all();
}

void fake_cuda::make_busy(CUstream stream) { stream->is_busy = true; }
void fake_cuda::finish_work() { finish_all(); }

void fake_cuda::set(const features& machine) {
  state->machine = machine;
  state->table.context_record = machine.has_context_events ? record_context : nullptr;
}

void fake_cuda::begin_capture(CUstream stream, int capture) {
  stream->capture = state->capture_base + capture;
}
void fake_cuda::begin_blocking_capture(CUstream stream) {
  stream->is_blocking = true;
  begin_capture(stream);
}
bool fake_cuda::end_captures() {
  for (CUstream_st& stream : state->streams) stream.capture = 0;
  state->capture_base += 100;
  return !std::exchange(state->is_capture_ruined, false);
}
void fake_cuda::destroy_graphs() {
  for (const auto& object : std::exchange(state->user_objects, {})) object.destroy(object.data);
}

log fake_cuda::take_log() { return std::exchange(state->entries, {}); }
void fake_cuda::fail_call(int n) { state->failing_call = state->calls + n; }
bool fake_cuda::stop_failing() { return std::exchange(state->failing_call, -1) < state->calls; }
int fake_cuda::live_events() const { return static_cast<int>(state->events.size()); }
std::size_t fake_cuda::allocated_bytes() const { return state->allocated; }
std::size_t fake_cuda::peak_allocated_bytes() const { return state->peak; }
int fake_cuda::call_count() const { return state->calls; }
std::vector<CUcontext> fake_cuda::context_stack() const { return stack; }

}  // namespace test
