"""Storage servers on loopback: MinIO, HDFS and a plain web server.

Each has `url`, its HTTP address; `properties`, which let the extension reach it; `location(name)`, a place on it; and
`put(name, bytes)` and `upload(folder, name)`, which store files by other means than the extension.
MinIO and HDFS also have `get(name)`, and `names(folder)` for the files at every depth.
"""

import getpass
import hashlib
import hmac
import json
import os
import re
import socket
import subprocess
import time
import urllib.request
from pathlib import Path
from urllib.parse import quote, unquote, urlencode, urlsplit

from pyarrow.fs import FileSelector, S3FileSystem

from .loopback import LoopbackServer

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

_PEERS = Path(os.environ.get("PEERS", Path.home() / ".cache/sqlite-iceberg/peers"))
_START_SECONDS = 120
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class _Storage:
    def upload(self, folder, name):
        for path in Path(folder).rglob("*"):
            if path.is_file():
                self.put(f"{name}/{path.relative_to(folder)}", path.read_bytes())
        return self.location(name)


class _Process(_Storage):
    def _start(self, folder, command, ready, environment=None):
        """Returns the first result of `ready` that is not an OSError."""
        log = folder / "log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=os.environ | (environment or {})
            )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return ready()
            except OSError:
                time.sleep(0.05)
        self.__exit__()
        raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-4000:]}")

    def __enter__(self):
        return self

    def __exit__(self, *arguments):
        self._process.kill()
        self._process.communicate()


class Minio(_Process):
    """Checks signatures and regions. `files` is Arrow's S3 client. `domain` serves virtual-host requests."""

    bucket = "warehouse"
    domain = "s3.localhost"
    region = "eu-north-1"
    key = "test-access-key"
    secret = "test/secret+key"

    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [_PEERS / "minio/bin/minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}"]
        environment = {
            "HOME": str(folder),
            "MINIO_ROOT_USER": self.key,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_SITE_REGION": self.region,
            "MINIO_DOMAIN": self.domain,
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_CI_CD": "1",  # smaller buffers
        }
        health = f"{self.url}/minio/health/cluster"
        self._start(folder, [*command, folder / "data"], lambda: _direct.open(health).close(), environment)
        self.properties = {
            "s3.endpoint": self.url,
            "s3.region": self.region,
            "s3.access-key-id": self.key,
            "s3.secret-access-key": self.secret,
        }
        self.files = S3FileSystem(
            access_key=self.key,
            secret_key=self.secret,
            region=self.region,
            endpoint_override=self.url,
            allow_bucket_creation=True,
        )
        self.files.create_dir(self.bucket)

    def temporary_credentials(self, folder):
        """Properties with keys and a session token from MinIO's own STS, good for nothing outside `folder`."""
        statement = {"Effect": "Allow", "Action": ["s3:*"], "Resource": [f"arn:aws:s3:::{self.bucket}/{folder}/*"]}
        policy = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        form = urlencode({"Action": "AssumeRole", "Version": "2011-06-15", "Policy": policy}).encode()
        with _direct.open(urllib.request.Request(self.url, form, self._sign_for_sts(form))) as reply:
            answer = reply.read().decode()
        names = {
            "access-key-id": "AccessKeyId",
            "secret-access-key": "SecretAccessKey",
            "session-token": "SessionToken",
        }
        return {f"s3.{name}": re.search(f"<{tag}>([^<]*)", answer)[1] for name, tag in names.items()}

    def _sign_for_sts(self, form):
        now, names = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), "host;x-amz-date"
        scope = f"{now[:8]}/{self.region}/sts/aws4_request"
        request = (
            f"POST\n/\n\nhost:127.0.0.1:{self.port}\nx-amz-date:{now}\n\n{names}\n{hashlib.sha256(form).hexdigest()}"
        )
        key = f"AWS4{self.secret}".encode()
        for text in [
            *scope.split("/"),
            f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}",
        ]:
            key = hmac.digest(key, text.encode(), "sha256")
        proof = f"Credential={self.key}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
        return {"x-amz-date": now, "Authorization": f"AWS4-HMAC-SHA256 {proof}"}

    def location(self, name):
        return f"s3://{self.bucket}/{name}"

    def put(self, name, content):
        with self.files.open_output_stream(f"{self.bucket}/{name}", compression=None) as stream:
            stream.write(content)

    def names(self, folder):
        found = self.files.get_file_info(FileSelector(f"{self.bucket}/{folder}", allow_not_found=True, recursive=True))
        return {file.path.removeprefix(f"{self.bucket}/") for file in found if file.is_file}

    def get(self, name):
        with self.files.open_input_file(f"{self.bucket}/{name}") as file:
            return file.read()


