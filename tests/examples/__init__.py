"""The projects that ship with envclone, run for real."""
