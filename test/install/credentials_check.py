"""Which key signs a request. `credentials_check.py PROGRAM TABLE` serves the table as a bucket, on loopback."""

import re
import subprocess
import sys
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

PROGRAM, TABLE = sys.argv[1], Path(sys.argv[2])


class Bucket(BaseHTTPRequestHandler):
    def do_GET(self):
        key = re.search(r"Credential=(\w+)/", self.headers.get("Authorization", ""))
        self.server.signatures.append((key and key[1], self.headers.get("x-amz-security-token")))
        body = (TABLE / unquote(self.path).removeprefix("/bucket/table/")).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Credentials(unittest.TestCase):
    def scan(self, behaviour, **properties):
        """The program's last line, and the key and token of each request."""
        with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
            server.signatures = []
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            properties["endpoint"] = f"http://127.0.0.1:{server.server_port}"
            metadata = max(TABLE.glob("metadata/v*.json"), key=lambda path: (len(path.name), path.name)).name
            statements = [f"SELECT iceberg_config('s3.{k.replace('_', '-')}', '{v}')" for k, v in properties.items()]
            statements.append(f"CREATE VIRTUAL TABLE t USING iceberg('s3://bucket/table/metadata/{metadata}')")
            statements.append("SELECT count(zone || '') FROM t")
            variables = {"AWS_ACCESS_KEY_ID": "VARIABLE", "AWS_SECRET_ACCESS_KEY": "secret"}
            try:
                output = subprocess.check_output([PROGRAM, behaviour, *statements], env=variables, text=True)
            finally:
                server.shutdown()
            return output.splitlines()[-1], server.signatures

    def test_the_callback_is_asked_for_each_request(self):
        answer, signatures = self.scan("give")
        self.assertEqual(answer, "2073")
        self.assertCountEqual(signatures, [(f"CALLBACK{i + 1}", "token") for i in range(len(signatures))])

    def test_it_may_leave_the_matter_to_the_environment(self):
        answer, signatures = self.scan("pass")
        self.assertEqual((answer, set(signatures)), ("2073", {("VARIABLE", None)}))

    def test_a_refusal_sends_nothing(self):
        answer, signatures = self.scan("refuse")
        self.assertIn("the application refused credentials", answer)
        self.assertEqual(signatures, [])

    def test_properties_come_first(self):
        self.assertEqual(set(self.scan("refuse", access_key_id="SET", secret_access_key="x")[1]), {("SET", None)})
        self.assertEqual(set(self.scan("refuse", anonymous="true")[1]), {(None, None)})


unittest.main(argv=sys.argv[:1])
