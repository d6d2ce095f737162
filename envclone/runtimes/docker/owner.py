from envclone.runtimes.containers.owner import HOME_LABEL, home_id  # noqa: F401
