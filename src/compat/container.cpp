#include "compat/container.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "catalog/releases.hpp"
#include "catalog/variables.hpp"
#include "compat/container_driver.hpp"
#include "compat/requirement.hpp"
#include "compat/target_facts.hpp"
#include "files/image/image.hpp"
#include "gpu/visibility.hpp"
#include "host/identifiers.hpp"
#include "runner/targets.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::compat {
namespace {

files::System system_of(const image::Image& image) {
  const image::Config& config = image.config;
  files::System system{
      .files = *image.files,
      .variables = config.variables,
      .processor = config.processor.empty() ? files::this_processor() : config.processor,
      .working_directory = config.working_directory,
      .is_image = true,
      .runs_ldconfig = image.layout != image::Layout::sandbox};
  // The first is Docker's default. The second is where images keep a Python, for a root whose own
  // PATH is lost.
  system.variables.emplace(
      "PATH", config.has_variables ? "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
                                   : "/opt/venv/bin:/opt/conda/bin:/app/.venv/bin:/venv/bin:/.venv/"
                                     "bin:/usr/local/bin:/usr/bin:/bin");
  return system;
}

std::optional<Finding> evaluate_platform(const image::Config& config, Targets node) {
  constexpr std::string_view id = "image.processor";
  if (config.os != "linux") {
    return fail(id, "the image is for {}, not Linux", config.os)
        .with_fix(Owner::image, "Build it on a Linux base image.");
  }
  const std::string processor = likely_processor(node);
  if (config.processor.empty() || config.processor == processor) return std::nullopt;
  if (processor.empty()) {
    if (config.processor == "x86_64") return std::nullopt;
    return warn(id, "the image is for {}, and will not start on an x86_64 node", config.processor)
        .with_fix(std::nullopt, "Name the node's GPU, or describe the node with --from.");
  }
  Finding finding =
      fail(id, "the container will not start: the image is for {}, and the node is {}",
           config.processor, processor)
          .with_fix(Owner::image, fmt::format("Build or pull it with --platform linux/{}.",
                                              image::platform_name(processor)));
  if (node.front().processor.empty()) {
    finding.evidence.emplace_back(
        "the node's processor is inferred from its GPU; a new 'cudactl devices --json' states it");
  }
  return finding;
}

constexpr std::string_view requirement_id = "image.requirement";

struct Requirement {
  std::string variable;
  std::string expression;
};

/// As Go reads a boolean.
bool is_true(const std::optional<std::string>& value) {
  constexpr auto spellings =
      std::to_array<std::string_view>({"1", "t", "T", "true", "True", "TRUE"});
  return value && contains(spellings, *value);
}

std::vector<Requirement> requirements_of(const image::Config& config) {
  std::vector<Requirement> found;
  for (const auto& [name, value] : config.variables) {
    if (name.starts_with("NVIDIA_REQUIRE_") && !name.starts_with("NVIDIA_REQUIRE_JETPACK") &&
        !trim(value).empty()) {
      found.push_back({name, value});
    }
  }
  const std::string version = config.variable("CUDA_VERSION").value_or("");
  if (!version.empty() && config.variable("NVIDIA_REQUIRE_CUDA").value_or("").empty()) {
    auto numbers = split(version.substr(0, version.find_first_of("-+")), '.');
    numbers.resize(2, "0");
    found.push_back({"CUDA_VERSION", "cuda>=" + join(numbers, ".")});
  }
  return found;
}

/// Official images have dozens of alternatives.
std::string summary_of(const Requirement& requirement) {
  const auto alternatives = words(requirement.expression);
  if (alternatives.size() <= 2) return join(alternatives, " or ");
  return fmt::format("{}, or one of {} alternatives", alternatives.front(),
                     alternatives.size() - 1);
}

std::string describe_node(const TargetMachine& node) {
  return describe_driver(node) + (node.capability.major > 0 ? " on " + node.label() : "");
}

constexpr std::string_view only_the_hook =
    "the container toolkit's legacy hook refuses the container; under CDI it starts, and its "
    "libraries decide";

/// Only the legacy hook enforces a requirement. But no runtime helps a base image of a later CUDA
/// major version than the driver's.
Finding unmet(const Requirement& requirement, Targets node, const Start& start) {
  const auto needed = least_cuda(requirement.expression);
  const auto cuda = cuda_of(node.front());
  const bool hopeless = needed && cuda && start.compat_cuda.value_or(*cuda).major < needed->major;
  Finding finding = (hopeless ? fail : warn)(
      requirement_id, "the image's {} asks for {}, and the node has {}", requirement.variable,
      summary_of(requirement), describe_node(node.front()));
  finding.evidence.push_back(
      hopeless ? fmt::format("the container toolkit's legacy hook refuses the container; under CDI "
                             "it starts, but CUDA {} does not run on that driver",
                             needed->major)
               : std::string{only_the_hook});
  const auto branches = accepted_branches(requirement.expression, node);
  if (!branches.empty())
    finding.evidence.push_back("it also accepts driver " + join(branches, ", "));
  if (!needed || !cuda) {
    return std::move(finding).with_fix(
        Owner::image, fmt::format("Run it on a node that meets {}, or change that in the image.",
                                  requirement.variable));
  }
  return std::move(finding).with_fix(
      Owner::image, fmt::format("Build on a base image for CUDA {} or older, or give the node {}.",
                                to_string(*cuda), catalog::driver_for(*needed)));
}

Finding evaluate(const Requirement& requirement, Targets node, const Start& start, bool strict) {
  const RequirementResult result = evaluate_requirement(requirement.expression, node);
  if (!result.invalid.empty()) {
    return warn(requirement_id, "'{}', from the image's {}, is no valid condition", result.invalid,
                requirement.variable)
        .with_evidence(std::string{only_the_hook})
        .with_fix(Owner::image, fmt::format("Correct {}. A condition reads like cuda>=12.4, with "
                                            "no spaces, on cuda, driver, arch or brand.",
                                            requirement.variable));
  }
  if (result.truth == Truth::no) return unmet(requirement, node, start);
  if (result.truth == Truth::yes) {
    return pass(requirement_id, "{} holds, by {}", requirement.variable, result.alternative);
  }
  const FindingMaker unsure = strict || node.front().cuda || node.front().driver ? warn : skip;
  return unsure(requirement_id, "{} asks for {}; whether that holds is not known for {}",
                requirement.variable, summary_of(requirement), describe_node(node.front()))
      .with_fix(std::nullopt,
                "Describe the node with --from and a file from 'cudactl devices --json'.");
}

/// Without "compute" the toolkit mounts no libcuda.
std::optional<Finding> evaluate_capabilities(const image::Config& config) {
  const std::string asked = config.variable("NVIDIA_DRIVER_CAPABILITIES").value_or("");
  if (catalog::grants_compute(asked) != false) return std::nullopt;
  return warn("image.capabilities",
              "NVIDIA_DRIVER_CAPABILITIES is '{}', so 'docker run --gpus' mounts no CUDA driver",
              asked)
      .with_catalogue_fix(Owner::image,
                          {"ENV NVIDIA_DRIVER_CAPABILITIES=" + shell_quote("compute," + asked)});
}

/// Judges the variable as it would be in a process on the node. A UUID is taken to be right.
std::optional<Finding> evaluate_visibility(const files::System& container, Targets node) {
  constexpr std::string_view id = "image.visible-devices";
  constexpr int most_gpus = 64;
  const auto order = container.find_variable("CUDA_DEVICE_ORDER");
  if (!visibility::is_valid_order(order)) {
    return fail(id, "the image's CUDA_DEVICE_ORDER is '{}', which makes CUDA fail to start", *order)
        .with_fix(Owner::image, "Set it to PCI_BUS_ID or FASTEST_FIRST, or remove it.");
  }
  const auto value = container.find_variable("CUDA_VISIBLE_DEVICES");
  if (!value || host::is_uuid(*value)) return std::nullopt;
  int count = 0;
  for (const TargetMachine& kind : node) {
    count =
        std::max(count, kind.ordinals.empty() ? most_gpus : std::ranges::max(kind.ordinals) + 1);
  }
  const std::vector<Gpu> gpus(std::clamp(count, 1, most_gpus));
  const visibility::Visibility seen = visibility::interpret(value, gpus);
  using Effect = visibility::Token::Effect;
  const auto culprit = std::ranges::find_if(seen.tokens, [&](const visibility::Token& token) {
    return seen.has(Effect::repeats) ? token.effect == Effect::repeats
                                     : token.effect != Effect::selects;
  });
  if (culprit == seen.tokens.end()) return std::nullopt;
  if (!seen.visible.empty() && culprit->effect != Effect::malformed &&
      culprit->effect != Effect::selects_loosely)
    return std::nullopt;
  return (seen.visible.empty() ? fail : warn)(
             id, "the image's CUDA_VISIBLE_DEVICES is '{}', which {}", *value,
             seen.visible.empty() ? "hides every GPU" : "CUDA reads only in part")
      .with_evidence(fmt::format("'{}' {}", culprit->text, culprit->explanation))
      .with_catalogue_fix(Owner::image);
}

/// NVIDIA_REQUIRE_*, and the other variables that the container toolkit acts on.
void evaluate_toolkit_variables(const image::Image& image, Targets node, bool strict,
                                Start& start) {
  if (!image.config.has_variables) {
    return start.findings.push_back(
        skip(requirement_id,
             "an unpacked root has lost its image's variables, so NVIDIA_REQUIRE_* and "
             "LD_LIBRARY_PATH were not checked")
            .with_fix(std::nullopt, "Give the file that 'docker save' writes."));
  }
  if (image.layout == image::Layout::sandbox) return;  // Apptainer's --nv acts on none of them.
  if (is_true(image.config.variable("NVIDIA_DISABLE_REQUIRE"))) {
    start.findings.push_back(
        pass(requirement_id, "NVIDIA_DISABLE_REQUIRE turns the image's requirements off"));
  } else {
    for (const Requirement& each : requirements_of(image.config)) {
      const Status status = start.findings.emplace_back(evaluate(each, node, start, strict)).status;
      start.in_doubt |= status == Status::skip || status == Status::warn;
    }
  }
  if (auto finding = evaluate_capabilities(image.config))
    start.findings.push_back(std::move(*finding));
}

}  // namespace

