"""The shipped nginx example, run by real nginx."""

import http.client
import re
import ssl
import subprocess
import time
import urllib.request
from contextlib import closing

from client import Respondent
from tests.support import ROOT, YES_NO, fetch, free_port, program, rows


def test_the_example_serves_a_survey_under_a_sub_path_and_logs_no_address(
    serve, tmp_path, monkeypatch
):
    port, plain, folder = free_port(), free_port(), tmp_path / "nginx"
    base = f"https://127.0.0.1:{port}/surveys"
    server = serve(YES_NO, options=["--public-url", base, "--proxies", 1])
    folder.mkdir()
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out pem"
    certificate += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    site = (ROOT / "deploy" / "nginx.conf").read_text()
    site = site.replace(":8000", f":{server.port}").replace(
        "listen 443", f"listen 127.0.0.1:{port}"
    )
    site = site.replace("listen 80", f"listen 127.0.0.1:{plain}")
    site = re.sub(r"/etc/ssl/\S+\.(pem|key)", r"\1", site)
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; error_log error.log info; events {}"
        f"http {{ access_log access.log; {scratch}\n{site} }}"
    )
    trusting = ssl.create_default_context(cafile=folder / "pem")
    opener = urllib.request.build_opener(urllib.request.HTTPSHandler(context=trusting))
    monkeypatch.setattr(urllib.request, "_opener", opener)
    command = [program("nginx"), "-p", folder, "-e", "error.log", "-c", "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            while not (folder / "pid").exists():
                assert nginx.poll() is None
                time.sleep(0.05)
            assert fetch(f"{base}/s/campus")[0] == 200
            with closing(http.client.HTTPConnection("127.0.0.1", plain)) as typed:
                typed.request("GET", "/surveys/s/campus?site=a")
                moved = typed.getresponse().headers["Location"]
            assert moved == "https://127.0.0.1/surveys/s/campus?site=a"
            page = fetch(f"{base}/dashboard/")[2].decode()
            linked = re.findall(r' (?:src|href|action)="(/[^"]*)"', page)
            assert {path.split("/")[1] for path in linked} == {"surveys"}
            Respondent(f"{base}/s/campus", memory=tmp_path / "device").answer({"cheated": "no"})
            assert rows("results", "campus", "--db", server.db)[0]["n"] == 1
            server.stop()
            assert fetch(f"{base}/s/campus")[0] == 502
        finally:
            nginx.terminate()
    assert f"{base}/s/campus" in server.log.read_text()
    assert (
        "127.0.0.1" not in (folder / "access.log").read_text() + (folder / "error.log").read_text()
    )
