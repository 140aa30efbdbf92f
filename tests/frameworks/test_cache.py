"""The build cache, with a builder that only copies a file."""

import errno
import fcntl
import os
import pwd
import socket
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from devspan._cache import Entry


class Copier:
    """A builder whose product is a copy of one file."""

    def __init__(self, source):
        self.source, self.builds = source, 0
        self.meanwhile = self.afterwards = lambda: None
        source.write_text("first")

    def __call__(self, scratch):
        self.builds += 1
        text = self.source.read_text()
        self.meanwhile()
        (scratch / "copy.txt").write_text(text)
        self.afterwards()
        return scratch / "copy.txt", [str(self.source)]


@pytest.fixture
def copier(tmp_path, monkeypatch):
    monkeypatch.delenv("DEVSPAN_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return Copier(tmp_path / "input")


def test_the_cache_goes_by_contents_and_not_by_dates(copier):
    first = Entry("recipe").get(copier)
    os.utime(copier.source, (1, 1))
    assert (Entry("recipe").get(copier), copier.builds) == (first, 1)
    copier.source.write_text("other")
    os.utime(copier.source, (1, 1))
    assert Entry("recipe").get(copier).read_text() == "other"
    assert first.read_text() == "first"  # another process may be about to load it


@pytest.mark.parametrize("moment", ["meanwhile", "afterwards"])
def test_an_edit_made_before_the_inputs_are_hashed_is_noticed(copier, moment):
    def edit():
        began = copier.source.stat().st_ctime_ns
        for _ in range(2):  # until the file system's clock has surely moved on
            while copier.source.stat().st_ctime_ns == began:
                copier.source.write_text("edited")
            began = copier.source.stat().st_ctime_ns

    setattr(copier, moment, edit)
    assert Entry("recipe").get(copier).read_text() == "first"
    setattr(copier, moment, lambda: None)
    assert Entry("recipe").get(copier).read_text() == "edited"


@pytest.mark.parametrize("damaged", ["manifest.json", "*.txt"])
def test_a_damaged_entry_is_rebuilt(copier, damaged):
    (file,) = Entry("recipe").get(copier).parent.glob(damaged)
    file.write_text("{")
    assert (Entry("recipe").get(copier).read_text(), copier.builds) == ("first", 2)


def test_the_cache_is_private(copier, tmp_path):
    root = Entry("recipe").get(copier).parents[1]
    assert (root, root.stat().st_mode & 0o777) == (tmp_path / "devspan", 0o700)
    root.chmod(0o777)
    with pytest.raises(PermissionError, match="others can write"):
        Entry("recipe")


@pytest.mark.parametrize("exposed", [".", "manifest.json", "*.txt"])
def test_an_entry_that_others_can_write_to_is_refused(copier, exposed):
    before = os.umask(0)
    try:
        folder = Entry("recipe").get(copier).parent
    finally:
        os.umask(before)
    assert Entry("recipe").find()
    (folder if exposed == "." else next(folder.glob(exposed))).chmod(0o775)
    with pytest.raises(PermissionError, match="others can write"):
        Entry("recipe").get(copier)


AS_NOBODY = """
import os, sys
from devspan._cache import Entry
os.setuid(65534)
print(Entry("recipe").get(None).read_text())
Entry("another").get(None)
"""


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file of root's")
def test_a_user_loads_what_root_built_but_not_what_another_user_did(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as image:
        os.chmod(image, 0o755)
        monkeypatch.setenv("DEVSPAN_CACHE_DIR", f"{image}/cache")
        Entry("recipe").get(Copier(Path(image, "input")))
        done = subprocess.run([sys.executable, "-c", AS_NOBODY], capture_output=True, text=True)
        assert done.stdout == "first\n"
        assert "cannot write to the cache" in done.stderr and "DEVSPAN_CACHE_DIR" in done.stderr

        os.chown(f"{image}/cache", 65534, -1)
        with pytest.raises(PermissionError, match="others can write"):
            Entry("recipe")


def test_with_no_home_the_error_names_the_variable(monkeypatch):
    for name in ("DEVSPAN_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    with pytest.raises(RuntimeError, match="set DEVSPAN_CACHE_DIR"):
        Entry("recipe")


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_still_builds(copier, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert Entry("recipe").get(copier).read_text() == "first"


def test_builders_that_do_not_see_each_others_locks_both_finish(copier, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", lambda *_: None)
    first_began, both_building = threading.Event(), threading.Barrier(2, timeout=60)
    copier.meanwhile = lambda: (first_began.set(), both_building.wait())
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(Entry("recipe").get, copier)
        first_began.wait()
        assert Entry("recipe").get(copier).read_text() == first.result().read_text() == "first"
    assert copier.builds == 2


KILLED = """
import os, socket, sys
from devspan._cache import Entry
socket.gethostname = lambda: sys.argv[1]
Entry("recipe").get(lambda scratch: os._exit(0))
"""


@pytest.mark.parametrize(
    ("machine", "left"), [(socket.gethostname(), 0), ("another", 1)], ids=["here", "elsewhere"]
)
def test_only_this_machines_dead_builds_are_cleared_away(copier, machine, left):
    subprocess.run([sys.executable, "-c", KILLED, machine], check=True)
    assert len(list(Entry("recipe").get(copier).parent.glob("scratch-*"))) == left