std::optional<Finding> unverified_layers(const std::vector<std::string>& layers,
                                         std::string_view of) {
  if (layers.empty()) return std::nullopt;
  Finding finding = skip("image.checksum", "the checksum was not verified for {} of {}",
                         count_of(layers.size(), "layer"), of);
  finding.evidence = abridged(layers, 4);
  return finding;
}

Container::Container(const image::Image& of)
    : image{of}, system{system_of(of)}, command{follow_command(of, system)} {}

Start evaluate_start(const Container& container, Targets node, bool strict) {
  const TargetMachine any_machine;
  if (node.empty()) node = {&any_machine, 1};
  Start drivers;
  evaluate_drivers(container, node, drivers);

  // The findings stand in the order in which a container would meet them.
  Start start{.compat_cuda = drivers.compat_cuda};
  const auto add = [&](std::optional<Finding> finding) {
    if (finding) start.findings.push_back(std::move(*finding));
  };
  add(unverified_layers(container.image.unverified_layers, "the image"));
  add(evaluate_platform(container.image.config, node));
  evaluate_toolkit_variables(container.image, node, strict, start);
  if (container.image.config.os == "linux") add(container.command.finding);
  start.in_doubt |= container.command.finding && container.command.finding->status == Status::warn;
  add(evaluate_visibility(container.system, node));
  for (Finding& finding : drivers.findings) add(std::move(finding));
  return start;
}

void enter_container(const Container& container, const Start& start,
                     std::span<TargetMachine> node) {
  for (TargetMachine& target : node) {
    target = with_jit_switches(target, container.system);
    if (!start.compat_cuda) continue;
    target.cuda = start.compat_cuda;
    target.driver.reset();
  }
}

}  // namespace cudactl::compat
