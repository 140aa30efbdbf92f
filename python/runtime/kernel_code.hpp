// The machine code of a kernel from NVRTC, loaded into each context that runs it.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "devspan/driver/kernel_launcher.hpp"
#include "devspan/driver/whole_context.hpp"
#include "devspan/memory/guarded_list.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::runtime {

/// One of the kernel's overloads, in one context.
struct loaded_function {
  CUfunction handle = nullptr;
  int most_threads = 0;
  bool is_debug = false;
  std::atomic<int> shared_allowed{0};  ///< dynamic bytes

  /// Its context is current.
  void allow_shared_memory(unsigned wanted) {
    if (wanted <= magnitude(shared_allowed.load())) return;
    const int most =
        room_in_shared_memory(magnitude(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)), wanted);
    check(driver().set_function_attribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          most),
          "cuFuncSetAttribute");
    shared_allowed = most;
  }

  [[nodiscard]] int attribute(CUfunction_attribute question) const {
    int answer = 0;
    check(driver().function_attribute(&answer, question, handle), "cuFuncGetAttribute");
    return answer;
  }
};

/// The code in one context. The kernel shares it with every graph that captured a launch. The last
/// of them to let go may be on a thread that must not call CUDA, so it only notes the module.
class loaded_module {
 public:
  loaded_module(const context_life& life, CUmodule module, std::size_t function_count)
      : context(life), functions(function_count), note_{{life, module}} {
    CUdeviceptr address = 0;
    if (driver().module_variable(&address, nullptr, module, "devspan_fault") != CUDA_SUCCESS)
      return;
    for (loaded_function& each : functions) each.is_debug = true;
    std::list<watched> entry{{life, address, this}};
    in_debug_mode().put_last(entry);
  }
  ~loaded_module() {
    in_debug_mode().take_first([&](const watched& each) { return each.module == this; });
    unused().put_last(note_);
  }
  loaded_module(const loaded_module&) = delete;
  loaded_module& operator=(const loaded_module&) = delete;

  [[nodiscard]] CUmodule handle() const noexcept { return note_.front().module; }

  /// Unloads the noted modules, except in a context where a capture can be seen. It waits for the
  /// GPU.
  static void unload_unused() noexcept {
    std::list<note> notes = unused().take_all();
    notes.remove_if(try_unload);
    unused().put_last(notes);
  }

  /// For a `fault_watch`: those in the current context, of the module that this thread last
  /// launched and of all that a graph may have replayed.
  static std::vector<CUdeviceptr> fault_notes() {
    CUcontext current = nullptr;
    check(driver().context_current(&current), "cuCtxGetCurrent");
    const context_life life(current);
    std::vector<CUdeviceptr> found;
    in_debug_mode().locked([&](const std::list<watched>& all) {
      for (const watched& each : all) {
        const bool may_have_run = each.module == last_launched || each.module->last_capture != 0;
        if (may_have_run && each.context == life) found.push_back(each.fault_note);
      }
    });
    return found;
  }
  static inline thread_local const loaded_module* last_launched = nullptr;

  static bool has_unused() noexcept { return !unused().seems_empty(); }

  const context_life context;
  std::vector<loaded_function> functions;
  std::atomic<cuuint64_t> last_capture{0};  ///< the id of the newest that has a share, plus 1

 private:
  struct note {
    context_life context;
    CUmodule module;
  };

  struct watched {
    context_life context;
    CUdeviceptr fault_note;
    const loaded_module* module;
  };

  static guarded_list<watched>& in_debug_mode() {
    static auto* const list = new guarded_list<watched>;
    return *list;
  }

  static guarded_list<note>& unused() {
    static auto* const list = new guarded_list<note>;  // a graph may go while the process exits
    return *list;
  }

  /// Returns whether the note can be forgotten.
  static bool try_unload(const note& doomed) noexcept {
    try {
      if (doomed.context.has_ended()) return true;
      if (sees_capture({stream_ref::legacy(), doomed.context.handle()})) return false;
      const context_guard guard(doomed.context.handle());
      const relaxed_capture_mode relaxed;
      driver().module_unload(doomed.module);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the context is ruined, with all that it holds
    }
    return true;
  }

  std::list<note> note_;  ///< made beforehand, so that the destructor allocates nothing
};

class kernel_code {
 public:
  /// `images` are tried in order. `advice` ends the error if none loads.
  kernel_code(std::vector<std::string> images, std::vector<std::string> symbols, std::string advice)
      : images_(std::move(images)), symbols_(std::move(symbols)), advice_(std::move(advice)) {}

  /// An overload, ready for a launch on `work`, whose context is current.
  loaded_function& for_launch(std::size_t overload, const queue& work) {
    const std::shared_ptr<loaded_module>& module = in_context(context_life(work.context));
    const capture joined = capture_of(work);
    if (joined.active && module->last_capture != joined.id + 1) {
      call_when_graph_goes(joined, &drop_share, new std::shared_ptr<loaded_module>(module));
      module->last_capture = joined.id + 1;
    }
    if (module->functions[overload].is_debug) loaded_module::last_launched = module.get();
    return module->functions[overload];
  }

 private:
  static void CUDA_CB drop_share(void* share) noexcept {
    delete static_cast<std::shared_ptr<loaded_module>*>(share);
  }

  const std::shared_ptr<loaded_module>& in_context(const context_life& context) {
    const std::scoped_lock lock(mutex_);
    for (const auto& module : modules_) {
      if (module->context == context) return module;
    }
    return modules_.emplace_back(load(context));
  }

  [[nodiscard]] DEVSPAN_DETAIL_COMPACT std::shared_ptr<loaded_module> load(
      const context_life& context) const {
    const relaxed_capture_mode relaxed;
    auto module = std::make_shared<loaded_module>(context, load_first_image(), symbols_.size());
    for (std::size_t at = 0; at < symbols_.size(); ++at) {
      loaded_function& function = module->functions[at];
      check(driver().module_function(&function.handle, module->handle(), symbols_[at].c_str()),
            "cuModuleGetFunction");
      function.most_threads = function.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
      function.shared_allowed = function.attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    }
    return module;
  }

  [[nodiscard]] CUmodule load_first_image() const {
    CUresult status = CUDA_ERROR_NO_BINARY_FOR_GPU;
    for (const std::string& image : images_) {
      CUmodule module = nullptr;
      status = driver().module_load(&module, image.c_str());
      if (status == CUDA_SUCCESS) return module;
      const bool is_for_another_machine =
          status == CUDA_ERROR_NO_BINARY_FOR_GPU || status == CUDA_ERROR_INVALID_IMAGE ||
          status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || status == CUDA_ERROR_INVALID_PTX;
      if (!is_for_another_machine) check(status, "loading the kernel");
    }
    throw cuda_error(status,
                     concat("cannot load the kernel on cuda:", device_of(nullptr), " (CUDA error ",
                            static_cast<int>(status), "); ", advice_.c_str()));
  }

  std::vector<std::string> images_;
  std::vector<std::string> symbols_;
  std::string advice_;
  std::mutex mutex_;
  std::list<std::shared_ptr<loaded_module>> modules_;
};

}  // namespace detail::runtime
DEVSPAN_DETAIL_END
