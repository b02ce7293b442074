"""Apache Iceberg's own REST test server on loopback, and a relay to put in front of it."""

import http.client
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pyspark

from .spark import ENVIRONMENT, PEERS


class RestServer:
    """It keeps its tables in Java's JdbcCatalog, under the name `rest_backend` in the SQLite file `database`."""

    def __init__(self, folder, properties=None):
        self.database = Path(folder, "catalog.db")
        self.warehouse = Path(folder, "warehouse")
        settings = {
            "uri": f"jdbc:sqlite:{self.database}?busy_timeout=30000",
            "warehouse": str(self.warehouse),
            "jdbc.schema-version": "V1",
            "jdbc.strict-mode": "true",
            **(properties or {}),
        }
        class_path = f"{PEERS}/rest/classes:{PEERS}/rest/jars/*:{PEERS}/aws/*:{Path(pyspark.__file__).parent}/jars/*"
        log_settings = Path(__file__).with_name("log4j2.properties")
        command = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", class_path]
        command += [f"-Dlog4j2.configurationFile={log_settings.as_uri()}", "RestServer"]
        command += [f"{key}={value}" for key, value in settings.items()]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **ENVIRONMENT}
        )
        self.uri = f"http://127.0.0.1:{int(self._process.stdout.readline())}"

    def close(self):
        self._process.communicate(timeout=30)


class Request(NamedTuple):
    method: str
    path: str
    headers: dict  # names in lower case
    body: bytes


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: tuple = ()


class Relay:
    """Records `requests`, and answers each with `self.answer(request)`: a Reply, or None to hang up.

    At first `answer` is `forward`, which asks the server at `uri`.
    """

    def __init__(self, uri):
        self.requests = []
        self.answer = self.forward
        self._target = urlsplit(uri).netloc
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.relay = self
        self.uri = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def forward(self, request):
        connection = http.client.HTTPConnection(self._target)
        try:
            headers = {name: value for name, value in request.headers.items() if name != "content-length"}
            connection.request(request.method, request.path, request.body or None, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read(), tuple(h for h in reply.getheaders() if h[0].lower() == "etag"))
        finally:
            connection.close()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.relay.requests.append(request)
        reply = self.server.relay.answer(request)
        if reply is None:
            return
        self.send_response(reply.status)
        for name, value in (*reply.headers, ("content-length", len(reply.body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body)

    do_GET = do_HEAD = do_POST = do_DELETE = _serve

    def log_message(self, *_):
        pass
