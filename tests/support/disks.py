"""A small disk of a test's own, which it can fill."""

import errno
import itertools
import shutil
import subprocess
from contextlib import contextmanager

import pytest


class SmallDisk:
    def __init__(self, root, lack):
        """It runs out of `lack`: blocks or inodes."""
        self.root, self._lack, self._filler = root, lack, root / "filler"
        self._filler.mkdir()
        self._names = itertools.count()

    def fill(self):
        """To the last byte or inode, also of what has been freed since the last time."""
        try:
            while self._lack == "inodes":
                (self._filler / str(next(self._names))).touch()
            with (self._filler / "blocks").open("ab", buffering=0) as file:
                while True:
                    file.write(bytes(1 << 16))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    def empty(self):
        shutil.rmtree(self._filler)
        self._filler.mkdir()

    def make_read_only(self):
        subprocess.run(["mount", "-o", "remount,ro", self.root], check=True)


@contextmanager
def small_disk(folder, lack="blocks"):
    command = ["mount", "-t", "tmpfs", "-o", "size=8m,nr_inodes=500,mode=700", "tmpfs", folder]
    if not shutil.which("mount") or (mounted := subprocess.run(command, capture_output=True, text=True)).returncode:
        pytest.skip(
            f"a tmpfs cannot be mounted here: {mounted.stderr.strip() if shutil.which('mount') else 'no mount'}"
        )
    try:
        yield SmallDisk(folder, lack)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
