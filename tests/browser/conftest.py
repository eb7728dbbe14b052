import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import BIN

TOKEN = "for-this-test"
PATIENCE = 120  # seconds; a busy machine is slow, not wrong
QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        pytest.skip("There is no Chromium on PATH.")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET.split())


@pytest.fixture
def tab(browser):
    """A page that reaches nothing but files and the test's own server."""
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.set_default_timeout(PATIENCE * 1000)
        local = ("http://127.0.0.1:", "file:")
        context.route(lambda url: not url.startswith(local), lambda route: route.abort())
        yield context.new_page()


@pytest.fixture
def lab(tab, tmp_path):
    """Start JupyterLab in a course, log `tab` in, and give the server's address."""
    with ExitStack() as stack:

        def start(root):
            address = stack.enter_context(_server(root, tmp_path / "jupyter"))
            tab.goto(f"{address}/formgrader?token={TOKEN}")
            return address

        yield start


@contextmanager
def _server(root, home):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"""--no-browser --allow-root --ip=127.0.0.1 --port={port} --ServerApp.port_retries=0
        --IdentityProvider.token={TOKEN} --LabApp.extension_manager=readonly --LabApp.news_url=
        --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate --expose-app-in-browser"""
    folders = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    command = [BIN / "jupyter-lab", *options.split()]
    server = subprocess.Popen(command, cwd=root, env=os.environ | folders)
    try:
        for _ in range(PATIENCE * 10):
            assert server.poll() is None, "JupyterLab stopped"
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(PATIENCE)
