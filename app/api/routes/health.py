"""Whether the service is up, and how it is doing."""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel

from app.api.problems import problem
from app.services import status

router = APIRouter(tags=["Service"])


class Readiness(BaseModel):
    database: bool
    broker: bool
    worker: bool


@router.get("/readyz", response_model=Readiness)
def get_readiness() -> Readiness | Response:
    """Check readiness.

    Answers 200 once the database, the broker and a worker are up, and 503 otherwise. It needs no
    key.
    """
    parts = status.health()
    if down := [name for name, up in parts.items() if not up]:
        return problem(503, "not_ready", f"Not up: {', '.join(down)}.")
    return Readiness(**parts)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics() -> Response:
    """Get Prometheus metrics.

    They name no fleet, vehicle or place, and need no key.
    """
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
