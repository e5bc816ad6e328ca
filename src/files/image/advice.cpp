#include <fmt/format.h>

#include <algorithm>

#include "files/image/image.hpp"
#include "support/files.hpp"
#include "support/strings.hpp"
#include "support/usage_error.hpp"

namespace cudactl::image {
namespace {

/// [HOST[:PORT]/]NAME[/NAME...][:TAG][@DIGEST], with enough of it to be no mistyped path.
bool reads_as_reference(std::string_view word) {
  constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyz0123456789._-";
  const auto names = split(word.substr(0, word.find('@')), '/');
  const auto last = split(names.back(), ':');
  const auto first = split(names.front(), ':');
  if (word.starts_with('.') || last.size() > 2 || first.size() > 2) return false;
  for (const std::string& name : names) {
    if (!consists_of(name.substr(0, name.find(':')), name_characters)) return false;
  }
  for (const std::string_view file_ending : {".tar", ".gz", ".tgz", ".zst", ".so", ".whl"}) {
    if (last.front().ends_with(file_ending)) return false;
  }
  if (contains(word, "@sha256:")) return true;
  if (last.size() == 2) return consists_of(lower(last.back()), name_characters);
  const std::string& host = first.front();
  const bool is_host = first.size() == 2 || host == "localhost" || host.ends_with(".io") ||
                       host.ends_with(".com") || host.ends_with(".dev") || host.ends_with(".aws");
  return names.size() > 1 && is_host && !exists(host);
}

}  // namespace

void refuse_registry_reference(std::string_view word) {
  constexpr std::string_view scheme = "docker://";
  const bool has_scheme = word.starts_with(scheme);
  if (!has_scheme && !reads_as_reference(word)) return;
  const std::string reference{word.substr(has_scheme ? scheme.size() : 0)};
  throw UsageAdvice{
      fmt::format("{} is no file, and cudactl reads no registry. If it is an image, save it from "
                  "Docker or from its registry, and give image.tar:",
                  word),
      // A pull would fail for an image that was built here, or replace it.
      {"docker save -o image.tar " + shell_quote(reference),
       fmt::format("skopeo copy {} docker-archive:image.tar",
                   shell_quote("docker://" + reference))}};
}

std::vector<std::string> run_commands(const Image& image) {
  constexpr std::string_view mount = R"sh("$(command -v cudactl)":/usr/local/bin/cudactl:ro)sh";
  const std::string path = shell_quote(image.path);
  if (image.layout == Layout::sandbox && !image.is_tar) {
    return {fmt::format("apptainer exec --nv --bind {} {} cudactl env --run", mount, path)};
  }

  // Only Docker's own archives are sure to carry a name that it will know the image by.
  const bool named = image.layout == Layout::docker_archive && !image.config.name.empty();
  const std::string name = named ? shell_quote(image.config.name) : "job";
  std::string load = fmt::format("tar -C {} -c . | docker import - job", path);
  if (image.layout == Layout::docker_archive) {
    load =
        image.is_tar ? "docker load -i " + path : fmt::format("tar -C {} -c . | docker load", path);
    if (!named) load = fmt::format(R"sh(docker tag "$({} -q | sed 's/.* //')" job)sh", load);
  } else if (image.layout == Layout::oci_layout || image.layout == Layout::image_directory) {
    const bool oci = image.layout == Layout::oci_layout;
    const std::string tag = oci && !image.config.name.empty() ? ':' + image.config.name : "";
    const std::string transport = !oci ? "dir:" : image.is_tar ? "oci-archive:" : "oci:";
    load = fmt::format("skopeo copy {} docker-daemon:job:latest",
                       shell_quote(transport + image.path + tag));
  } else if (image.layout == Layout::bundle) {
    load = fmt::format("tar -C {} -c . | docker import - job", shell_quote(image.path + "/rootfs"));
  } else if (image.is_tar) {
    load = fmt::format("docker import {} job", path);
  }
  return {load, fmt::format("docker run --rm --gpus all -v {} --entrypoint cudactl {} env --run",
                            mount, name)};
}

}  // namespace cudactl::image
