#include "support/parse.hpp"

#include <doctest/doctest.h>

#include "support/usage_error.hpp"

using namespace cudactl;

TEST_CASE("sizes are read as people write them") {
  CHECK(parse_size("4096") == 4096);
  CHECK(parse_size("40 GB") == 40'000'000'000);
  CHECK(parse_size("40GiB") == 40ULL << 30);
  CHECK(parse_size("40g") == 40ULL << 30);
  CHECK(parse_size(" 1.5Mi ") == 3 << 19);
  for (const char* bad : {"", "GB", "-1", "4 parsecs", "1..2g", "1e30", "99999999t"}) {
    CHECK_THROWS_AS(parse_size(bad), UsageError);
  }
}

TEST_CASE("whole numbers are checked against their range") {
  CHECK(parse_integer("-5", -5, 0) == -5);
  CHECK(parse_integer("+0x10", 0, 16) == 16);
  CHECK(parse_unsigned("18446744073709551615") == UINT64_MAX);
  CHECK_THROWS_WITH(parse_integer("17", 0, 16), "17 is out of range; use 0 to 16");
  for (const char* bad : {"", "-1", "1.5", "0x", "--1", "18446744073709551616"}) {
    CHECK_THROWS_AS(parse_unsigned(bad), UsageError);
  }
}

TEST_CASE("real numbers are finite and in range") {
  CHECK(parse_real("0.25", 0, 1) == 0.25);
  for (const char* bad : {"nan", "inf", "2", "0,5", ""}) {
    CHECK_THROWS_AS(parse_real(bad, 0, 1), UsageError);
  }
}

TEST_CASE("versions compare by number, not by text") {
  CHECK(parse_version("12.10") > parse_version("12.9"));
  CHECK(parse_version("580") == parse_version("580.0.0"));
  CHECK(to_string(parse_version("580.95.05")) == "580.95.05");
  CHECK(to_string(Version::from_cuda(12040)) == "12.4");
  for (const char* bad : {"", "12.", "v12", "1.2.3.4", "-1"}) {
    CHECK_THROWS_AS(parse_version(bad), UsageError);
  }
}
