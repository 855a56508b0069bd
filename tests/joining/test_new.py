import json
import os
import shutil
import subprocess
import sys

import pytest

from support.games import warclock
from support.machine import free_port
from warclock.director.commands.starters import new
from warclock.federate import UserError


@pytest.mark.long
def test_a_new_package_installs_passes_its_tests_and_plays(tmp_path):
    assert warclock("new", "my-radar", cwd=tmp_path).returncode == 0
    project, site = tmp_path / "my-radar", tmp_path / "site"
    # Nothing is fetched, and unpacking a wheel is all that installing it takes.
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", project], check=True)
    shutil.unpack_archive(*(project / "dist").iterdir(), site, "zip")
    (project / "src").rename(tmp_path / "moved")
    options = {"cwd": project, "env": {**os.environ, "PYTHONPATH": str(site)}}
    tested = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True, **options)
    assert tested.returncode == 0 and "20 passed" in tested.stdout, tested.stdout
    flags = ["--rate", "max", "--headless", "--json", "--bind", f"tcp://127.0.0.1:{free_port()}"]
    ran = warclock("run", "scenario.yaml", *flags, **options)
    assert json.loads(ran.stdout)["sim_time"] == 3600, ran.stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("2fast", "cannot name"),
        ("my radar", "cannot name"),
        ("json", "already called"),
        ("naval", "already called"),
        ("mine", "already exists"),
    ],
)
def test_a_name_that_cannot_work_is_refused_and_nothing_is_written(tmp_path, name, message):
    (tmp_path / "mine").mkdir()
    with pytest.raises(UserError, match=message):
        new(tmp_path / name)
    assert list(tmp_path.rglob("*")) == [tmp_path / "mine"]
