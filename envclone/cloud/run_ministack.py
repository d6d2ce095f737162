"""The emulator's process: ministack, without the machine's own start-up scripts."""

import gc


def main() -> None:
    # Imports leave next to no garbage, so collecting during them only delays the start.
    gc.disable()
    from ministack import app  # type: ignore[import-untyped]

    gc.freeze()
    gc.enable()
    # It has no setting against running what it finds in /etc/localstack/init and /docker-entrypoint-initaws.d.
    app._collect_scripts = lambda *folders: []
    app.main()


if __name__ == "__main__":
    main()
