#!/bin/sh
# Makes sure that the system libraries of Qt are there, and with --tests the programs that the
# tests drive a real window and check the launcher with.
# It installs them if that needs no password. Otherwise it
# prints the command to run.
set -eu

[ "$(uname -s)" = Linux ] || exit 0

debian="libgl1 libegl1 libglib2.0-0 libdbus-1-3 libfontconfig1 libfreetype6 libx11-6
  libxkbcommon0 libx11-xcb1 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-image0
  libxcb-keysyms1 libxcb-randr0 libxcb-render0 libxcb-render-util0 libxcb-shape0 libxcb-shm0
  libxcb-sync1 libxcb-util1 libxcb-xfixes0 libxcb-xkb1 fonts-dejavu-core"
fedora="mesa-libGL mesa-libEGL glib2 dbus-libs fontconfig libX11-xcb libxkbcommon-x11
  xcb-util-cursor xcb-util-image xcb-util-keysyms xcb-util-renderutil xcb-util-wm
  dejavu-sans-fonts dejavu-sans-mono-fonts"
if [ "${1:-}" = --tests ]; then
  debian="$debian xvfb xauth xdotool appstream desktop-file-utils shared-mime-info"
  fedora="$fedora xorg-x11-server-Xvfb xdotool appstream desktop-file-utils shared-mime-info"
fi

missing=""
if command -v apt-get >/dev/null; then
  for package in $debian; do
    # Some packages carry the suffix t64 from Debian 13 and Ubuntu 24.04 on.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null |
      grep -q 'ok installed' || missing="$missing $package"
  done
  install="apt-get update -qq && apt-get install -y -qq --no-install-recommends$missing"
elif command -v dnf >/dev/null; then
  for package in $fedora; do
    rpm -q "$package" >/dev/null || missing="$missing $package"
  done
  install="dnf install -y$missing"
else
  echo "If the window does not open, install your system's equivalents of:" $debian >&2
  exit 0
fi
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ]; then
  DEBIAN_FRONTEND=noninteractive sh -c "$install" && exit 0
elif sudo -n true 2>/dev/null; then
  sudo -n DEBIAN_FRONTEND=noninteractive sh -c "$install" && exit 0
fi
printf '\nQt needs system libraries that are missing. Install them with:\n\n' >&2
printf "    sudo sh -c '%s'\n\n" "$install" >&2
