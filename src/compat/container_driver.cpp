#include "compat/container_driver.hpp"

#include <fmt/format.h>

#include "compat/target_facts.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/vectors.hpp"

namespace cudactl::compat {
namespace {

using loader::FoundBy;

constexpr std::string_view driver_id = "image.driver";

/// Goes through an image's library search path, with the node's driver mounted into it.
class DriverSearch {
 public:
  explicit DriverSearch(const Container& container)
      : container_{container}, search_{container.system} {}

  /// The image's files of this name that the loader may reach, in its order.
  std::vector<OwnDriver> find(const std::string& name) const {
    const files::System& system = container_.system;
    std::vector<OwnDriver> found;
    bool behind_mount = false;
    for (loader::Candidate candidate : search_.candidates(name)) {
      candidate.path = files::normal_path(system.absolute(candidate.path));
      const std::string directory = directory_of(candidate.path);
      behind_mount |= is_mount_target(directory);
      if (behind_mount && !is_system_directory(directory)) continue;
      if (behind_mount) candidate.found_by = FoundBy::default_path;
      auto own = examine_own(system, candidate);
      if (!own || is_repointed(*own) || is_left_to_script(*own)) continue;
      if (!contains(found, own->real_path, &OwnDriver::real_path)) found.push_back(std::move(*own));
    }
    return found;
  }

 private:
  bool is_system_directory(const std::string& directory) const {
    return contains(search_.default_directories(), directory);
  }

  bool is_mount_target(const std::string& directory) const {
    const std::string& multiarch = search_.default_directories().front();
    const std::string mounted =
        container_.system.files.exists("/usr" + multiarch) ? multiarch : "/lib64";
    return directory == mounted || directory == "/usr" + mounted;
  }

  /// `docker commit` leaves a link to the empty file that a driver was mounted on. ldconfig points
  /// such a link in a system directory at the node's driver, since its target is no match for that.
  bool is_repointed(const OwnDriver& own) const {
    if (!container_.system.runs_ldconfig || own.file.is_real()) return false;
    std::string path = own.file.path;
    for (int links = 0; links < 8; ++links) {
      const auto target = container_.system.files.read_link(path);
      if (!target) break;
      if (is_system_directory(directory_of(path)) && path.ends_with(".so.1")) return true;
      path = files::normal_path(target->starts_with('/') ? *target
                                                         : directory_of(path) + '/' + *target);
    }
    return false;
  }

  /// NGC's script makes or removes the link compat/lib at each start, whatever was committed.
  bool is_left_to_script(const OwnDriver& own) const {
    return container_.command.passes_a_shell && contains(own.real_path, "/compat/lib.real/") &&
           contains(own.file.path, "/compat/lib/");
  }

  const Container& container_;
  loader::SearchPath search_;
};

/// A driver from a package. In a system directory, ldconfig picks the newer of it and the node's.
Finding evaluate_own_driver(const OwnDriver& file, const TargetMachine& node,
                            std::string_view name) {
  const auto range = driver_range(node);
  const std::string own = file.version
                              ? fmt::format("{} of driver {}", name, to_string(*file.version))
                              : std::string{name};
  const bool known = range && file.version;
  if (known &&
      (*file.version > range->most || (file.hides_node() && *file.version < range->least))) {
    return fail(
        driver_id,
        "the image's own {} hides that of the node's {}, and does not fit its kernel module", own,
        describe_driver(node));
  }
  return warn(driver_id,
              "the image holds its own {}, which fails wherever it hides that of another driver",
              own);
}

Finding evaluate_unusable(const OwnDriver& own, std::string_view name) {
  if (own.file.is_empty()) {
    return fail(driver_id, "the image holds an empty {} on its library search path", name)
        .with_evidence("such files are left by building or committing a container that had a GPU");
  }
  if (!own.file.defect.empty()) {
    return fail(driver_id, "the {} on the image's library search path {}", name, own.file.defect);
  }
  return fail(driver_id, "the image holds the toolkit's stub as {} on its library search path",
              name);
}

Finding evaluate_file(const OwnDriver& own, const TargetMachine& node, std::string_view name) {
  std::string paths = shell_quote(own.file.path);
  // A stub is still needed for linking, under its own name.
  if (own.real_path != own.file.path && !own.file.is_stub)
    paths += ' ' + shell_quote(own.real_path);
  return (own.file.is_real() ? evaluate_own_driver(own, node, name) : evaluate_unusable(own, name))
      .with_evidence(own.describe())
      .with_catalogue_fix(Owner::image, {"rm " + paths});
}

}  // namespace

std::string OwnDriver::describe() const {
  return fmt::format("{}{} ({})", file.path, real_path == file.path ? "" : " -> " + real_path,
                     place_of(file.source));
}

std::optional<OwnDriver> examine_own(const files::System& system,
                                     const loader::Candidate& candidate) {
  const auto file = loader::examine_driver(system, candidate);
  if (!file || file->skipped) return std::nullopt;
  return OwnDriver{*file, system.files.real_path(file->path).value_or(file->path),
                   Version::from_text(file->version),
                   read_compat_note(*system.files.open(file->path))};
}

std::optional<OwnDriver> evaluate_search_path(const Container& container, const TargetMachine& node,
                                              Start& start) {
  const DriverSearch search{container};
  const std::size_t before = start.findings.size();
  std::optional<OwnDriver> compat;
  for (const std::string name : {"libcuda.so.1", "libnvidia-ml.so.1"}) {
    for (const OwnDriver& own : search.find(name)) {
      if (!own.is_compat()) {
        start.findings.push_back(evaluate_file(own, node, name));
        // CUDA runs without NVML, though nvidia-smi and NCCL do not.
        if (name != "libcuda.so.1") start.findings.back().status = Status::warn;
      } else if (!compat) {
        compat = own;
      }
      if (own.hides_node()) break;  // Nothing behind it is reached.
    }
  }
  if (start.findings.size() == before && !compat) {
    start.findings.push_back(pass(driver_id, "nothing in the image hides the node's driver"));
  }
  return compat;
}

}  // namespace cudactl::compat
