"""The FastAPI application."""

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline

from app import VERSION, web
from app.api import openapi, problems
from app.api.credentials import COOKIE
from app.api.middleware import Guard
from app.api.parameters import refuse_unknown_on_delete
from app.api.routes import ROUTERS


def create() -> FastAPI:
    app = FastAPIOffline(
        title="odograph",
        version=VERSION,
        description=openapi.DESCRIPTION,
        license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
        dependencies=[Depends(refuse_unknown_on_delete)],
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"persistAuthorization": True, "validatorUrl": None},
    )
    app.add_middleware(Guard)
    for router in ROUTERS:
        app.include_router(router)
    web.install(app, COOKIE)
    problems.install(app)
    openapi.install(app)
    return app
