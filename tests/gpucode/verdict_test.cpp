#include "gpucode/verdict.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "builders.hpp"
#include "catalog/releases.hpp"
#include "gpu/capability.hpp"
#include "gpucode/contents.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"

namespace cudactl::gpucode::testing {
namespace {

gpucode::Evaluation evaluate_bytes(std::string_view bytes, const TargetMachine& target) {
  files::MemorySource source{bytes};
  return gpucode::evaluate(gpucode::read_contents(source, "input"), target);
}

/// "native", or "incompatible 209".
std::string outcome(std::string_view bytes, const TargetMachine& target) {
  const gpucode::Evaluation evaluation = evaluate_bytes(bytes, target);
  std::string verdict{name_of(evaluation.verdict)};
  if (evaluation.error == gpucode::LoadError::none) return verdict;
  return fmt::format("{} {}", verdict, static_cast<int>(evaluation.error));
}

const TargetMachine h100{{9, 0}, Version{13, 0}};

TEST_CASE("where an image runs") {
  struct Row {
    std::string codes, gpu, outcome;
  };
  const std::vector<Row> rows{
      {"sm_80", "80", "native"},
      {"sm_80", "89", "native"},
      {"sm_86", "80", "incompatible 209"},
      {"sm_80 sm_100", "90", "incompatible 209"},
      {"sm_90 compute_90", "90", "native"},
      {"sm_80 compute_80", "120", "jit"},
      {"compute_100", "90", "incompatible 209"},
      {"lto_90", "90", "incompatible 209"},
      {"sm_90a", "90", "native"},
      {"sm_90a compute_90a", "100", "incompatible 209"},
      {"sm_100a compute_100a", "103", "incompatible 209"},
      {"compute_90a compute_80", "100", "jit"},
      {"sm_100f", "103", "native"},
      {"compute_100f", "107", "jit"},
      {"sm_103f compute_103f", "100", "incompatible 209"},
      {"compute_100f", "120", "incompatible 209"},
      {"sm_120f", "121", "native"},
      {"sm_101", "110", "native"},
      {"sm_101", "103", "incompatible 209"},
      {"compute_100f", "101", "incompatible 209"},
      {"sm_87", "orin", "native"},
      {"sm_80", "orin", "unknown"},
      {"sm_80 compute_80", "orin", "jit"},
      {"sm_80 tile_100", "90", "unknown"},
      {"sm_90 tile_100", "90", "native"},
  };
  for (const auto& row : rows) {
    CAPTURE(row.codes);
    CAPTURE(row.gpu);
    CHECK(outcome(fatbin_of(row.codes), {parse_arch(row.gpu).capability}) == row.outcome);
  }
  CHECK(outcome(fatbin_of("sm_80"), {{8, 7}, Version{12, 6}}) == "incompatible 209");
  CHECK(outcome(ptx("sm_100"), h100) == "incompatible 218");
  CHECK(outcome(cubin("80"), h100) == "incompatible 209");
  CHECK(outcome("\xEF\xBB\xBF" + ptx("sm_80"), h100) == "jit 200");
  CHECK(outcome(ptx("sm_80") + "// \xC3\xA9", h100) == "incompatible 218");
}

TEST_CASE("the highest PTX that fits is taken, and no older one after it") {
  CHECK(contains(evaluate_bytes(fatbin_of("compute_75 compute_86 compute_100"), h100).reason,
                 "from compute_86 PTX"));
  const auto too_new =
      evaluate_bytes(fatbin_of("compute_75 compute_80@8.7"), {{9, 0}, Version{12, 4}});
  CHECK(too_new.error == gpucode::LoadError::unsupported_ptx_version);
  CHECK(contains(too_new.fix, "driver 570"));
  CHECK(too_new.culprit == gpucode::Culprit::driver);
  CHECK(outcome(fatbin_of("sm_90 compute_90@8.7"), {{9, 0}, Version{12, 4}}) == "native");
}

TEST_CASE("PTX versions map to the first driver that knows them") {
  CHECK(catalog::first_cuda_for(Version{7, 8}) == Version{11, 8});
  CHECK(catalog::first_cuda_for(Version{8, 5}) == Version{12, 5});
  CHECK(catalog::first_cuda_for(Version{8, 6}) == Version{12, 7});
  CHECK(catalog::first_cuda_for(Version{8, 8}) == Version{12, 9});
  CHECK(catalog::first_cuda_for(Version{9, 7}) == Version{13, 7});
  CHECK(catalog::driver_for({13, 7}) == "a driver for CUDA 13.7 or newer");
}

TEST_CASE("a build needs a driver of its own major version") {
  const std::string module = fatbin_of("sm_90", Packing::none, 8);
  const TargetMachine cuda12{{9, 0}, Version{12, 9}};
  CHECK(outcome(library({{".nv_fatbin", module}}), cuda12) == "incompatible 35");
  CHECK(contains(evaluate_bytes(library({{".nv_fatbin", module}}), cuda12).fix, "driver 580"));
  CHECK(outcome(module, cuda12) == "incompatible 200");
  CHECK(outcome(ptx("sm_90", "9.0"), cuda12) == "incompatible 222");
  CHECK(outcome(library({{".nv_fatbin", module}}), h100) == "native");
  CHECK(outcome(library_of({"sm_90"}), {{9, 0}, Version{12, 0}}) == "native");
  CHECK(outcome(fatbin_of("sm_90", Packing::zstd), {{9, 0}, Version{12, 2}}) == "unknown");
}

TEST_CASE("the fallback matters only where a cubin fits inexactly") {
  const std::string module = fatbin_of("sm_80 compute_80");
  CHECK(outcome(module, {.capability = {8, 6}}) == "native");
  CHECK(outcome(module, {.capability = {8, 6}, .prefer_ptx = true}) == "jit");
  CHECK(outcome(module, {.capability = {8, 0}, .prefer_ptx = true}) == "native");
  CHECK(outcome(fatbin_of("sm_80"), {.capability = {8, 6}, .prefer_ptx = true}) == "native");
}

TEST_CASE("the JIT variables") {
  const TargetMachine forced{.capability = {9, 0}, .jit{.force{"CUDA_FORCE_PTX_JIT"}}};
  const TargetMachine disabled{.capability = {9, 0}, .jit{.disable{"CUDA_DISABLE_PTX_JIT"}}};
  const TargetMachine both{.capability = {9, 0},
                           .jit{{"CUDA_FORCE_PTX_JIT"}, {"CUDA_DISABLE_PTX_JIT"}}};
  CHECK(outcome(fatbin_of("sm_90 compute_90"), forced) == "jit");
  CHECK(outcome(fatbin_of("sm_90"), forced) == "incompatible 209");
  CHECK(outcome(cubin("90"), forced) == "native");
  CHECK(outcome(fatbin_of("sm_90 compute_90"), disabled) == "native");
  CHECK(outcome(fatbin_of("compute_90"), disabled) == "incompatible 223");
  CHECK(outcome(fatbin_of("sm_90 compute_90"), both) == "incompatible 223");
  CHECK(evaluate_bytes(fatbin_of("sm_90"), forced).fix == "unset CUDA_FORCE_PTX_JIT");
}

TEST_CASE("each module of a library is evaluated by itself") {
  const auto partial =
      evaluate_bytes(library_of({"sm_90", "compute_80", "sm_75 sm_80", "sm_100", "sm_100"}), h100);
  CHECK(partial.verdict == gpucode::Verdict::partial);
  CHECK(contains(partial.reason, "2 of 5 modules"));
  REQUIRE(partial.gaps.size() == 2);
  CHECK(partial.gaps[0].built_for == "sm_100");
  CHECK(partial.gaps[0].modules == 2);
  CHECK(partial.gaps[1].built_for == "sm_75 sm_80");

  CHECK(outcome(library_of({"sm_90", "compute_80"}), h100) == "jit");
  CHECK(outcome(library_of({"sm_90", "tile_90"}), h100) == "unknown");
  CHECK(outcome(library_of({"sm_80", "tile_90"}), h100) == "unknown");
  CHECK(outcome(library_of({}), h100) == "no-gpu-code");
  CHECK(contains(evaluate_bytes(library_of({"sm_80"}), {{12, 0}}).fix,
                 "-gencode arch=compute_120,code=sm_120 (CUDA 12.8 or newer)"));
}

}  // namespace
}  // namespace cudactl::gpucode::testing
