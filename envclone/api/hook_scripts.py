"""The shell that git runs. The hook itself may be committed and shared, so only the project's script names paths."""

import shlex
from string import Template

KEPT = ".before-envclone"
"""Ends the name of a hook that had to be moved aside."""

BLOCK = b"""\
# envclone: act on commit messages. `envclone hook uninstall` removes these four lines.
[ "${ENVCLONE_SEEN-}" = "$(git rev-parse HEAD)" ] ||
sh -c 'for f in "$(git rev-parse --git-common-dir)"/envclone/*.sh; do [ -f "$f" ] && sh "$f"; done' </dev/null || :
ENVCLONE_SEEN=$(git rev-parse HEAD) && export ENVCLONE_SEEN
"""
"""The variable is for a hook that starts itself again, as husky's did before version 9, or calls another with these."""

OWN_HOOK = b"#!/bin/sh\n" + BLOCK

WRAPPER = (
    OWN_HOOK
    + Template("""\
# The earlier hook runs from a twin of this folder, where it still has its name and its neighbours.
for earlier in "$$(dirname "$$0")$kept/post-commit" "$$0$kept"; do
    if [ -x "$$earlier" ]; then exec "$$earlier" "$$@"; fi
done
""")
    .substitute(kept=KEPT)
    .encode()
)

PROJECT_SCRIPT = r"""
git log -1 --format=%B --encoding=UTF-8 --no-show-signature | LC_ALL=C grep -qiE '(envclone|odmd):' || exit 0

# A commit that is only being replayed has had its say.
state=$(git rev-parse --git-dir)
for sign in rebase-merge rebase-apply CHERRY_PICK_HEAD; do
    [ -e "$state/$sign" ] && exit 0
done
case $(git log -g -1 --format=%gs --encoding=UTF-8 --no-show-signature HEAD 2>/dev/null) in
    "commit (cherry-pick):"* | cherry-pick:*) exit 0 ;;
esac

# These would aim every later git command, a build's too, at this commit's repository and index.
unset $(git rev-parse --local-env-vars) GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_EDITOR GIT_REFLOG_ACTION

if "$python" -P -c 'import envclone' 2>/dev/null; then
    exec "$python" -P -m envclone -C "$project" hook run
elif command -v envclone >/dev/null; then
    exec envclone -C "$project" hook run
fi
echo "envclone is no longer installed, so this commit's message is not acted on. To stop this notice, remove $0" >&2
"""


def project_script(python: str, project: str) -> str:
    """`project` is relative to the top of the working tree, where git runs hooks, so it suits every worktree."""
    values = f"python={shlex.quote(python)}\nproject={shlex.quote(project)}\n"
    return f"# Written by `envclone hook install`, and run by the post-commit hook.\n{values}{PROJECT_SCRIPT}"
