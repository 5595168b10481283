# What the other scripts share. Each step does nothing if it is already done.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${H5WARP_BUILD:-$root/build}
python=$root/.venv/bin/python

# Debian's names. Elsewhere, CMake says what is missing.
install_packages() {
  command -v apt-get >/dev/null || return 0
  local missing=() package as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
  } >/dev/null || echo "Could not install them; going on with what is here." >&2
}

install_python_packages() {
  [[ $python != python3 ]] || return 0
  { [[ -x $root/.venv/bin/pip ]] || python3 -m venv "$root/.venv"; } >&2 &&
    "$python" -m pip install --quiet --disable-pip-version-check --retries 1 "$@" && return 0
  echo "Could not install $*; going on with python3 as it is." >&2
  python=python3
}

set_up_for_plugin() {
  install_packages build-essential cmake libhdf5-dev python3-venv
  install_python_packages h5py numpy
}

set_up_for_development() {
  set_up_for_plugin
  install_packages libzfp-dev libgtest-dev libgmock-dev hdf5-tools netcdf-bin pkgconf python3-dev qemu-user \
    libhdf5-openmpi-dev libnetcdf-dev openmpi-bin
  install_python_packages hdf5plugin matplotlib nanobind netCDF4 pytest pytest-xdist rich scikit-build-core \
    dask distributed h5netcdf kerchunk xarray
}

# Takes CMake's options.
configure() {
  cmake -S "$root" -B "$build" "$@" | { grep 'h5warp:' >&2 || true; }
}

# Takes the targets.
compile() {
  cmake --build "$build" --parallel "$(nproc)" --target "$@" >&2
}

# Has pip build the package in the same folder, so that nothing is compiled twice, and put it in site/ there.
install_h5warp() {
  CMAKE_GENERATOR=$(sed -n 's/^CMAKE_GENERATOR:.*=//p' "$build/CMakeCache.txt") CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
    "$python" -m pip install --quiet --disable-pip-version-check --no-build-isolation --no-deps \
    --no-index --upgrade --target "$build/site" --config-settings=build-dir="$build" "$root" >&2
}
