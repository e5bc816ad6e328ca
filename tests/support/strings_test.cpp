#include "support/strings.hpp"

#include <doctest/doctest.h>

using namespace cudactl;

TEST_CASE("a mistyped word finds its key") {
  const std::vector<std::string> keys{"name", "computeCapability", "temperatureCelsius", "uuid"};
  CHECK(closest("compute_capability", keys) == "computeCapability");
  CHECK(closest("computeCapabilty", keys) == "computeCapability");
  CHECK(closest("nmae", keys) == "name");
  CHECK(closest("temp", keys) == "temperatureCelsius");
  CHECK_FALSE(closest("zzzzzz", keys));
}

TEST_CASE("a word for the shell is quoted only where it must be") {
  CHECK(shell_quote("/usr/lib:/opt") == "/usr/lib:/opt");
  CHECK(shell_quote("") == "''");
  CHECK(shell_quote("it's $HOME") == R"('it'\''s $HOME')");
}

TEST_CASE("bytes are shown in the largest unit that fits") {
  CHECK(human_bytes(1023) == "1023 B");
  CHECK(human_bytes((1 << 20) - 1) == "1.0 MiB");
  CHECK(human_bytes(85017493504) == "79.2 GiB");
  CHECK(human_bytes(UINT64_MAX) == "16.0 EiB");
}
