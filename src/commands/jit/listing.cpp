#include "commands/jit/listing.hpp"

#include <algorithm>
#include <map>

#include "commands/jit/findings.hpp"
#include "cudactl/module.hpp"
#include "support/strings.hpp"

namespace cudactl::jit {
namespace {

using binary::Format;
using Cases = std::vector<const Case*>;

constexpr std::size_t most_rows = 20;

Value version_value(const std::optional<Version>& version) {
  return version ? Value(to_string(*version)) : Value();
}

Value images_value(const std::vector<binary::ImageCount>& images) {
  Value::List list;
  for (const auto& [kind, arch, count] : images) {
    list.push_back(
        object({{"kind", to_string(kind)}, {"arch", to_string(arch)}, {"count", count}}));
  }
  return list;
}

Value error_value(binary::LoadError error) {
  return error == binary::LoadError::none ? Value() : Value(static_cast<int>(error));
}

Value verdict_value(const Case& one) {
  const binary::Judgement& judgement = one.judgement;
  Value::List gaps;
  for (const auto& [built_for, modules] : judgement.gaps) {
    gaps.push_back(object({{"builtFor", words(built_for)}, {"modules", modules}}));
  }
  return object({{"arch", one.gpu->arch()},
                 {"verdict", to_string(judgement.verdict)},
                 {"reason", judgement.reason},
                 {"error", error_value(judgement.error)},
                 {"fix", or_null(judgement.fix)},
                 {"nativeModules", judgement.native_modules},
                 {"jitModules", judgement.jit_modules},
                 {"otherModules", judgement.other_modules},
                 {"lacking", gaps}});
}

Value file_value(const binary::File& file, const Cases& cases) {
  const binary::Contents& contents = file.contents;
  Value::List verdicts;
  for (const Case* one : cases) verdicts.push_back(verdict_value(*one));
  const bool read = file.problem.empty();
  return object({{"path", file.name()},
                 {"format", read ? Value(to_string(contents.format)) : Value()},
                 {"problem", or_null(file.problem)},
                 {"cudaMajor", contents.cuda_major > 0 ? Value(contents.cuda_major) : Value()},
                 {"modules", read ? Value(contents.module_count()) : Value()},
                 {"images", images_value(count_images(contents))},
                 {"ignoredImages", images_value(count_ignored_images(contents))},
                 {"verdicts", verdicts}});
}

Value target_value(const Gpu& gpu) {
  return object({{"arch", gpu.arch()},
                 {"cudaVersion", version_value(gpu.target.cuda)},
                 {"name", or_null(gpu.name)},
                 {"devices", gpu.ordinals}});
}

std::string heading_of(const binary::Input& input) {
  if (input.is_collection()) {
    const auto with_code = std::ranges::count_if(
        input.files, [](const binary::File& file) { return file.contents.module_count() > 0; });
    return fmt::format("{}: {} of {}, {} with GPU code", input.path, to_string(input.format),
                       count_of(input.files_read, "file"), with_code);
  }
  const binary::Contents& contents = input.files.front().contents;
  if (input.format == Format::source) return input.path + ": CUDA source";
  std::string heading =
      fmt::format("{}: {}", input.path,
                  is_bare(input.format) ? std::string{to_string(input.format)}
                                        : count_of(contents.module_count(), "module"));
  if (contents.cuda_major > 0) heading += fmt::format(", built with CUDA {}", contents.cuda_major);
  return heading;
}

/// A row for each kind: "cubin  sm_80 (12), sm_90 (12)".
Table images_table(const binary::Contents& contents) {
  std::map<binary::ImageKind, std::vector<std::string>> by_kind;
  for (const auto& [kind, arch, count] : count_images(contents)) {
    by_kind[kind].push_back(code_name(kind, arch) + (count > 1 ? fmt::format(" ({})", count) : ""));
  }
  Table table{.columns{{"", "Kind"}, {"", "Images"}}};
  for (const auto& [kind, names] : by_kind) {
    table.rows.push_back({to_string(kind), join(names, ", ")});
  }
  return table;
}

std::string label_of(const Gpu& gpu) {
  std::string label = gpu.name;
  if (gpu.ordinals.size() > 1) label = fmt::format("{} x {}", gpu.ordinals.size(), label);
  if (!gpu.target.cuda) return label.empty() ? "any" : label;
  return fmt::format("{}{}CUDA {}", label, label.empty() ? "" : ", ", to_string(*gpu.target.cuda));
}

void add_verdicts(const binary::Input& input, Cases cases, Report& report) {
  const bool several = input.is_collection();
  if (several) {
    std::ranges::stable_sort(cases, {}, [](const Case* one) { return one->judgement.verdict; });
  }
  Table table{.columns{{"", "Target"},
                       {"", "Verdict"},
                       {"", "Native"},
                       {"", "JIT"},
                       {"", "Other"},
                       {"", several ? "File" : "GPU and driver"}}};
  for (const Case* one : cases) {
    if (several && table.rows.size() == most_rows) break;
    const binary::Judgement& judgement = one->judgement;
    const std::string verdict{to_string(judgement.verdict)};
    table.rows.push_back({one->gpu->arch(), Cell{verdict, verdict, status_of(judgement.verdict)},
                          judgement.native_modules, judgement.jit_modules, judgement.other_modules,
                          several ? one->short_name() : label_of(*one->gpu)});
  }
  const std::size_t left_out = cases.size() - table.rows.size();
  report.add(std::move(table));
  if (left_out > 0) {
    report.add(Paragraph{fmt::format("{} more, none worse; --format csv lists all.", left_out)});
  }
}

Table csv_rows(std::span<const Case> cases) {
  Table table{.columns{{"path"},
                       {"arch"},
                       {"verdict"},
                       {"reason"},
                       {"error"},
                       {"fix"},
                       {"nativeModules"},
                       {"jitModules"},
                       {"otherModules"}}};
  for (const Case& one : cases) {
    Value fields = verdict_value(one);
    fields.set("path", one.file->name());
    auto& row = table.rows.emplace_back();
    for (const Column& column : table.columns) row.emplace_back(fields[column.key]);
  }
  return table;
}

}  // namespace

Record options_record(std::span<const ComputeCapability> targets, CUjit_fallback fallback) {
  // A CUjit_target is the architecture's number.
  const auto number = [](ComputeCapability target) { return target.major * 10 + target.minor; };
  std::vector<std::string> names;
  for (const auto& target : targets) {
    auto name = fmt::format("CU_TARGET_COMPUTE_{}", number(target));
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  const std::string shown = names.size() == 1 ? names.front() : '[' + join(names, ", ") + ']';
  return {"properties",
          "JITOptions",
          "JIT options:",
          {{"target", {number(targets.front()), shown}},
           {"fallback", {static_cast<int>(fallback), to_string(fallback)}}}};
}

void add_listing(std::span<const binary::Input> inputs, std::span<const Gpu> gpus,
                 std::span<const Case> cases, Report& report) {
  std::map<const binary::Input*, Cases> by_input;
  std::map<const binary::File*, Cases> by_file;
  for (const Case& one : cases) {
    by_input[one.input].push_back(&one);
    by_file[one.file].push_back(&one);
  }
  Value::List files;
  for (const auto& input : inputs) {
    report.add(Paragraph{heading_of(input), Paragraph::Style::heading});
    if (!input.is_collection()) report.add(images_table(input.files.front().contents));
    add_verdicts(input, by_input[&input], report);
    for (const auto& file : input.files) files.push_back(file_value(file, by_file[&file]));
  }
  Value::List targets;
  for (const Gpu& gpu : gpus) targets.push_back(target_value(gpu));
  report.data.set("targets", std::move(targets));
  report.data.set("files", std::move(files));
  if (!cases.empty()) report.rows = csv_rows(cases);
}

}  // namespace cudactl::jit
