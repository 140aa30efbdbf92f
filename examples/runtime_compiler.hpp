// NVRTC, with devspan on its include path. The views need no other header, not even CUDA's.
#pragma once

#include <nvrtc.h>

#include <stdexcept>
#include <string>

/// A cubin for an architecture such as 90. Throws the compiler's log if it has anything to say.
inline std::string compile(const std::string& source, int architecture) {
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  const char* options[] = {"--std=c++17", "--include-path=" DEVSPAN_INCLUDE_DIR, target.c_str()};
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const bool compiled = nvrtcCompileProgram(program, 3, options) == NVRTC_SUCCESS;

  std::size_t size = 0;
  nvrtcGetProgramLogSize(program, &size);
  std::string log(size, '\0');
  nvrtcGetProgramLog(program, log.data());
  nvrtcGetCUBINSize(program, &size);
  std::string cubin(size, '\0');
  nvrtcGetCUBIN(program, cubin.data());
  nvrtcDestroyProgram(&program);
  if (!compiled || log.size() > 1) throw std::runtime_error("NVRTC: " + log);
  return cubin;
}
