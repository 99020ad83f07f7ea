"""The broker. It only wakes workers: what there is to do is in PostgreSQL."""

import logging
from functools import cache
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from app.settings import settings

WORK = "odograph.work"
QUEUE = "odograph"
PULSE_S = 2.0

_HEARTBEAT = "odograph:worker-alive"
_UNREACHABLE = (OperationalError, RedisError, OSError)
log = logging.getLogger(__name__)


@cache
def celery() -> Celery:
    app = Celery("odograph", broker=_verified(settings().broker_url))
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "max_retries": 0,
            "socket_connect_timeout": 2,
            # An acknowledgement that a dying broker misses would take a worker's place for good.
            "ack_emulation": False,
        },
    )
    return app


def _verified(url: str | None) -> str | None:
    """Celery accepts any certificate unless the URL says otherwise."""
    if not url or not url.lower().startswith("rediss:"):
        return url
    server, _, query = url.partition("?")
    checks = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
    return f"{server}?{urlencode(checks | dict(parse_qsl(query)))}"


def wake() -> None:
    """Have a worker look for work. If the broker is down, a later `pulse` does it."""
    try:
        celery().send_task(WORK)
    except _UNREACHABLE as error:
        log.warning("Could not wake a worker: %s", error)


def pulse() -> None:
    """Say that a worker is alive, and sweep for steps whose wake-up or worker was lost."""
    try:
        with celery().connection_for_write() as connection:
            client = connection.default_channel.client
            client.set(_HEARTBEAT, 1, ex=int(3 * PULSE_S))
            if not client.llen(QUEUE):
                wake()
    except _UNREACHABLE as error:
        log.warning("The broker is unreachable: %s", error)


def health() -> dict[str, bool]:
    try:
        with celery().connection_for_write() as connection:
            alive = connection.default_channel.client.exists(_HEARTBEAT)
    except _UNREACHABLE:
        return {"broker": False, "worker": False}
    return {"broker": True, "worker": bool(alive)}
