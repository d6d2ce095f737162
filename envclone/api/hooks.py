"""Adding envclone to git's post-commit hook, and taking it out again."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from envclone.api.hook_scripts import BLOCK, KEPT, OWN_HOOK, WRAPPER, project_script
from envclone.load.commits import top_of_repository
from envclone.load.git import git
from envclone.model.errors import InputError

HOOK = "post-commit"
SHELL_LINE = re.compile(rb"#! ?\S*/(env +(-S +)?)?(ba|da|k|z)?sh( [^\r\n]*)?\n")
HANDS_ITSELF_OVER = re.compile(rb"""\bexec\b.*\$\{?0\}?["']?\s""")
"""Such a file only starts as shell, and is then read again in another language."""
EXECUTABLE = 0o755


@dataclass(frozen=True)
class _Places:
    hook: Path
    script: Path
    """This project's, in the folder that all worktrees share."""
    project: str
    is_husky: bool
    is_shared: bool
    """Other repositories may run the same hook."""

    @property
    def kept(self) -> Path:
        return self.hook.with_name(HOOK + KEPT)

    @property
    def twin(self) -> Path:
        return Path(f"{self.hook.parent}{KEPT}")

    def read_hook(self) -> bytes:
        return self.hook.read_bytes() if self.hook.is_file() else b""


def install_hook(root: Path) -> tuple[Path, bool]:
    """Returns the hook, and whether anything had to change."""
    places = _find_places(root)
    script = os.fsencode(project_script(sys.executable, places.project))
    with _explaining():
        is_hooked = BLOCK in places.read_hook() and (places.is_husky or os.access(places.hook, os.X_OK))
        if not is_hooked:
            _add_block(places)
        if not (is_current := places.script.exists() and places.script.read_bytes() == script):
            _write(places.script, script, 0o644)
    return places.hook, not (is_hooked and is_current)


def uninstall_hook(root: Path) -> tuple[Path, bool]:
    """The hook's lines stay while another project or repository may need them. Alone they do nothing."""
    places = _find_places(root)
    with _explaining():
        changed = places.script.exists()
        places.script.unlink(missing_ok=True)
        with suppress(OSError):
            places.script.parent.rmdir()
        if BLOCK in places.read_hook() and not places.is_shared and not any(places.script.parent.glob("*.sh")):
            _remove_block(places)
            changed = True
    return places.hook, changed


def _find_places(root: Path) -> _Places:
    top = top_of_repository(root, "there is no hook to change")
    hooks, common = (
        Path(os.path.normpath(Path(top, git(top, "rev-parse", *question) or "")))
        for question in (["--git-path", "hooks"], ["--git-common-dir"])
    )
    if hooks.exists() and not hooks.is_dir():
        raise InputError(f"git looks for hooks in {hooks}, which is not a folder; change or unset core.hooksPath")
    # Husky writes the folder `_` anew at each install, and from there runs the user's hooks with sh.
    is_husky = hooks.name == "_" and (hooks / "h").is_file()
    project = os.path.relpath(root, top)
    return _Places(
        hook=(hooks.parent if is_husky else hooks) / HOOK,
        script=common / "envclone" / f"{sha256(os.fsencode(project)).hexdigest()[:12]}.sh",
        project=project,
        is_husky=is_husky,
        is_shared=not any(hooks.resolve().is_relative_to(own.resolve()) for own in (top, common)),
    )


def _add_block(places: _Places) -> None:
    """At the top of a shell script, where no `exit` or `exec` can skip it. Any other hook is wrapped."""
    hook, text = places.hook, places.read_hook()
    shell_line = SHELL_LINE.match(text)
    is_shell = shell_line and not HANDS_ITSELF_OVER.search(text)
    if not os.path.lexists(hook):
        _write(hook, OWN_HOOK, EXECUTABLE)
    elif text in (OWN_HOOK, WRAPPER):
        hook.chmod(EXECUTABLE)
    elif not hook.is_symlink() and (places.is_husky or (is_shell and os.access(hook, os.X_OK))):
        start = shell_line.end() if shell_line else 0
        _write(hook, text[:start] + BLOCK + text[start:], hook.stat().st_mode)
    elif places.is_husky and not os.access(hook, os.X_OK):
        raise InputError(f"{hook} is a link that only husky can run; make what it leads to executable")
    else:
        _wrap(places)


def _wrap(places: _Places) -> None:
    if os.path.lexists(places.kept):
        raise InputError(f"{places.kept} is in the way, from an earlier install; remove it if {HOOK} has replaced it")
    # Some hooks go by their own name or folder. The twin is a nicety, and its parent may not be ours to write in.
    with suppress(OSError):
        _write(places.twin / ".gitignore", b"*\n", 0o644)
        for name in {path.name for path in places.hook.parent.iterdir()} - {".gitignore"}:
            (places.twin / name).unlink(missing_ok=True)
            (places.twin / name).symlink_to(Path("..", places.hook.parent.name, HOOK + KEPT if name == HOOK else name))
    places.hook.rename(places.kept)
    _write(places.hook, WRAPPER, EXECUTABLE)


def _remove_block(places: _Places) -> None:
    hook, text = places.hook, places.read_hook()
    if text == WRAPPER and os.path.lexists(places.kept):
        places.kept.replace(hook)
        with suppress(OSError):
            for path in list(places.twin.iterdir()):
                if path.is_symlink() or path.name == ".gitignore":
                    path.unlink()
            places.twin.rmdir()
    elif text in (OWN_HOOK, WRAPPER):
        hook.unlink()
    else:
        _write(hook.resolve(), text.replace(BLOCK, b""), hook.stat().st_mode)


def _write(path: Path, content: bytes, mode: int) -> None:
    """All at once, since a shell may be reading the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.chmod(mode)
    draft.replace(path)


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot change the hook: {error.filename}: {error.strerror}") from None
