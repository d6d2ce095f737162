"""What the command line and Python callers share. Only what `envclone` exports is public."""
