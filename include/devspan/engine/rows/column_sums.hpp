// The outputs of `sum_over_rows`, as the kernels see them.
//
// Each seat adds up to 64 of its rows into a row of partial sums in scratch memory. A second kernel
// then adds the partial rows as a tree. No two seats share a partial row, so there are no atomics.
#pragma once

#include "devspan/engine/elements/arithmetic.hpp"
#include "devspan/engine/rows/seating.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail {

/// The type in which a short run of `T`s is added.
template <class T>
using term_type = conditional<is_integral<T>, sum_type<T>, wide_type<T>>;

/// A summed output of `Result`s. What the functor writes to it is a term.
template <int Number, class Result>
struct column_sum : numbered<Number, term_type<Result>> {
  using result = Result;
};

template <class Operand>
inline constexpr bool is_column_sum = false;
template <int Number, class Result>
inline constexpr bool is_column_sum<column_sum<Number, Result>> = true;

/// `a + b`, which wraps for integers.
template <class Term>
DEVSPAN_DETAIL_INLINE Term add_terms(const Term& a, const Term& b) noexcept {
  if constexpr (is_integral<Term>) {
    return static_cast<Term>(static_cast<uintptr>(a) + static_cast<uintptr>(b));
  } else {
    return a + b;
  }
}

/// A finished sum, rounded as `sum` rounds it.
template <class Result>
DEVSPAN_DETAIL_INLINE Result rounded_sum(const sum_state<Result>& total) noexcept {
  using signed_state = conditional<is_integral<Result>, sum_type<Result>, sum_state<Result>>;
  return devspan::round_to<Result>(static_cast<signed_state>(total));
}

/// Stores `bits` at `place` in `Output`, or adds them if it is summed. They are the bits of one
/// element or of several.
template <class Output, class Address, class Bits>
DEVSPAN_DETAIL_INLINE void deposit(Address place, const Bits& bits) noexcept {
  if constexpr (is_column_sum<Output>) {
    constexpr std::size_t count = sizeof(Bits) / sizeof(typename Output::value);
    using terms = batch<typename Output::value, count>;
    auto sums = detail::recast<terms>(load<Bits>(place));
    const auto added = detail::recast<terms>(bits);
    DEVSPAN_DETAIL_UNROLL
    for (u32 i = 0; i < count; ++i) sums.items[i] = add_terms(sums.items[i], added.items[i]);
    store(place, detail::recast<Bits>(sums));
  } else {
    store(place, bits);
  }
}

/// Where the partial rows of a launch are. The steps count terms.
class partial_rows {
 public:
  partial_rows() = default;

  /// Neighbouring threads should reach neighbouring terms. Those belong to different seats if
  /// `interleaves_seats`, and else to one row, which then starts at a multiple of 16 bytes.
  partial_rows(const row_seating& seating, index_t length, bool interleaves_seats,
               const policy& rules) noexcept
      : count_(seating.seats() * ceil_div(seating.rows_per_seat, rules.rows_per_partial)),
        row_step_(interleaves_seats ? 1 : round_up<index_t>(length, 4)),
        column_step_(interleaves_seats ? count_ : 1),
        terms_(count_ * round_up<index_t>(length, 4)),
        seats_(seating.seats()),
        rows_per_partial_(rules.rows_per_partial) {}

  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t count() const noexcept { return count_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t row_step() const noexcept { return row_step_; }
  [[nodiscard]] DEVSPAN_DETAIL_INLINE index_t column_step() const noexcept { return column_step_; }
  /// The room that each summed output needs.
  [[nodiscard]] index_t terms() const noexcept { return terms_; }

  [[nodiscard]] uintptr origin(int k) const noexcept { return origins_[k]; }
  void set_origin(int k, uintptr address) noexcept { origins_[k] = address; }

  /// If `Output` is summed, makes `start` that of the partial row for a seat's row number `turn`.
  template <class Output>
  DEVSPAN_DETAIL_INLINE void redirect([[maybe_unused]] uintptr& start, [[maybe_unused]] u32 seat,
                                      [[maybe_unused]] u32 turn) const noexcept {
    if constexpr (is_column_sum<Output>) {
      const index_t row = rows_per_partial_.quotient(turn) * seats_ + seat;
      start = offset_by(origins_[Output::number], row * row_step_ * Output::size);
    }
  }

 private:
  index_t count_ = 0;
  index_t row_step_ = 0;
  index_t column_step_ = 0;
  index_t terms_ = 0;
  index_t seats_ = 0;
  divider rows_per_partial_{1};
  uintptr origins_[max_outputs] = {};
};

/// Stands for those in a call without sums, which leaves more of a kernel's parameters to the
/// functor.
struct no_partial_rows {
  template <class Output>
  DEVSPAN_DETAIL_INLINE void redirect(uintptr& /*start*/, u32 /*seat*/,
                                      u32 /*turn*/) const noexcept {}
};

template <class Outputs>
inline constexpr bool has_column_sums = false;
template <class... Out>
inline constexpr bool has_column_sums<type_list<Out...>> = (is_column_sum<Out> || ...);

template <class Outputs>
using partials_for = conditional<has_column_sums<Outputs>, partial_rows, no_partial_rows>;

}  // namespace detail
DEVSPAN_DETAIL_END
