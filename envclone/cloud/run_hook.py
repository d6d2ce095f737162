"""The process of a Python hook. LocalStack's examples name localhost:4566, which is not the clone's cloud."""

import os
import runpy
import sys
from typing import Any

from botocore.session import Session


def main() -> None:
    create_client, endpoint = Session.create_client, os.environ["AWS_ENDPOINT_URL"]

    def aimed(*arguments: Any, **settings: Any) -> Any:
        return create_client(*arguments, **settings | {"endpoint_url": endpoint})

    Session.create_client = aimed
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
