"""The pages' scripts and styles, and Plotly, served so that a browser loads each once and early."""

import hashlib
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

FOLDER = Path(__file__).parent
_TYPES = {".js": "text/javascript", ".css": "text/css", ".html": "text/html"}
_PRELOADS = {
    ".js": "modulepreload",
    ".css": "preload; as=style",
    ".html": "preload; as=fetch; crossorigin",
}
_PLOTLY = "plotly.js"


@cache
def _contents() -> dict[str, bytes]:
    own = sorted(file for file in FOLDER.glob("*/*") if file.suffix in _TYPES)
    found = {file.relative_to(FOLDER).as_posix(): file.read_bytes() for file in own}
    return found | {_PLOTLY: _lean((files("plotly") / "package_data/plotly.min.js").read_bytes())}


def _lean(bundle: bytes) -> bytes:
    """Plotly's bundle, changed so that it starts in a fifth of the time. It works unchanged too.

    It ends by setting up some fifty kinds of chart, maps and 3D among them. Scatter charts are
    built in, and only the first three others stay: bar, box and heatmap. Brackets around the
    function that holds it all tell a browser to compile that while it loads.
    """
    bundle = re.sub(rb"(\.register\(\[(?:[\w$]+\(\),){3})(?:[\w$]+\(\),?){40,}", rb"\1", bundle)
    head, opening, body = bundle.partition(b"this, () => {")
    if not (opening and body.rstrip().endswith(b"}));")):
        return bundle
    return head + b"this, (function () {" + body.rstrip().removesuffix(b";") + b");"


@cache
def address() -> str:
    """Where the files are, relative to a page. It changes whenever one of them does."""
    return f"assets-{hashlib.sha256(b''.join(_contents().values())).hexdigest()[:12]}"


class Assets:
    """Middleware that serves the files, and makes each page ask for the shared ones at once."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            return await self.app(scope, receive, send)
        name = scope["path"].partition(f"/{address()}/")[2]
        if name in _contents():
            forever = {"Cache-Control": "public, max-age=31536000, immutable"}
            response = Response(_contents()[name], 200, forever, _TYPES[Path(name).suffix])
            return await response(scope, receive, send)

        async def send_with_links(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    headers.append("Link", _links(scope["path"].endswith("/")))
            await send(message)

        return await self.app(scope, receive, send_with_links)


@cache
def _links(first_page: bool) -> str:
    """The shared scripts or, for the page that the app opens on, every file that it needs."""
    wanted = r"(live|icu|replay)/.*" if first_page else r"(live|icu)/.*\.js"
    names = [name for name in _contents() if re.fullmatch(wanted, name) and name != "icu/desk.css"]
    return ", ".join(
        f"<{address()}/{name}>; rel={_PRELOADS[Path(name).suffix]}" for name in [_PLOTLY, *names]
    )
