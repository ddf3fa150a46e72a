"""The ASGI application: the API, the entrant's page, and the latest seal's site."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from foreseal.report import site as report_site
from foreseal.schemas.errors import Refused
from foreseal.server.api import OPERATIONS, Api, refusal, reply
from foreseal.server.openapi import document
from foreseal.server.site import LatestSite

_PAGE, _STATIC = Path(__file__).with_name("page"), Path(report_site.__file__).with_name("static")
# The site shares an origin with entrants' keys, so nothing in either may run from elsewhere.
_FILE_HEADERS = {
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
# Seconds between looks for a new seal.
_LOOK_EVERY = 1.0


def application(api: Api, site: LatestSite) -> Starlette:
    """Every address that it gives is relative, so it works under any path of a proxy."""

    async def page(request: Request) -> Response:
        return await _file(_PAGE, request)

    async def static(request: Request) -> Response:
        return await _file(_STATIC, request)

    async def published(request: Request) -> Response:
        try:
            folder = site.shows((await api.queue.latest()).state)
        except Exception as error:
            return api.refusal_for(error)
        if folder is None:
            return refusal(
                Refused("No board is published yet. Look again later.", code="not-found")
            )
        return await _file(folder, request)

    async def described(_: Request) -> Response:
        return reply(document())

    async def watch() -> None:
        while True:
            try:
                await site.renew((await api.queue.latest()).state)
            except Exception as error:
                api.log_fault("A new seal would not be shown", error)
            await asyncio.sleep(_LOOK_EVERY)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        watching = asyncio.create_task(watch())
        yield
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching
        await api.queue.close()

    routes = [
        *(Route(each.path, api.endpoint(each), methods=[each.method]) for each in OPERATIONS),
        Route("/v1/openapi.json", described),
        Route("/site", RedirectResponse("site/")),
        Route("/site/{file:path}", published),
        Route("/static/{file:path}", static),
        Route("/{file:path}", page),
    ]
    return Starlette(routes=routes, exception_handlers={HTTPException: _nothing}, lifespan=lifespan)


async def _file(folder: Path, request: Request) -> Response:
    files = StaticFiles(directory=folder, check_dir=False)
    response = await files.get_response(request.path_params["file"] or "index.html", request.scope)
    response.headers.update(_FILE_HEADERS)
    return response


async def _nothing(_: Request, __: Exception) -> Response:
    cause = "There is nothing here for that method and path. v1/openapi.json lists the API's."
    return refusal(Refused(cause, code="not-found"))
