"""The report in Chromium, served from this machine, with markup in every name."""

import json
import os
import re
import shutil
import subprocess
import threading
from dataclasses import replace
from functools import partial
from html import unescape
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import paddle_gnn as pg

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on PATH")

NAMES = [
    "<script>ran=1</script>",
    "<img src=/a onerror=ran=1>",
    "</svg><svg onload=ran=1>",
    '"><link rel=stylesheet href=/b>',
    "</title></pre><iframe src=/c>",
    "机器学习",
]
# The picture shows that a load would be seen.
PROBE = """<img src="/control"><script>onload = () => document.body.replaceWith(JSON.stringify({
  ran: "ran" in window,
  scripts: document.scripts.length,
  loaded: performance.getEntriesByType("resource").map(each => new URL(each.name).pathname),
  links: [...document.querySelectorAll("*")].flatMap(each => [...each.attributes])
    .filter(each => ["href", "src"].includes(each.localName)).map(each => each.value),
  cells: [...document.querySelectorAll("td")].map(each => each.textContent),
  drawn: [...document.querySelectorAll("svg text")].map(each => each.textContent),
}))</script>"""


@pytest.fixture
def site(tmp_path):
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def rendered(url, profile):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync no-proxy-server dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={profile}"]
    command += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", url]
    return subprocess.run(command, capture_output=True, timeout=90, check=True).stdout.decode()


def test_the_report_loads_nothing_and_runs_no_script_from_a_name(site, tmp_path):
    address, requests = site
    rng = np.random.default_rng(0)
    graph = pg.Graph.from_arrays(
        rng.integers(0, 60, (100, 2)),
        rng.random((60, 4)),
        NAMES * 10,
        ids=[f"{name}{number}" for number, name in enumerate(NAMES * 10)],
        name="".join(NAMES),
    )
    graph = replace(graph, notes=tuple(NAMES))
    model = pg.SGC().fit(graph, history=True)
    pg.write_report(model, graph, tmp_path / "report.html", command=" ".join(NAMES))
    html = (tmp_path / "report.html").read_text("utf-8")

    # Without its content policy, so that the escaping alone is on trial.
    bare, policies = re.subn('<meta http-equiv="Content-Security-Policy".*?>', "", html)
    assert policies == 1
    (tmp_path / "bare.html").write_text(bare + PROBE, "utf-8")
    dom = rendered(f"{address}/bare.html", tmp_path / "profile")
    seen = json.loads(unescape(re.search(r'{"ran".*}', dom)[0]))
    assert not seen["ran"] and seen["scripts"] == 1
    assert seen["loaded"] == ["/control"] and requests == ["/bare.html", "/control"]
    assert [link for link in seen["links"] if not link.startswith(("#", "data:"))] == ["/control"]
    assert set(NAMES) <= set(seen["cells"])
    assert {NAMES[0], NAMES[-1]} <= set(seen["drawn"])

    # With it, not even markup that got in could load or run.
    (tmp_path / "guarded.html").write_text(html + PROBE, "utf-8")
    assert "<h2>Confusion</h2>" in rendered(f"{address}/guarded.html", tmp_path / "profile")
    assert requests[2:] == ["/guarded.html"]
