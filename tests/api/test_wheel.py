import os
import shutil
import subprocess
import sys
import sysconfig
import venv

from tests.support.projects import REPOSITORY


def test_the_shop_ships_in_the_wheel_and_runs_when_its_python_is_not_on_path(tmp_path, project):
    """As under pipx. The new environment borrows this one's libraries, so that nothing is downloaded."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    venv.create(tmp_path / "tool", symlinks=True)
    (libraries,) = tmp_path.glob("tool/lib/*/site-packages")
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), libraries, "zip")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "bin").mkdir()
    environment = os.environ | {"PATH": str(tmp_path / "bin")}

    def run(*arguments):
        command = [tmp_path / "tool/bin/python", *arguments]
        return subprocess.run(command, cwd=project.root, env=environment, capture_output=True, text=True)

    assert run("-c", "import envclone; print(envclone.__file__)").stdout.startswith(str(libraries))
    assert run("-m", "envclone", "init", "--example").returncode == 0
    done = run("-m", "envclone", "trial")
    assert (done.returncode, done.stdout.split()[:1]) == (0, ["HELD"]), done.stdout + done.stderr
    assert run("-m", "envclone", "report").returncode == 0
    assert "<svg" in (project.root / "envclone-report.html").read_text()
