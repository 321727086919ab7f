# shellcheck shell=bash
# Shared by the scripts in this folder. Sourcing it moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

export TSAN_OPTIONS="suppressions='$PWD/tests/tsan-suppressions.txt' ${TSAN_OPTIONS:-}"
export LSAN_OPTIONS="suppressions='$PWD/tests/lsan-suppressions.txt' print_suppressions=0 ${LSAN_OPTIONS:-}"

# Installs those of the named Debian packages that are missing. "one|other" takes the first that this release has.
install_packages() {
  local missing=() package choices root=()
  for package in "$@"; do
    IFS='|' read -ra choices <<<"$package"
    [[ $(dpkg-query -W -f '<${db:Status-Status}>' "${choices[@]}" 2>/dev/null) == *'<installed>'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || root=(sudo)
  echo "Installing ${missing[*]}"
  "${root[@]}" apt-get update -qq
  "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq --no-install-recommends "${missing[@]}"
}

# Installs the packages listed in scripts/packages/NAME.txt, for each NAME.
install_lists() {
  local name packages=()
  for name in "$@"; do
    mapfile -t -O "${#packages[@]}" packages < <(grep -v -e '^#' -e '^$' "scripts/packages/$name.txt")
  done
  install_packages "${packages[@]}"
}

# Unpacks the packages in scripts/packages/unpacked.txt under build/unpacked, without installing them. A line's further
# packages go into the folder of its first, if this release has them.
unpack_packages() {
  local package parts part root=()
  ((EUID == 0)) || root=(sudo)
  mkdir -p build/unpacked
  while read -r package parts; do
    [[ ! -d build/unpacked/$package ]] || continue
    echo "Unpacking $package"
    "${root[@]}" apt-get update -qq
    for part in $package $parts; do
      [[ $part == "$package" || $(apt-cache search --names-only "^$part\$") ]] || continue
      (cd build/unpacked && apt-get download -qq "$part" && dpkg-deb -x "$part"_*.deb partial && rm "$part"_*.deb)
    done
    mv build/unpacked/partial "build/unpacked/$package"
  done < <(grep -v -e '^#' -e '^$' scripts/packages/unpacked.txt)
}

# Builds the given targets, or everything, with a CMake preset. BATON_WARNINGS_AS_ERRORS=ON makes it strict.
build_preset() {
  local preset=$1
  shift
  cmake --preset "$preset" "-DBATON_WARNINGS_AS_ERRORS=${BATON_WARNINGS_AS_ERRORS:-OFF}" --log-level=WARNING >/dev/null
  cmake --build --preset "$preset" --parallel "$(nproc)" --target "${@:-all}"
}

first_release=build/released/f654f88b9b50c016cd95ba1eadfc6d55380c6da2

# Builds the given targets of the first release, which it takes from this repository's history.
build_first_release() {
  local commit=${first_release##*/}
  if [[ ! -d $first_release ]]; then
    git cat-file -e "$commit" || { echo "This clone lacks the first release: git fetch --unshallow" >&2 && exit 1; }
    rm -rf "$first_release.partial"
    mkdir -p "$first_release.partial"
    git archive "$commit" | tar -x -C "$first_release.partial"
    mv "$first_release.partial" "$first_release"
  fi
  cmake -S "$first_release" --preset release -DBATON_TESTS=OFF --log-level=WARNING >/dev/null
  cmake --build "$first_release/build" --parallel "$(nproc)" --target "$@"
}
