#!/usr/bin/env bash
# Usage: make-images.sh [NAME...]. Makes envclone-test/NAME for the tests and benchmarks, unless it exists.
# Each is the official image if a registry answers. Otherwise it is a stand-in, made of this machine's apt packages by
# scripts/images/NAME.Dockerfile. With no engine it says so, and the suites that need one are skipped.
set -euo pipefail
umask 022

repository=$(cd "$(dirname "$0")/.." && pwd)
recipes=$repository/scripts/images
names=(busybox python redis postgres nginx)

# Sets `official`, and the `packages` of the stand-in.
describe() {
  case $1 in
    busybox) official=busybox:1.37 packages=() ;;
    python) official=python:3.13-slim packages=(bash netbase python3) ;;
    redis) official=redis:7 packages=(bash redis-server) ;;
    postgres) official=postgres:15 packages=(bash postgresql) ;;
    nginx) official=nginx:1.28 packages=(bash curl nginx) ;;
    *) fail "there is no image named '$1'; choose from: ${names[*]}" ;;
  esac
}

fail() {
  echo "make-images.sh: $*" >&2
  exit 1
}

exists() { docker image inspect "$1" >/dev/null 2>&1; }

# A registry that cannot be reached may take a while to say so, so one failure settles it for all.
registry=unknown
pull() {
  exists "$1" && return
  [ $registry != absent ] && docker pull --quiet "$1" >/dev/null 2>&1 && return
  registry=absent
  return 1
}

# apt with lists and a cache of its own: it needs no root, changes nothing here, and takes nothing to be installed.
private_apt() {
  apt-get -qq -o Dir::State::lists="$work/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$work/cache" \
    -o Debug::NoLocking=1 "$@" >/dev/null
}

# Unpacks the packages and all that they need into $root. Their install scripts do not run; the recipes do that work.
unpack() {
  command -v apt-get >/dev/null || fail "cannot pull $official, and a stand-in for it needs apt"
  if [ ! -d "$work/lists" ]; then
    mkdir -p "$work/lists/partial" "$work/cache"
    private_apt update
  fi
  local archives=$work/$name.debs package
  mkdir -p "$archives/partial" "$root"/usr/{bin,sbin,lib,lib64,local/bin} "$root"/{etc,root,run,tmp,var}
  ln -s usr/{bin,sbin,lib,lib64} "$root"
  ln -s ../run "$root/var/run"
  private_apt install --yes --download-only --no-install-recommends -o Dir::Cache::archives="$archives" busybox-static "$@"
  for package in "$archives"/*.deb; do
    case ${package##*/} in
      perl* | libperl* | libllvm* | libz3* | locales* | libc-l10n*) ;; # Large, and never used.
      *) dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root" ;;
    esac
  done
  rm -rf "$root"/usr/share/{doc,info,locale,man} "$root"/usr/lib/postgresql/*/lib/{llvmjit*,bitcode}
  for applet in $("$root/bin/busybox" --list); do
    [ -e "$root/bin/$applet" ] || ln -sf busybox "$root/bin/$applet"
  done
  chmod 1777 "$root/tmp"
  printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$root/etc/passwd"
  printf '%s\n' root:x:0: nobody:x:65534: >"$root/etc/group"
}

# What the shop and the Compose example import, so that their builds need no network.
libraries() { cat "$repository"/{services,examples/compose/app}/requirements.txt; }

# From outside, since a build may have no network where this machine does.
add_libraries() {
  local version
  version=$(readlink "$root/usr/bin/python3")
  # pip reads the conditions of requirements for its own Python, and redis needs this one before 3.11.3.
  { libraries && echo async-timeout; } >"$work/requirements.txt"
  "${PYTHON:-python3}" -m pip install --quiet --disable-pip-version-check --root-user-action ignore --no-compile \
    --no-warn-conflicts --only-binary :all: --python-version "${version#python}" \
    --target "$root/usr/local/lib/$version/dist-packages" --requirement "$work/requirements.txt"
}

build() {
  docker build --force-rm --tag "envclone-test/$name" "$@" >"$work/build.log" 2>&1 ||
    fail "cannot build envclone-test/$name:"$'\n'"$(tail -n 20 "$work/build.log")"
}

from_official() {
  [ "$name" = python ] || { docker tag "$official" "envclone-test/$name" && return; }
  libraries >"$context/requirements.txt"
  build --file "$recipes/official-python.Dockerfile" --build-arg OFFICIAL="$official" "$context"
}

from_packages() {
  root=$work/$name.root
  unpack "${packages[@]}"
  [ "$name" != python ] || add_libraries
  tar -c --owner 0 --group 0 --numeric-owner -f "$context/root.tar" -C "$root" .
  cp "$recipes/$name"[.-]* "$context"
  build --file "$context/$name.Dockerfile" "$context"
}

[ $# -gt 0 ] || set -- "${names[@]}"
for name; do describe "$name"; done
if ! docker version >/dev/null 2>&1; then
  echo "There is no Docker engine, so the tests of containers are skipped." >&2
  exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work" # Under root, apt downloads as another user.
for name; do
  ! exists "envclone-test/$name" || continue
  describe "$name"
  context=$work/$name.context
  mkdir "$context"
  if pull "$official"; then
    echo "Making envclone-test/$name from $official" >&2
    from_official
  else
    echo "Making envclone-test/$name from apt packages, since $official cannot be pulled" >&2
    from_packages
  fi
done
