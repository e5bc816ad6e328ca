#include "catalog/causes/chapters.hpp"
#include "catalog/shared_fixes.hpp"

namespace cudactl::catalog {

// The findings of `explain` are the `log` rows. A `job` row is the reason of one.
std::span<const Cause> log_causes() {
  using enum ExitStatus;
  using enum Fault;
  constexpr const char* unknown_error =
      "cudactl does not know this error. Start from that line and those before it.";
  static constexpr Cause rows[]{
      {.id = "log.hardware",
       .meaning = "a log shows a hardware fault",
       .fault = hardware,
       .exit = hardware_fault},
      {.id = "log.driver",
       .meaning = "a log shows a fault of the driver or its setup",
       .fault = driver},
      {.id = "log.application",
       .meaning = "a log shows a program's own failure",
       .fault = application},
      {.id = "log.unknown", .meaning = "a log shows a failure of unknown origin"},
      {.id = "log.incomplete", .meaning = "a log is cut off, damaged, or past a limit"},
      {.id = "log.empty",
       .meaning = "a log is empty",
       .exit = ok,
       .fix = "If it came from dmesg or journalctl, run that as root."},
      {.id = "log.skipped", .meaning = "a file that is named like a log is no text", .exit = ok},
      {.id = "log.clean", .meaning = "the logs show no error and no bad ending", .exit = ok},

      // How a process ended.
      {.id = "job.exception",
       .meaning = "an exception ended the program",
       .fault = application,
       .fix = "Start from the line that raised it."},
      {.id = "job.terminate",
       .meaning = "a C++ exception ended the program",
       .fault = application,
       .fix = "Find where it is thrown, with 'catch throw' in gdb."},
      {.id = "job.assertion",
       .meaning = "an assertion failed in host code",
       .fault = application,
       .fix = "Read the condition at the line that it names."},
      {.id = "job.fatal-error", .meaning = "an error ended the program", .fix = unknown_error},
      {.id = "job.last-error", .meaning = "the log ends with an error", .fix = unknown_error},
      {.id = "job.late-error",
       .meaning = "the log ends with what may be an error",
       .exit = ok,
       .fix = "If the job did not finish its work, start from that line."},
      {.id = "job.abort",
       .meaning = "a process aborted",
       .fix = "Look at what it printed just before. PYTHONFAULTHANDLER=1 or a core dump shows "
              "where it stood."},
      {.id = "job.crash",
       .meaning = "a process crashed in host code",
       .fix = "Find where with PYTHONFAULTHANDLER=1, gdb or a core dump. If it is inside a "
              "library, 'cudactl env' says whether the libraries' versions go together."},
      {.id = "job.bus-error",
       .meaning = "a process touched mapped memory that is not there",
       .fix = "Most often /dev/shm is full: give a container more with --shm-size or --ipc=host. "
              "Otherwise a mapped file was cut short or replaced while in use."},
      {.id = "job.illegal-instruction",
       .meaning = "a process ran an instruction this CPU lacks",
       .fault = application,
       .fix = "Install or build a version for this CPU. A build with -march=native, or one that "
              "needs AVX, fails on older machines."},
      {.id = "job.killed",
       .meaning = "a process was killed from outside",
       .fix = "Most often the machine or the job ran out of RAM. That machine's kernel log says so "
              "('sudo dmesg | cudactl explain'); if it does not, a person or the scheduler sent "
              "the signal."},
      {.id = "job.hangup",
       .meaning = "the job lost its terminal",
       .fault = application,
       .fix = "Start it under tmux, setsid or a scheduler. torchrun handles SIGHUP itself, so "
              "nohup does not protect it."},
      {.id = "job.stopped",
       .meaning = "the job was told to stop",
       .fix = "A person, the scheduler or a launcher did that. If it was a launcher, look for the "
              "rank that failed first, in the other nodes' logs too."},
      {.id = "job.exit-status",
       .meaning = "a process exited with a failure",
       .fix = "Add that process's own output: its standard error may be in another file."},
      {.id = "job.worker-died",
       .meaning = "a worker died, and gave no reason",
       .fix = "Add that process's own output, and its machine's kernel log."},
      {.id = "job.hang",
       .meaning = "the program hangs, with no error",
       .fix = "Run it under 'cudactl run --hang 5m', which says whether it waits for a kernel. For "
              "a job on several ranks, let the collective time out and give all their logs to "
              "'cudactl explain'. If every program hangs, run 'cudactl doctor'."},

      // Kernels.
      {.id = "job.sanitizer",
       .meaning = "compute-sanitizer found an error",
       .fault = application,
       .fix = "Correct the kernel there, starting with the first report. A build with -lineinfo "
              "gives source lines."},
      {.id = "job.dump-written",
       .meaning = "the driver dumped a GPU core",
       .fix = "Give the dump's file to 'cudactl explain', which names the kernel."},
      {.id = "job.gpu-core-dump",
       .meaning = "a kernel faulted, and the driver dumped core",
       .fault = application,
       .fix = "Give the dump's file to 'cudactl explain', which names the source line if the "
              "kernel was built with -lineinfo."},

      // Memory, disks and limits.
      {.id = "job.gpu-memory",
       .meaning = "a CUDA library could not allocate GPU memory",
       .fault = application,
       .fix = "Leave it more: the framework's cache may hold all of it. 'cudactl top' shows who "
              "else holds some."},
      {.id = "job.kv-cache",
       .meaning = "too little GPU memory is left for the KV cache",
       .fault = application,
       .fix = "Lower the maximum model length, use a smaller or quantized model, or spread it over "
              "more GPUs. See with 'cudactl top' that nothing else holds memory, and fit "
              "gpu_memory_utilization to what is free."},
      {.id = "job.host-memory",
       .meaning = "the machine or the job ran out of RAM",
       .fault = application,
       .fix = "Ask for more memory, or use fewer data loader workers. This is not GPU memory."},
      {.id = "job.disk-full",
       .meaning = "a disk or a quota is full",
       .fault = application,
       .fix = "Free space where the program writes, or send its output and caches elsewhere. 'df "
              "-h' and 'df -i' show what is full."},
      {.id = "job.write-failed",
       .meaning = "the program could not write a file",
       .fault = application,
       .fix = "Most often the disk or a quota is full: see 'df -h' for that path. Do not resume "
              "from the file that was being written."},
      {.id = "job.storage",
       .meaning = "the file system failed under the program",
       .fix = "Look at the mount and at that machine's kernel log. On a network file system, ask "
              "whether its server was down."},
      {.id = "job.missing-file",
       .meaning = "a file is missing",
       .fault = application,
       .fix = "Check the path on that node, and from the directory that the job starts in."},
      {.id = "job.access-denied",
       .meaning = "the program may not use a file",
       .fault = application,
       .fix = "Check the path's owner, and how it is mounted for the job."},
      {.id = "job.open-files",
       .meaning = "the program ran out of file descriptors",
       .fault = application,
       .fix = "Raise the limit (ulimit -n), or use fewer data loader workers."},
      {.id = "job.port-in-use",
       .meaning = "the job's port is taken",
       .fault = application,
       .fix = "End what is left of an earlier run ('ss -ltnp' names it), or choose another port, "
              "as with --master-port."},

      // Packages and libraries.
      {.id = "job.import",
       .meaning = "a module or library did not load",
       .fault = application,
       .fix = "Install it, in a version that fits the rest, where the job runs. 'cudactl env' "
              "finds GPU packages that do not go together."},
      {.id = "job.library-missing",
       .meaning = "the loader does not find a CUDA library",
       .fault = application,
       .fix = "Run 'cudactl env', with the program's path unless it is Python. It says what to "
              "install."},
      {.id = "job.library-version",
       .meaning = "a CUDA library has the wrong version",
       .fault = application,
       .fix = "Run 'cudactl env', which names the library and the package to blame."},
      {.id = "job.cudnn-version",
       .meaning = "the program was built for another version of cuDNN",
       .fault = application,
       .fix = "Run 'cudactl env', which says where each copy comes from. Often LD_LIBRARY_PATH "
              "puts an older one first."},
      {.id = "job.toolkit-version",
       .meaning = "the CUDA toolkit's version does not fit",
       .fault = application,
       .fix = "Set CUDA_HOME to a toolkit of the framework's CUDA version that knows this GPU and "
              "supports this host compiler. 'cudactl env' names the versions."},
      {.id = "job.toolkit-missing",
       .meaning = "the program finds no CUDA toolkit",
       .fault = application,
       .fix = "Install the toolkit of the framework's CUDA version and set CUDA_HOME, or install a "
              "prebuilt package."},
      {.id = "job.compilation",
       .meaning = "GPU code did not compile at run time",
       .fault = application,
       .fix = "Read the compiler's log. 'cudactl jit FILE.cu' prints it."},
      {.id = "job.optional-library",
       .meaning = "TensorFlow lacks a library, perhaps an optional one",
       .fault = application,
       .exit = ok,
       .fix = "If it then ran on the CPU, run 'cudactl env', which says what to install."},
      {.id = "job.cpu-fallback",
       .meaning = "the framework lacks a CUDA library, and uses the CPU",
       .fault = application,
       .fix = "Run 'cudactl env', which says what to install."},
      {.id = "job.cpu-build",
       .meaning = "the framework was installed without CUDA support",
       .fault = application,
       .fix = fix::install_cuda_build},
      {.id = "job.foreign-engine",
       .meaning = "a TensorRT engine is for another GPU or version",
       .fault = application,
       .fix = "Build the engine again, on this kind of GPU and with this TensorRT."},
      {.id = "job.fork",
       .meaning = "a forked child cannot use its parent's CUDA",
       .fault = application,
       .fix = "Start workers with spawn or forkserver, or fork before the first use of CUDA."},
      {.id = "job.library-misuse",
       .meaning = "a CUDA library refused a call's arguments",
       .fault = application,
       .fix = "Check the shapes and types, and with 'cudactl env' that the libraries' versions go "
              "together."},
      {.id = "job.library-failure",
       .meaning = "a CUDA library failed",
       .fix = "Often an earlier kernel failed, or memory ran out. Run again with "
              "CUDA_LAUNCH_BLOCKING=1, and check the libraries' versions with "
              "'cudactl env'."},

      // Ranks and the network.
      {.id = "job.timeout",
       .meaning = "a collective waited too long for another rank",
       .fix = "Give the logs of all ranks, and look at the one that did not report this: it died, "
              "hung, took another path or is merely slow."},
      {.id = "job.silent-rank",
       .meaning = "the others timed out waiting for a silent rank",
       .fix = "That rank hung, died without a word, took another path or is merely slow. Add its "
              "machine's kernel log. Next time, see where it stands with py-spy or 'cudactl run "
              "--hang'."},
      {.id = "job.slow-start",
       .meaning = "the others timed out waiting for a rank to start",
       .fix = "Often that rank is still busy preparing data or loading the model: do that before "
              "the job, or raise the timeout of init_process_group. If it was not, it hung or "
              "died: add its machine's kernel log."},
      {.id = "job.collective-mismatch",
       .meaning = "the ranks are not in the same collective",
       .fault = application,
       .fix = "Every rank must call the same collectives in the same order. Look for a branch on "
              "the rank or on the data, and for ranks with different numbers of batches. "
              "TORCH_DISTRIBUTED_DEBUG=DETAIL checks each call."},
      {.id = "job.peer-gone",
       .meaning = "another rank exited, or the network failed",
       .fix = "Look at the output of the rank that ended first, and at its machine's kernel log."},
      {.id = "job.rendezvous",
       .meaning = "not all ranks met in time",
       .fix = "See that every node started, with the same address, port and world size, and that "
              "no firewall stands between them. If they had met before, one of them is slow or has "
              "hung."},
      {.id = "job.interface",
       .meaning = "NCCL's network interface does not reach its peers",
       .fault = application,
       .fix = "Name the interface that joins the nodes in NCCL_SOCKET_IFNAME, on every node. On a "
              "single node this means that a peer has exited."},
      {.id = "job.duplicate-gpu",
       .meaning = "two ranks use the same GPU",
       .fault = application,
       .fix = "Set each rank's device from its local rank before the first collective, and start "
              "no more ranks than there are GPUs."},
      {.id = "job.rdma-transfer",
       .meaning = "a transfer over InfiniBand or RoCE failed",
       .fix = "See whether the peer had died. If not, run 'cudactl check' on both nodes, which "
              "reads their ports' states and counters."},
      {.id = "job.rdma-registration",
       .meaning = "InfiniBand could not register memory",
       .fault = driver,
       .fix = fix::of<fix::unlock_memory, "For GPU memory, load nvidia_peermem.">},
      {.id = "job.nvls",
       .meaning = "NCCL could not set up multicast through the NVSwitches",
       .fault = driver,
       .fix = "Run 'cudactl doctor' on that node and read Fabric Manager's log. Meanwhile "
              "NCCL_NVLS_ENABLE=0 lets the job run without multicast."},
      {.id = "job.nccl-misuse",
       .meaning = "NCCL was called wrongly",
       .fault = application,
       .fix = "Run again with NCCL_DEBUG=WARN, which prints the reason."},
      {.id = "job.nccl-failure",
       .meaning = "a call that NCCL made failed",
       .fix = "Run again with NCCL_DEBUG=WARN, which prints the call and its error."},

      // Schedulers.
      {.id = "job.time-limit",
       .meaning = "the job reached its time limit",
       .fault = application,
       .fix = "Ask for more time, or look at where the job's output stops if it hung."},
      {.id = "job.preempted",
       .meaning = "the scheduler ended the job to make room",
       .fix = "Submit it again."},
      {.id = "job.node-failed",
       .meaning = "Slurm lost one of the job's nodes",
       .fix = "Find the node with 'sinfo -R', and add its kernel log ('journalctl -k -b -1')."},

      // What a log shows of the machine, where only a look at the machine can say more.
      {.id = "job.no-gpu",
       .meaning = "the program sees no GPU",
       .exit = cuda_unusable,
       .fix = fix::of<fix::run_doctor, "If that passes, run 'cudactl env'.">},
      {.id = "job.gpu-unreachable",
       .meaning = "nvidia-smi cannot open a GPU",
       .exit = cuda_unusable,
       .fix = "Run 'cudactl doctor' on that machine. Most often the GPU has fallen off the bus, or "
              "did not start."},
      {.id = "job.nvml",
       .meaning = "NVML cannot start",
       .fault = driver,
       .exit = cuda_unusable,
       .fix = fix::of<fix::run_doctor,
                      "In a container that used to work, the "
                      "runtime has withdrawn its access to the GPUs.">},
      {.id = "job.container-runtime",
       .meaning = "the container runtime provided no GPU",
       .fault = driver,
       .exit = cuda_unusable,
       .fix =
           "Run 'cudactl doctor' on the host, and see that it has the NVIDIA Container Toolkit."},
      {.id = "job.image-needs-driver",
       .meaning = "the image needs a newer driver",
       .fault = driver,
       .exit = cuda_unusable,
       .fix = "Update the host's driver, or use an image of an older CUDA. 'cudactl env' evaluates "
              "a saved image's requirements."},
      {.id = "job.nvlink-undetected",
       .meaning = "the driver could not read a GPU's NVLinks",
       .fault = driver,
       .exit = driver_died,
       .fix = "Run 'cudactl check' on that machine, and reboot it. If it recurs, install a newer "
              "driver."},
      {.id = "job.no-nvswitch",
       .meaning = "Fabric Manager finds no NVSwitch",
       .fault = driver,
       .fix = "A machine without NVSwitches needs no Fabric Manager: disable the service. If this "
              "one has some, run 'cudactl doctor'."},
      {.id = "job.linux-crash",
       .meaning = "Linux crashed or locked up",
       .fix = "Reboot. The call trace below that line names the module: if it is NVIDIA's, try "
              "another driver."},
      {.id = "job.blocked-task",
       .meaning = "a process was stuck inside Linux",
       .exit = ok,
       .fix =
           "The call trace below that line says whether in NVIDIA's module or in a file system."},
      {.id = "job.pcie-error",
       .meaning = "some device's PCIe link had a fatal error",
       .fault = hardware,
       .fix = "See which device that is with 'lspci -s', and check its seating and riser. It may "
              "take a power cycle to come back."},
      {.id = "job.adapter-failed",
       .meaning = "a network adapter's firmware has failed",
       .fault = hardware,
       .fix = "Reboot the node, and run 'cudactl check'. If it recurs, update the adapter's "
              "firmware or have it replaced."},
      {.id = "job.link-down",
       .meaning = "a network adapter lost its link",
       .fault = hardware,
       .fix = "If the port is in use, check its cable and the switch's port. 'cudactl check' reads "
              "its state and counters."},
      {.id = "job.log-unread",
       .meaning = "the kernel's log could not be read",
       .exit = ok,
       .fix = "Run it as root."},
      {.id = "job.journal-empty",
       .meaning = "the journal has no entry for that time",
       .exit = ok,
       .fix = "If the node has rebooted since, write _TRANSPORT=kernel for -k, which shows only "
              "the current boot."},
  };
  return rows;
}

}  // namespace cudactl::catalog