class Hdfs(_Process):
    """Hadoop's mini-cluster. Locations are `hdfs:`, as Spark records them; `web_location` gives `webhdfs:`."""

    def __init__(self, folder):
        command = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", f"-Djava.io.tmpdir={folder}"]
        command += ["--add-opens=java.base/java.lang=ALL-UNNAMED"]  # for the old JAXB behind WebHDFS
        settings = Path(__file__).parent.parent / "hdfs"
        command += ["-cp", f"{settings}:{_PEERS}/hdfs:{_PEERS}/hdfs/*", "Cluster", folder]
        self.rpc_port, self.port = map(int, self._start(folder, command, (folder / "ports").read_text).split())
        self.url = f"http://127.0.0.1:{self.port}"
        self.properties = {"hdfs.http-address": self.url, "hdfs.user": getpass.getuser()}

    def location(self, name):
        return f"hdfs://127.0.0.1:{self.rpc_port}/{name}"

    def web_location(self, name):
        return f"webhdfs://127.0.0.1:{self.port}/{name}"

    def put(self, name, content):
        try:
            self._call("PUT", self._url(name, "CREATE&overwrite=true"))
        except urllib.error.HTTPError as redirect:
            if redirect.code != 307:
                raise
            self._call("PUT", redirect.headers["Location"], content)

    def get(self, name):
        return self._call("GET", self._url(name, "OPEN"))

    def names(self, folder):
        found = set()
        for entry in json.loads(self._call("GET", self._url(folder, "LISTSTATUS")))["FileStatuses"]["FileStatus"]:
            name = f"{folder}/{entry['pathSuffix']}"
            found |= {name} if entry["type"] == "FILE" else self.names(name)
        return found

    def _url(self, name, operation):
        return f"{self.url}/webhdfs/v1/{quote(name)}?op={operation}&user.name={self.properties['hdfs.user']}"

    @staticmethod
    def _call(method, url, content=None):
        with _direct.open(urllib.request.Request(url, content, method=method)) as reply:
            return reply.read()


class WebServer(_Storage, LoopbackServer):
    """Serves a folder. With `honours_ranges` off it sends whole files, as simple servers do."""

    def __init__(self, folder, tls=None):
        self._folder = folder
        self.honours_ranges = True
        self.properties = {}
        super().__init__(tls)

    def location(self, name):
        return f"{self.url}/{name}"

    def put(self, name, content):
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def answer(self, client):
        path = (self._folder / unquote(urlsplit(client.path).path).lstrip("/")).resolve()
        if not path.is_relative_to(self._folder.resolve()) or not path.is_file():
            return client.reply(404)
        status = path.stat()
        size, headers = status.st_size, {"ETag": f'"{status.st_mtime_ns}"'}
        wanted = re.fullmatch(r"bytes=(\d*)-(\d+)", client.headers.get("Range", ""))
        if not wanted or not self.honours_ranges:
            return client.reply(200, path.read_bytes(), headers)
        first = int(wanted[1]) if wanted[1] else max(size - int(wanted[2]), 0)
        last = min(int(wanted[2]), size - 1) if wanted[1] else size - 1
        if first > last:
            return client.reply(416, headers={"Content-Range": f"bytes */{size}"})
        with path.open("rb") as file:
            file.seek(first)
            return client.reply(206, file.read(last - first + 1), {"Content-Range": f"bytes {first}-{last}/{size}"})
