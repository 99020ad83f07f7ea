"""The FastAPI application."""

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.gzip import DEFAULT_EXCLUDED_CONTENT_TYPES, GZipMiddleware

from app import VERSION, web
from app.api import openapi, problems
from app.api.credentials import COOKIE
from app.api.middleware import Guard
from app.api.routes import ROUTERS
from app.api.unknown_names import refuse_unknown
from app.services.table_formats import FORMATS

# Starlette leaves the event stream and packed formats as they are.
COMPRESSED_FROM_BYTES = 1_000  # less fits in one packet
COMPRESSION_LEVEL = 1  # higher ones take several times the CPU, for a little less


def create() -> FastAPI:
    app = FastAPIOffline(
        title="odograph",
        version=VERSION,
        description=openapi.DESCRIPTION,
        license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
        dependencies=[Depends(refuse_unknown)],
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"persistAuthorization": True, "validatorUrl": None},
    )
    app.add_middleware(
        GZipMiddleware,
        minimum_size=COMPRESSED_FROM_BYTES,
        compresslevel=COMPRESSION_LEVEL,
        exclude_content_types=(*DEFAULT_EXCLUDED_CONTENT_TYPES, FORMATS["parquet"].media_type),
    )
    app.add_middleware(Guard)
    for router in ROUTERS:
        app.include_router(router)
    web.install(app, COOKIE)
    problems.install(app)
    openapi.install(app)
    return app
