import pytest

from tests.clones.external.upstream import serving


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    with serving(tmp_path) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
        yield server
