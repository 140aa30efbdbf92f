// What debug mode notes of a bad access, and how it puts that into words.
#pragma once

#include "devspan/core/dims.hpp"

DEVSPAN_DETAIL_BEGIN_SHARED
namespace detail {

/// On the GPU, one of these counts all the bad accesses, and describes the first.
struct fault {
  unsigned long long count;
  uintptr data;  ///< the view's
  index_t arguments[max_rank];
  index_t shape[max_rank];
  int argument_count;
  int rank;
  int line;
  unsigned block[3];
  unsigned thread[3];
  bool is_mutable;
  bool is_on_gpu;
  char operation[10];  ///< what stands before the arguments, such as "index " or "slice"
  char file[256];
};

#ifndef __CUDACC_RTC__

DEVSPAN_DETAIL_COLD inline void append(std::string& text, const fault& bad) {
  const auto list = [](const auto* values, int count) {
    std::string items;
    for (int at = 0; at < count; ++at) items += concat(at > 0 ? ", " : "", values[at]);
    return "(" + items + ")";
  };
  const bool is_index = bad.operation == std::string("index ");
  text += bad.operation;
  text += is_index ? concat(tuple_of{{bad.arguments, bad.argument_count}})
                   : list(bad.arguments, bad.argument_count);
  text += concat(" is outside shape ", tuple_of{{bad.shape, bad.rank}}, ", at ", bad.file, ":",
                 bad.line);
  if (!bad.is_on_gpu) return;
  text += ", in block " + list(bad.block, 3) + ", thread " + list(bad.thread, 3);
  text +=
      concat("; ", bad.count, bad.count == 1 ? " access was" : " accesses were", " out of bounds");
}

/// It keeps the fault, so that a caller who knows the arguments' names can say whose it is.
class fault_error : public index_error {
 public:
  explicit fault_error(const fault& found, const std::string& subject = "")
      : index_error(subject + concat(found)), bad(found) {}

  fault bad;
};

#endif

}  // namespace detail
DEVSPAN_DETAIL_END_SHARED
