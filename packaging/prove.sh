#!/bin/sh
# Proves an installed `workbench`, given by its path, from outside the checkout: it runs a shipped
# example, installs its launcher, and opens that example in a real window.
set -eu
workbench=$(readlink -f "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH QT_QPA_PLATFORM
export WORKBENCH_HOME="$scratch/home" XDG_DATA_HOME="$scratch/data"

example=$(find "$(dirname "$workbench")/.." -path '*/workbench/resources/*' -name mlp.pwb | head -1)
"$workbench" --version
"$workbench" run "$example" -o result.json --save-run result.pwbrun
"$workbench" export result.pwbrun --html report.html
"$workbench" install-launcher
desktop-file-validate data/applications/*.desktop

# The log says when the example's run has ended.
xvfb-run -a sh -c '
  "$1" "$2" 2>errors &
  trap "kill $!" EXIT
  timeout 120 xdotool search --sync --onlyvisible --name "mlp.* Pass Workbench" >/dev/null &&
    timeout 120 sh -c "until grep -qs Finished home/state/workbench.log; do sleep 0.5; done"
' - "$workbench" "$example"
if grep Traceback errors home/state/workbench.log; then
  cat errors home/state/workbench.log
  exit 1
fi
echo "The window ran the example."
