"""Ending a command in a container, with all that it has started."""

MARK = "ENVCLONE_EXEC"
# An exec cannot be signalled. This finds what has the mark in its environment with nothing but the shell, and
# goes on to kill it even if we are killed first.
END_MARKED = """
for process in /proc/[0-9]*; do
  while IFS= read -r text || [ -n "$text" ]; do
    case $text in *"$2"*) marked="$marked ${process#/proc/}"; break;; esac
  done < "$process/environ"
done 2> /dev/null
send() {
  none=1
  for pid in $marked; do if kill "-$1" "-$pid" || kill "-$1" "$pid"; then none=0; fi; done 2> /dev/null
  return $none
}
send "$1"
for tenth in 0 1 2 3 4 5 6 7 8 9; do send 0 && sleep 0.1 || break; done
send KILL || true
"""
