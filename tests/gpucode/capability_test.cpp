#include "gpu/capability.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "catalog/gpus.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"

namespace cudactl {
namespace {

/// "sm_90=h100|sm_75=t4".
std::string parsed_list(std::string_view text) {
  std::vector<std::string> items;
  for (const auto& [arch, typed] : parse_arch_list(text)) {
    items.push_back(to_string(arch) + '=' + typed);
  }
  return join(items, "|");
}

TEST_CASE("every spelling of a GPU's name gives the same product line") {
  using enum catalog::ProductLine;
  const std::vector<std::pair<catalog::ProductLine, std::string>> lines{
      {geforce, "4090|rtx4090|rtx_4090|NVIDIA GeForce RTX 4070 Ti SUPER|3090ti|gtx1080"},
      {titan, "titanv|NVIDIA TITAN RTX"},
      {workstation,
       "a4000|t400|rtxa4000|NVIDIA RTX A6000|RTX 6000 Ada Generation|rtxpro6000|Quadro P400"},
      {data_centre, "l4|NVIDIA L40S|a10g|Tesla T4|NVIDIA A100-SXM4-80GB|sm_90"},
      {grid, "GRID A100D-40C"},
      {unknown, "sm_89|8.6|orin"}};
  for (const auto& [line, names] : lines) {
    for (const std::string& name : split(names, '|')) {
      CAPTURE(name);
      CHECK(catalog::product_line_of(parse_capability(name), name) == line);
    }
  }
  CHECK(catalog::names_a_model("4090"));
  CHECK_FALSE(catalog::names_a_model("90"));
  CHECK(catalog::comes_with_arm({9, 0}, "NVIDIA GH200 480GB"));
  CHECK_FALSE(catalog::comes_with_arm({9, 0}, "h200"));
}

TEST_CASE("a capability is typed as a number or as a GPU's name") {
  const std::vector<std::pair<std::string, std::string>> spellings{
      {"sm_90", "9|90|9.0|sm90|sm_90|compute_90|H100|NVIDIA H100 80GB HBM3|h100-sxm5|H100 80 GB"},
      {"sm_90", "NVIDIA GH200 480GB|NVIDIA H100 NVL|NVIDIA H100 80GB HBM3 MIG 1g.10gb|H20-3e"},
      {"sm_90a", " SM_90a |9.0a|90a-real|9.0a+PTX"},
      {"sm_89", "rtx4090|GeForce RTX 4070 Ti SUPER|4090|RTX 6000 Ada Generation|L40S|rtx_4090"},
      {"sm_89", "NVIDIA RTX 4000 SFF Ada Generation|NVIDIA GeForce RTX 4060 Laptop GPU"},
      {"sm_80", "8|NVIDIA A100-SXM4-80GB|a100-80|nvidia-tesla-a100|GRID A100D-40C"},
      {"sm_86", "RTX A6000|NVIDIA A10-24Q"},
      {"sm_75", "Quadro RTX 6000|Tesla T4|GeForce RTX 2070 with Max-Q Design|75-virtual"},
      {"sm_100", "10|10.0|100"},
      {"sm_120", "12|NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition"},
      {"sm_130", "sm_130"}};
  for (const auto& [wanted, texts] : spellings) {
    for (const auto& text : split(texts, '|')) {
      CAPTURE(text);
      CHECK(to_string(parse_arch(text)) == wanted);
    }
  }
  for (const auto& name : arch_names()) CHECK_NOTHROW(parse_arch(name));
}

TEST_CASE("what is no capability is refused") {
  for (const auto* text : {"", "sm_99", "sm_900", "9.00", "-90", "mi300", "nvidia", "h100 t4"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_arch(text), UsageError);
  }
  CHECK_THROWS_WITH(parse_arch("h10o"), doctest::Contains{"did you mean 'h100'"});
}

TEST_CASE("a list loses no item, and keeps each as it was typed") {
  CHECK(parsed_list("h100 t4") == "sm_90=h100|sm_75=t4");
  CHECK(parsed_list("75-real;80") == "sm_75=75-real|sm_80=80");
  CHECK(parsed_list("7.5 8.0+PTX, 9;") == "sm_75=7.5|sm_80=8.0+PTX|sm_90=9");
  CHECK(parsed_list("NVIDIA A100-SXM4-80GB Tesla T4 RTX 4090 86") ==
        "sm_80=NVIDIA A100-SXM4-80GB|sm_75=Tesla T4|sm_89=RTX 4090|sm_86=86");
  CHECK_THROWS_WITH(parse_arch_list("h100 mi300"), doctest::Contains{"'mi300'"});
}

TEST_CASE("a bound may be a capability that no GPU has") {
  CHECK(parse_capability("8.5") == ComputeCapability{8, 5});
  CHECK(parse_capability("sm90") == ComputeCapability{9, 0});
  CHECK(parse_capability("a100") == ComputeCapability{8, 0});
}

}  // namespace
}  // namespace cudactl
