# shellcheck shell=bash
# What the other scripts share: installing what is missing, and building. Sourced, not run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${BUILD_DIR:-$root/build}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/cudactl

say() { echo "${0##*/}: $*" >&2; }

# alone LOCK COMMAND... keeps scripts that run side by side from installing the same thing at once.
alone() {
  mkdir -p "$tools"
  (flock 9 && "${@:2}") 9>"$tools/.$1.lock"
}

# A sign is a command, a header, a path, or py:MODULE of the system's Python.
is_there() {
  case $1 in
    py:*) /usr/bin/python3 -c "import ${1#py:}" 2>/dev/null ;;
    /*) [[ -e $1 ]] ;;
    *.h | *.hpp) [[ -e /usr/include/$1 || -e /usr/local/include/$1 ]] ;;
    *) command -v "$1" >/dev/null ;;
  esac
}

# need PACKAGE=SIGN... installs each Debian or Ubuntu package whose sign is absent. If it cannot,
# it says so and goes on, because some are optional, and CMake names those that are not.
need() { alone apt install_packages "$@"; }
install_packages() {
  local each missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -y)
  for each; do is_there "${each#*=}" || missing+=("${each%%=*}"); done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  say "installing ${missing[*]}"
  if is_there apt-get; then
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null && return 0
  fi
  say "could not install ${missing[*]}; going on without"
}

# python_tools NAME REQUIREMENT... makes the virtual environment $tools/NAME, once.
python_tools() { alone "$1" make_venv "$@"; }
make_venv() {
  local prefix=$tools/$1
  shift
  [[ $(cat "$prefix/.done" 2>/dev/null) == "$*" ]] && return 0
  python3 -c 'import ensurepip' 2>/dev/null || need python3-venv=py:ensurepip
  say "installing $* into $prefix"
  python3 -m venv "$prefix" && "$prefix/bin/pip" -q --disable-pip-version-check install "$@" >&2 &&
    echo "$*" >"$prefix/.done"
}

# conda_tools NAME SPEC... makes the environment $tools/NAME from conda-forge, once.
conda_tools() { alone "$1" make_conda_env "$@"; }
make_conda_env() {
  local prefix=$tools/$1 manager
  shift
  [[ $(cat "$prefix/.done" 2>/dev/null) == "$*" ]] && return 0
  say "installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  if manager=$(type -P micromamba || type -P mamba || type -P conda); then
    "$manager" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 || return
  else
    python_tools rattler py-rattler || return
    "$tools/rattler/bin/python" "$root/scripts/conda_create.py" "$prefix" "$@" || return
  fi
  echo "$*" >"$prefix/.done"
}

need_build_tools() {
  need g++=g++ make=make cmake=cmake libcli11-dev=CLI/CLI.hpp libfmt-dev=fmt/format.h \
    nlohmann-json3-dev=nlohmann/json.hpp zlib1g-dev=zlib.h libzstd-dev=zstd.h liblz4-dev=lz4.h \
    libarchive-dev=archive.h liblzma-dev=lzma.h libbz2-dev=bzlib.h \
    nettle-dev=nettle/aes.h libssl-dev=openssl/sha.h
  if ! is_there nvcc && [[ -z ${CUDAToolkit_ROOT:-} && ! -x /usr/local/cuda/bin/nvcc ]]; then
    conda_tools cuda cuda-nvcc-impl cuda-cudart-dev 'cuda-version=13.0'
    export CUDAToolkit_ROOT=$tools/cuda
  fi
}

# Installs LLVM's tools in $llvm. From version 22, clang-tidy skips the system's headers, which
# makes it much faster.
need_llvm() {
  conda_tools llvm {clang-22,clang-tools,libclang13}=22.1.0
  export llvm=$tools/llvm/bin
}

# quietly COMMAND... shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return 0
  echo "$output" >&2
  return 1
}

configure() { quietly cmake -S "$root" -B "$build" "$@"; }
compile() { cmake --build "$build" --parallel "$(nproc)" --target "$@"; }
