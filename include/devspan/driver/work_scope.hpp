// Chooses the stream and context for a piece of work, and orders it with its operands' streams.
#pragma once

#include <new>
#include <optional>

#include "devspan/driver/event.hpp"
#include "devspan/driver/participants.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

using optional_stream = std::optional<stream_ref>;

/// Distinct queues, as many as one piece of work may have operands.
class queue_set {
 public:
  queue_set() noexcept {}  // NOLINT(*-use-equals-default): that would be deleted

  void insert(const queue& item) noexcept {
    for (const queue& present : *this) {
      if (item == present) return;
    }
    new (&items_[size_++]) queue(item);
  }
  void clear() noexcept { size_ = 0; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] const queue* begin() const noexcept { return items_; }
  [[nodiscard]] const queue* end() const noexcept { return items_ + size_; }

 private:
  int size_ = 0;
  union {  // left unmade, since most work has one stream
    queue items_[max_participants];
  };
};

enum class devices : unsigned char { one, any };

/// While it lives, the work's context is current and its stream has waited for every operand's.
class work_scope {
 public:
  /// `blocking_action` names work for which the host will wait, and which no capture can hold.
  DEVSPAN_DETAIL_OUTLINED work_scope(participants operands, optional_stream requested,
                                     devices allowed = devices::one,
                                     const char* blocking_action = nullptr) {
    const placement* anchor = allowed == devices::one ? common_device(operands) : nullptr;
    choose_queues(operands, requested, anchor);
    if (anchor != nullptr) require_reachable(*anchor, operands);
    if (!others_.empty()) respect_capture(requested && !requested->is_unordered());
    if (requested && requested->is_unordered()) others_.clear();
    if (blocking_action != nullptr) require_not_captured(work_, blocking_action);

    guard_.emplace(work_.context);
    for (const queue& other : others_) event(other).precede(work_);
  }

  ~work_scope() {
    try {
      finish();
    } catch (...) {  // NOLINT(bugprone-empty-catch): finish() is the way to hear of a failure
    }
  }

  work_scope(const work_scope&) = delete;
  work_scope& operator=(const work_scope&) = delete;

  [[nodiscard]] const queue& work() const noexcept { return work_; }

  /// Makes the operands' streams wait for the work, and restores the thread's context.
  DEVSPAN_DETAIL_OUTLINED void finish() {
    struct restore {
      work_scope& scope;
      ~restore() {
        scope.others_.clear();
        scope.guard_.reset();
      }
    } const on_exit{*this};
    if (others_.empty()) return;
    const event done(work_);
    for (const queue& other : others_) done.precede(other);
  }

 private:
  /// An operand that is tied to a device, having checked that no other is tied to another.
  static const placement* common_device(participants operands) {
    const placement* anchor = nullptr;
    for (const participant& operand : operands) {
      const placement& where = operand.where;
      if (!operand.has_memory || where.kind != memory_kind::device || where.device < 0) continue;
      if (anchor == nullptr) anchor = &where;
      if (where.device != anchor->device) fail_two_devices(anchor->device, where.device);
    }
    return anchor;
  }

  [[noreturn]] static void fail_two_devices(int first, int second) {
    fail(errc::device_mismatch, "expected views on one device, got cuda:", first,
         " and cuda:", second, "; copy one of them to the other's device");
  }

  void choose_queues(participants operands, optional_stream requested, const placement* anchor) {
    const participant* lead = operands.begin();
    while (lead != operands.end() && !lead->has_memory) ++lead;
    if (lead == operands.end()) lead = operands.begin();
    placement home = lead != operands.end() ? lead->where : placement{};
    // Pinned and managed memory go with any device, so they yield to an operand that does not.
    if (anchor != nullptr && home.kind != memory_kind::device &&
        device_of(resolve(home.stream, home).context) != anchor->device) {
      home = *anchor;
      work_ = resolve(home.stream, home);
    }

    if (requested && !requested->is_unordered()) work_ = resolve(*requested, home);
    for (const participant& operand : operands) {
      const stream_ref stream = operand.where.stream;
      if (!operand.has_memory || stream.is_unordered()) continue;
      if (is_real(stream) && stream == work_.stream) continue;
      add(resolve(stream, operand.where));
    }
    if (work_.context == nullptr) work_ = resolve(home.stream, home);
  }

  void add(const queue& candidate) {
    if (work_.context == nullptr) work_ = candidate;
    if (!(candidate == work_)) others_.insert(candidate);
  }

  void require_reachable(const placement& anchor, participants operands) const {
    for (const participant& operand : operands) {
      // An unchecked view with no device is taken to be on the current one.
      const placement& where = operand.where;
      if (!operand.has_memory || where.device >= 0 || !where.stream.is_default()) continue;
      const int current = device_of(default_context(unknown_device));
      if (current != anchor.device) fail_two_devices(anchor.device, current);
    }
    if (work_.context != anchor.context) require_on_device(work_, anchor.device);
  }

  /// Moves the work into an operand's capture, and drops the streams outside that capture.
  DEVSPAN_DETAIL_COMPACT void respect_capture(bool work_is_fixed) {
    capture joined = capture_of(work_);
    queue_set captured;
    for (const queue& other : others_) {
      const capture theirs = capture_of(other);
      if (!theirs.active) continue;
      if (!joined.active && !work_is_fixed) {
        work_ = other;
        joined = theirs;
      } else if (joined.active && joined.id == theirs.id) {
        captured.insert(other);
      } else {
        fail(errc::unsupported, "expected the work's stream ", hex{work_.stream.handle()},
             " to be in the graph capture that has a view's stream ", hex{other.stream.handle()},
             "; run the work on the captured stream, or end the capture first");
      }
    }
    if (joined.active) others_ = captured;
  }

  queue work_;
  queue_set others_;
  std::optional<context_guard> guard_;
};

}  // namespace detail
DEVSPAN_DETAIL_END
