"""Send work to the course's site, and show what it says. It needs only the standard library."""

import getpass
import io
import json
import os
import sys
import time
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib import request
from urllib.error import HTTPError
from urllib.parse import urlencode

from gl.handin import link as links
from gl.handin import saved
from gl.handin.link import Link

LARGEST_MB = 20
PATIENCE_SECONDS = 60  # for one reply
WAIT_SECONDS = 300  # for practice feedback


class SendingError(Exception):
    def __init__(self, sentence: str, status: int = 0) -> None:
        super().__init__(sentence)
        self.status = status


def submit(paths: list[Path], link: str = "", *, late: bool = False) -> bool:
    """Whether the work was handed in. Without a `link`, it is remembered or else asked for."""
    try:
        folder, files = _gather(paths)
        link = link or links.remembered(folder) or _ask_for_link()
        site = links.parse(link)
        taken = _send(site, folder, files, late)
    except (SendingError, OSError, ValueError) as problem:
        if isinstance(problem, SendingError) and problem.status == 401:
            links.forget(link)
        print(problem)
        return False
    links.remember(folder, link)
    print(taken["message"], *taken["notes"], sep="\n", flush=True)
    try:
        if taken["practice"]:
            _follow(site, taken["practice"])
    except (SendingError, KeyboardInterrupt):
        print("Your work is handed in. The rest of the feedback will be on your page.")
    return True


def _gather(paths: list[Path]) -> tuple[Path, dict[str, bytes]]:
    """The folder that the work lies in, and its files by their paths from there."""
    if not paths and (opened := saved.in_colab()):
        folder, files = Path.cwd(), {"notebook.ipynb": opened}
    else:
        paths = paths or saved.calling_notebook()
        if not (paths := [path.absolute() for path in paths or sorted(Path().glob("*.ipynb"))]):
            raise SendingError(f"There is no notebook in {Path.cwd()}; give the path of yours.")
        folder = Path(os.path.commonpath([path.parent for path in paths]))
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        for path in paths:
            print(f"Sending {path.name}, as it was saved {_age(path)} ago.")
    for path in saved.companions(folder, list(files.values())):
        files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return folder, files


def _age(path: Path) -> str:
    seconds = max(time.time() - path.stat().st_mtime, 0)
    if seconds < 120:
        return f"{seconds:.0f} seconds" if seconds > 2 else "a moment"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def _ask_for_link() -> str:
    try:
        return getpass.getpass("Paste your personal link (it stays hidden): ").strip()
    except (EOFError, NotImplementedError) as error:  # nobody is there to ask
        raise SendingError(
            "Nothing was handed in, since your link could not be asked for."
        ) from error


def pack(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _send(site: Link, folder: Path, files: dict[str, bytes], late: bool) -> dict[str, Any]:
    if len(packed := pack(files)) > LARGEST_MB << 20:
        raise SendingError(
            f"Nothing was handed in: the site takes {LARGEST_MB} MB at a time. "
            "Clear large outputs, save, and try again."
        )
    query = urlencode({"folder": folder.name} | ({"late": 1} if late else {}))
    try:
        return call(site, f"/hand-in?{query}", packed)
    except SendingError as problem:
        if problem.status != 409 or late:
            raise
        if not _agrees(f"{problem} Hand in anyway? [y/N] "):
            raise SendingError("Nothing was handed in.") from problem
    return _send(site, folder, files, late=True)


def _agrees(question: str) -> bool:
    try:
        return input(question).strip().lower() in ("y", "yes")
    except (EOFError, NotImplementedError):
        return False


def _follow(site: Link, path: str) -> None:
    """Show each finding once, as it arrives."""
    shown: set[tuple[str, str]] = set()
    began = time.monotonic()
    while (waited := time.monotonic() - began) < WAIT_SECONDS:
        time.sleep(min(0.05 + waited / 5, 3))
        feedback = call(site, path)
        for finding in feedback["findings"]:
            if (key := (finding["notebook"], finding["text"])) not in shown:
                shown.add(key)
                _show(finding["text"], finding["html"])
        if feedback["done"]:
            print(feedback["note"])
            return
    raise SendingError("The site is busy.")


def _show(text: str, html: str) -> None:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    if shell:
        shell.display_pub.publish({"text/plain": text, "text/html": html})
    else:
        print(text, flush=True)


class _NoRedirects(request.HTTPRedirectHandler):
    """A redirect would take the secret along, to wherever it leads."""

    def redirect_request(self, *_: Any) -> None:
        return None


def call(site: Link, path: str, body: bytes | None = None) -> dict[str, Any]:
    """The site's reply to one request, or a SendingError in words for the student."""
    headers = {
        "Authorization": f"Bearer {site.secret}",
        "Accept": "application/json",
        "Content-Type": "application/zip",
    }
    proxies = request.ProxyHandler({} if links.is_local(site.site) else None)
    try:
        sent = request.Request(site.site + path, body, headers)
        with request.build_opener(_NoRedirects, proxies).open(sent, None, PATIENCE_SECONDS) as got:
            return json.load(got)
    except HTTPError as error:
        with error:
            try:
                sentence = json.load(error)["problem"]
            except (OSError, ValueError, KeyError, TypeError):  # a proxy's own page
                sentence = _down(site, error)
        raise SendingError(sentence, error.code) from None
    except (OSError, HTTPException, ValueError) as error:
        raise SendingError(_down(site, getattr(error, "reason", error))) from None


def _down(site: Link, cause: object) -> str:
    return (
        f"{site.site} does not answer ({cause}), so you have no receipt. "
        "Your files are untouched; try again in a minute."
    )
