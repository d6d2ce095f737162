import compileall
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import envclone

BENCHMARKS = ("cycle", "compose", "warm", "check", "hub", "load", "startup", "memory", "halt", "kubernetes")
LONG = ("million", "thousand")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice((*BENCHMARKS, *LONG)))
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="For compose and warm: another copy of the ten services.",
)
@click.option("--rounds", type=click.IntRange(min=1), help="For compose and warm: how many turns each takes.")
def main(names: tuple[str, ...], **options: object) -> None:
    """Run the named benchmarks, or all. `million` and `thousand` come last, and take nearly an hour between them."""
    # As an installed copy is, even where PYTHONDONTWRITEBYTECODE is set.
    for package in (envclone.__file__, __file__):
        compileall.compile_dir(Path(package).parent, quiet=1)
    given = {option: value for option, value in options.items() if value}
    with TemporaryDirectory() as state:
        os.environ["ENVCLONE_HOME"] = state
        for name in names or (*BENCHMARKS, *LONG):
            benchmark = import_module(f"benchmarks.{name}")
            print(f"\n{name}: {(benchmark.__doc__ or '').splitlines()[0]}", flush=True)
            benchmark.main(**(given if name in ("compose", "warm") else {}))


if __name__ == "__main__":
    main()
