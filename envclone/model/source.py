"""A contract's `source`: where a service's files are."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator

from envclone.model.fields import (
    FilePath,
    Globs,
    Text,
    described,
)
from envclone.model.origin import Spelled
from envclone.model.section import Section


def _not_empty(ref: str) -> str:
    if not ref.strip():
        raise ValueError("it is empty; name a branch, tag or commit, or leave the key out")
    return ref


Ref = Annotated[Text, AfterValidator(_not_empty)]


class Source(Section):
    path: FilePath | None = described("The service's working folder. Default: root.")
    root: FilePath | None = described("The folder that is copied for it. Default: path.")
    carry: Globs = described("Git-ignored files that it needs; globs are allowed.", ())
    git: Text | None = described("The path or URL of the repository that has its code, and perhaps its contract.")
    ref: Ref | None = described("The branch, tag or commit that it runs. With `git`, default: the default branch.")

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        if data is False or (isinstance(data, Spelled) and data.value is False):
            return {}
        return data if isinstance(data, dict | list) else {"path": data}

    def folders(self, project: Path) -> tuple[Path, Path]:
        """The folder that is copied, and the working folder."""
        return project / (self.root or self.path or "."), project / (self.path or self.root or ".")

    @property
    def is_elsewhere(self) -> bool:
        """Whether its files are not those of the tree that has the contract."""
        return self.git is not None or self.ref is not None

    @property
    def is_empty(self) -> bool:
        return self.path is None and self.root is None
