// Asserting that a call is refused, with which code and in which words.
#pragma once

#include <initializer_list>
#include <string>

#include <catch2/catch_test_macros.hpp>

#include "devspan/core/error.hpp"

namespace test {

template <class Call>
void check_refused(const Call& call, devspan::errc code,
                   std::initializer_list<const char*> phrases = {}) {
  try {
    call();
  } catch (const devspan::error& refusal) {
    const std::string message = refusal.what();
    INFO(message);
    CHECK(refusal.code() == code);
    for (const char* phrase : phrases) {
      INFO("should mention: " << phrase);
      CHECK(message.find(phrase) != std::string::npos);
    }
    return;
  }
  FAIL_CHECK("the call was not refused");
}

}  // namespace test

/// CHECK_REFUSED((call), code, {phrases...})
#define CHECK_REFUSED(call, ...)                                          \
  do {                                                                    \
    INFO(#call);                                                          \
    test::check_refused([&] { (void)call; }, devspan::errc::__VA_ARGS__); \
  } while (false)
