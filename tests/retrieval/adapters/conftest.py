import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
import requests

from support import stores
from support.loopback import Response
from support.postgres import free_port, running_postgres


@pytest.fixture(scope="session")
def postgres_url():
    with running_postgres() as url:
        stores.postgres_tables(url)
        yield url


@pytest.fixture(scope="session")
def chroma_api(tmp_path_factory):
    """A handler that passes each request on to a real Chroma server."""
    pytest.importorskip("chromadb")
    root, port = tmp_path_factory.mktemp("chroma-server"), free_port()
    stores.chroma_folder(root)
    program = Path(sys.executable).with_name("chroma")
    command = [program, "run", "--path", "chroma", "--host", "127.0.0.1", "--port", str(port)]

    def forward(request):
        reply = requests.request(
            request.method,
            f"http://127.0.0.1:{port}{request.path}",
            data=request.body,
            headers={"Content-Type": "application/json"},
        )
        return Response(reply.content, reply.status_code)

    with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/api/v2/heartbeat")
                    break
                time.sleep(0.1)
            yield forward
        finally:
            server.kill()
