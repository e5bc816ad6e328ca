#include "host/kernel.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "host/identifiers.hpp"
#include "support/file_descriptor.hpp"
#include "support/files.hpp"
#include "support/parse.hpp"
#include "support/strings.hpp"

namespace cudactl::host {
namespace {

constexpr const char* module_gpus_folder = "/proc/driver/nvidia/gpus";
constexpr std::size_t xids_kept = 8;

std::string first_word_of(const std::string& path) {
  const auto found = words(read_file(path).value_or(""));
  return found.empty() ? "" : found.front();
}

std::optional<std::vector<PciGpu>> read_pci_gpus() {
  const std::string bus = "/sys/bus/pci/devices/";
  if (!exists(bus)) return std::nullopt;
  std::vector<PciGpu> gpus;
  for (const std::string& address : list_folder(bus)) {
    const std::string folder = bus + address;
    // Class 03 is display controllers, which leaves out NVSwitches and a card's audio function.
    if (first_word_of(folder + "/vendor") == "0x10de" &&
        first_word_of(folder + "/class").starts_with("0x03")) {
      gpus.push_back({address, base_name(read_link(folder + "/driver").value_or(""))});
    }
  }
  return gpus;
}

std::vector<std::string> read_modules() {
  std::vector<std::string> modules;
  for (const std::string& line : split(read_file("/proc/modules").value_or(""), '\n')) {
    const std::string name = line.substr(0, line.find(' '));
    if (name.starts_with("nvidia") || name == "nouveau" || name == "vfio_pci") {
      modules.push_back(name);
    }
  }
  return modules;
}

/// From lines such as "NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus."
std::vector<Xid> read_xids() {
  constexpr std::string_view marker = "NVRM: Xid (PCI:";
  std::vector<Xid> xids;
  for (const std::string& record : split(read_file("/dev/kmsg").value_or(""), '\n')) {
    const auto start = record.find(marker);
    if (start == std::string::npos) continue;
    const auto parts = split(record.substr(start + marker.size()), ')');
    if (parts.size() < 2 || parts[1].empty()) continue;
    const auto number = to_number<int>(trim(split(parts[1].substr(1), ',').front()));
    if (number) xids.push_back({*number, pci_address(parts[0]).value_or(""), record.substr(start)});
    if (xids.size() > xids_kept) xids.erase(xids.begin());
  }
  return xids;
}

}  // namespace

std::string describe_node_error(int error) {
  if (error == 0) return "opens";
  return error == ENOTTY ? "not NVIDIA's device node" : error_text(error);
}

Kernel read_kernel() {
  Kernel kernel{.release = first_word_of("/proc/sys/kernel/osrelease"),
                .pci_gpus = read_pci_gpus(),
                .module_version = module_version(),
                .modules = read_modules(),
                .xids = read_xids()};
  const std::string hmm = first_word_of("/sys/module/nvidia_uvm/parameters/uvm_disable_hmm");
  if (!hmm.empty()) kernel.hmm_disabled = hmm == "Y" || hmm == "1";
  return kernel;
}

std::optional<std::string> module_version() {
  for (const std::string& word : words(read_file("/proc/driver/nvidia/version").value_or(""))) {
    if (contains(word, ".") && Version::from_text(word)) return word;
  }
  return std::nullopt;
}

std::vector<std::string> gpu_nodes() {
  std::vector<std::string> nodes;
  for (const std::string& name : list_folder("/dev/")) {
    if (name.starts_with("nvidia") && to_number<int>(name.substr(6))) {
      nodes.push_back("/dev/" + name);
    }
  }
  return nodes;
}

std::vector<std::string> module_gpus() { return list_folder(module_gpus_folder); }

PhysicalGpu read_module_gpu(const std::string& pci_bus_id) {
  PhysicalGpu gpu{.pci_bus_id = pci_bus_id};
  const auto text = read_file(std::string{module_gpus_folder} + '/' + pci_bus_id + "/information");
  for (const std::string& line : split(text.value_or(""), '\n')) {
    const std::string value{trim(std::string_view{line}.substr(line.find(':') + 1))};
    if (line.starts_with("Model:")) gpu.name = value;
    // Until the GPU has been initialised, its UUID is question marks.
    if (line.starts_with("GPU UUID:") && !contains(value, "?")) gpu.uuid = value;
    if (line.starts_with("Device Minor:")) gpu.minor = to_number<int>(value);
  }
  return gpu;
}

Node try_node(const std::string& path) {
  const FileDescriptor node{::open(path.c_str(), O_RDWR | O_CLOEXEC)};
  struct stat status{};
  if (!node || ::fstat(node.get(), &status) != 0) return {path, errno};
  // Sandboxes mask a node with a plain file or with /dev/null, whose major number is 1.
  return {path, S_ISCHR(status.st_mode) && major(status.st_rdev) != 1 ? 0 : ENOTTY};
}

}  // namespace cudactl::host
