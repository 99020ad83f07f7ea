"""The pages: static files, which use nothing of the service but its public API.

`static/` is plain CSS and ES modules, with no build step and no library. Maps are drawn on a canvas
and charts in SVG, so both work without WebGL and print as they look. `pages/` has a module for each
address, made of the sections in `parts/` and the widgets in `ui/`, `charts/` and `map/`. `lib/` has
API calls, the session, units and time. `npm run format` formats them all.

- Leaving a page aborts its reads (`get`) but not its writes (`send`). What follows a write goes
  through `ifStillHere()`, or through `finished()` if it starts a job.
- Content that can be asked for again loads in a `slot()`, which shows only the latest answer.
- A choice goes into the address by `remember()`, so that Back and bookmarks keep it.
- Every element is made by `h()`, which treats a string as text.

`tests/web/` drives each page in the `chromium` on the PATH. Without it those tests are skipped,
unless `CI` is set.
"""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

from app import VERSION
from app.services.networks.settings import RoadSettings

STATIC = Path(__file__).with_name("static")
# Modules of two releases must never meet, so the browser asks whether each has changed.
REVALIDATE = {"Cache-Control": "no-cache"}


class PageSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODOGRAPH_", env_ignore_empty=True)

    basemap_url: str | None = Field(default=None, pattern=r"^https?://[\w.-]+(:\d+)?/\S*\{z\}\S*$")
    basemap_credit: str = "© OpenStreetMap contributors"


class _Files(StaticFiles):
    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers.update(REVALIDATE)
        return response


def content_security_policy(basemap_url: str | None) -> str:
    """With no trusted type allowed, the browser itself refuses to parse any string as HTML."""
    basemap = urlsplit(basemap_url or "")
    images = "'self' blob:" + (f" {basemap.scheme}://{basemap.netloc}" if basemap_url else "")
    return (
        f"default-src 'none'; script-src 'self'; style-src 'self'; img-src {images}; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    )


def install(app: FastAPI, session_cookie: str) -> None:
    chosen = PageSettings()
    headers = REVALIDATE | {"Content-Security-Policy": content_security_policy(chosen.basemap_url)}

    async def index(request: Request) -> Response:
        return FileResponse(Path(__file__).with_name("index.html"), headers=headers)

    async def configuration(request: Request) -> Response:
        body = {
            "version": VERSION,
            "has_session": any(name.startswith(session_cookie) for name in request.cookies),
            "fetch_roads": RoadSettings().fetch_roads,
        }
        return JSONResponse(body | chosen.model_dump(), headers={"Cache-Control": "no-store"})

    app.add_route("/", index, include_in_schema=False)
    app.add_route("/pages.json", configuration, include_in_schema=False)
    app.mount("/static", _Files(directory=STATIC), name="static")
