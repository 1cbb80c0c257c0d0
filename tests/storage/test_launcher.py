import configparser
import shutil
import subprocess
import sys

import pytest

from workbench import APPLICATION_ID
from workbench.storage import launcher

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These are Linux's files.")


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "données"))
    return tmp_path / "données"


def workbench(*arguments):
    command = [sys.executable, "-m", "workbench", "install-launcher", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@pytest.mark.skipif(not shutil.which("appstreamcli"), reason="It needs the validators.")
def test_the_files_are_valid_and_go_away_again(data):
    workbench()
    written = sorted(data.rglob(f"{APPLICATION_ID}.*"))
    assert [file.parent.name for file in written] == [
        "applications",
        "apps",
        "metainfo",
        "packages",
    ]
    subprocess.run(["desktop-file-validate", written[0]], check=True)
    # The project has no home page, whose absence newer validators warn of.
    report = subprocess.run(
        ["appstreamcli", "validate", "--no-net", written[2]], capture_output=True, text=True
    )
    complaints = [line for line in report.stdout.splitlines() if line.startswith(("E:", "W:"))]
    assert report.returncode == 0 or complaints
    assert [line for line in complaints if "url-homepage-missing" not in line] == []
    assert "application/x-pass-workbench-run:*.pwbrun" in (data / "mime/globs2").read_text()
    opens = f"application/x-pass-workbench-project={APPLICATION_ID}.desktop"
    assert opens in (data / "applications/mimeinfo.cache").read_text()

    assert workbench("--remove").count("Removed") == 4
    assert not [f for f in data.rglob("*") if f.is_file() and b"workbench" in f.read_bytes()]
    assert workbench("--remove") == "No launcher was installed.\n"


def test_an_odd_path_is_quoted_as_the_desktop_entry_asks(data, monkeypatch):
    monkeypatch.setenv(launcher.BUNDLE_COMMAND, '/opt/my "apps"/100%/$x/workbench')
    entry = configparser.RawConfigParser()
    entry.read(launcher.install()[0], encoding="utf-8")
    assert entry["Desktop Entry"]["Exec"] == r'"/opt/my \\"apps\\"/100%%/\\$x/workbench" %f'


def test_other_systems_get_a_shortcut_from_pyshortcuts(tmp_path):
    """Its Linux side stands in for them here: this shows only that we call it as it expects."""
    program = (
        "from workbench.storage import launcher\n"
        "(made,) = launcher._make_shortcut()\n"
        "print(made.read_text())"
    )
    (tmp_path / ".local/share/applications").mkdir(parents=True)
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            "import os, sys; os.environ['HOME'] = sys.argv[1]\n" + program,
            tmp_path,
        ],
        capture_output=True,
        text=True,
    )
    assert f"{sys.executable} -P -m workbench" in " ".join(done.stdout.split()), done.stderr
