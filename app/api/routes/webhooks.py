"""Webhooks, signed to Standard Webhooks."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from app.api.paging import Number, Page, Paging
from app.api.parameters import Admin, RowId
from app.services.notifications import webhooks
from app.services.notifications.notices import HookType

router = APIRouter(prefix="/v1/webhooks", tags=["Live"])


class WantedWebhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(max_length=2000, examples=["https://example.org/odograph"])
    types: list[HookType] = Field(["job.finished", "trip.closed", "driving.abnormal"], min_length=1)


class Webhook(BaseModel):
    id: int
    url: str
    types: list[HookType]
    enabled: bool = Field(description="False once it has answered 410.")
    created_at: datetime


class NewWebhook(Webhook):
    secret: str = Field(description="To check signatures with. It is shown only this once.")


class Delivery(BaseModel):
    id: int
    message_id: UUID = Field(description="`webhook-id` is `msg_` and its hexadecimal digits.")
    type: HookType
    state: Literal["waiting", "delivered", "failed"]
    attempts: int
    outcome: str | None = Field(description="Of the latest attempt.", examples=["HTTP 503"])
    created_at: datetime
    due_at: datetime | None = Field(description="Of the next attempt.")


@router.post("", status_code=201)
def create_webhook(fleet_id: Admin, wanted: WantedWebhook) -> NewWebhook:
    """Create a webhook.

    Messages are signed as Standard Webhooks specifies, with a secret that only this reply shows.
    Internal addresses are refused unless the operator has allowed them.
    """
    return NewWebhook.model_validate(webhooks.create(fleet_id, wanted.url, wanted.types))


@router.get("")
def list_webhooks(fleet_id: Admin, paging: Paging) -> Page[Webhook]:
    """List webhooks.

    Their secrets are not shown.
    """
    return Page[Webhook].model_validate(
        paging.by_position(lambda rows: webhooks.listing(fleet_id)[rows])
    )


@router.delete("/{webhook_id}", status_code=204)
def delete_webhook(fleet_id: Admin, webhook_id: RowId) -> None:
    """Delete a webhook.

    The messages that were waiting to be sent to it are dropped.
    """
    webhooks.remove(fleet_id, webhook_id)


@router.get("/{webhook_id}/deliveries")
def list_deliveries(fleet_id: Admin, webhook_id: RowId, paging: Paging) -> Page[Delivery]:
    """List a webhook's deliveries.

    Gives those of the last seven days, the newest first.
    """
    return Page[Delivery].model_validate(
        paging.by_key(
            lambda after, limit: webhooks.sent(fleet_id, webhook_id, after, limit), id=Number
        )
    )
