"""boto3 clients that know nothing of the caller's AWS settings, credentials or proxies."""

import os
import threading
from functools import cache
from typing import Any

from envclone.cloud.addresses import DUMMY_KEY, REGION

MOST_CONNECTIONS = 8
CONNECT_SECONDS = 10
# LocalStack loads a service at its first call, which has taken over a minute on a busy machine.
REPLY_SECONDS = 180

# Clients are thread-safe, but the session that makes them is not.
_SESSION_LOCK = threading.Lock()


def isolated_client(service: str, endpoint: str, key: str = DUMMY_KEY, region: str = REGION) -> Any:
    with _SESSION_LOCK:
        from botocore.config import Config

        config = Config(
            proxies={},
            # A repeated call could seed a message twice.
            retries={"total_max_attempts": 1},
            connect_timeout=CONNECT_SECONDS,
            read_timeout=REPLY_SECONDS,
            max_pool_connections=MOST_CONNECTIONS,
            s3={"addressing_style": "path"},
            request_checksum_calculation="when_required",
        )
        keys = {"aws_access_key_id": key, "aws_secret_access_key": DUMMY_KEY}
        return _session().client(service, region, endpoint_url=endpoint, config=config, **keys)


@cache
def _session() -> Any:
    """One for the process, since it keeps the parsed descriptions of the services."""
    import boto3
    from botocore import configprovider, loaders, session

    core = session.Session()
    defaults = {name: default for name, (_, _, default, _) in core.SESSION_VARIABLES.items()}
    settings = dict.fromkeys(configprovider.create_botocore_default_config_mapping(core)) | defaults
    settings |= {"config_file": os.devnull, "credentials_file": os.devnull, "region": REGION}
    for name, value in settings.items():
        core.get_component("config_store").set_config_provider(name, configprovider.ConstantProvider(value))
    # The default loader also reads ~/.aws/models.
    loader = loaders.Loader([loaders.Loader.BUILTIN_DATA_PATH], include_default_search_paths=False)
    core.register_component("data_loader", loader)
    return boto3.Session(DUMMY_KEY, DUMMY_KEY, botocore_session=core)
