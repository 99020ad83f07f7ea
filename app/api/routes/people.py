"""People who sign in with a password, and teams."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlencode

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from app.api.paging import Page, Paging
from app.api.parameters import DRIVER, Admin, DriverId, Name, Reader, RowId, Title
from app.api.routes.keys import Session, opened
from app.services import access, people, teams
from app.services.access import Role

router = APIRouter(tags=["Access"])

Password = Annotated[str, StringConstraints(max_length=256)]
FromOurPage = Annotated[
    str, Header(alias="X-Requested-With", description="Any value. Another site cannot send it.")
]


class Standing(BaseModel):
    """What a person may do, and to whom."""

    model_config = ConfigDict(extra="forbid")

    role: Role
    team: Title | None = Field(None, description="Limits a manager or a viewer.")
    driver_id: Name | None = Field(None, description="Who a person with the role `driver` is.")

    @model_validator(mode="after")
    def _fits_the_role(self) -> Self:
        if (self.role == "driver") != (self.driver_id is not None):
            raise ValueError("the role driver needs a driver_id, and no other role takes one")
        if self.team and self.role not in ("manager", "viewer"):
            raise ValueError("only a manager or a viewer can be limited to a team")
        return self


class NewPerson(Standing):
    name: Title = Field(description="They sign in with it, and the review log shows it.")


class Person(BaseModel):
    id: int
    name: str
    role: Role
    team: str | None
    driver_id: str | None
    state: Literal["invited", "expired", "active"] = Field(description="Active: has a password.")
    created_at: datetime


class InvitedPerson(Person):
    token: str = Field(description="Shown only now. It works once, within seven days.")
    invitation_url: str = Field(description="The page at which they set their password.")


class Joining(BaseModel):
    token: Name
    password: Password = Field(min_length=10)


class SignIn(BaseModel):
    name: Name
    password: Password
    fleet: Name | None = Field(None, description="Needed if several know this name and password.")


class Team(BaseModel):
    name: str
    drivers: list[str]
    vehicles: list[str]


class DriverChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    team: Title | None


def _with_link(request: Request, person: dict[str, Any]) -> dict[str, Any]:
    query = urlencode({name: person[name] for name in ("token", "name")})
    return person | {"invitation_url": f"{request.base_url}#/join?{query}"}


@router.post("/v1/people", status_code=201)
def invite_person(fleet_id: Admin, wanted: NewPerson, request: Request) -> InvitedPerson:
    """Invite a person.

    Pass the reply's link on to them. It lets them set a password, once.
    """
    standing = wanted.model_dump(exclude={"name"})
    return InvitedPerson.model_validate(
        _with_link(request, people.invite(fleet_id, wanted.name, standing))
    )


@router.get("/v1/people")
def list_people(fleet_id: Admin, paging: Paging) -> Page[Person]:
    """List people.

    They are ordered by name.
    """
    return Page[Person].model_validate(paging.by_position(people.listing(fleet_id).__getitem__))


@router.put("/v1/people/{person_id}/role")
def set_role(fleet_id: Admin, person_id: RowId, standing: Standing) -> Person:
    """Set a person's role and limit.

    It holds for their open sessions within a second.
    """
    return Person.model_validate(people.change(fleet_id, person_id, standing.model_dump()))


@router.post("/v1/people/{person_id}/reset")
def reset_person(fleet_id: Admin, person_id: RowId, request: Request) -> InvitedPerson:
    """Reset a person's password.

    Their password, sessions and any earlier link stop working. The reply has a new link.
    """
    return InvitedPerson.model_validate(_with_link(request, people.reset(fleet_id, person_id)))


@router.delete("/v1/people/{person_id}", status_code=204)
def remove_person(fleet_id: Admin, person_id: RowId) -> None:
    """Remove a person.

    They are signed out. Their decisions and talks stay, with their name.
    """
    people.remove(fleet_id, person_id)


@router.post("/auth/join")
def join(joining: Joining, _: FromOurPage, request: Request, response: Response) -> Session:
    """Accept an invitation.

    Sets the person's password and opens a browser session. It needs no key.
    """
    return opened(people.join(joining.token, joining.password), request, response)


@router.post("/auth/sign-in")
def sign_in(given: SignIn, _: FromOurPage, request: Request, response: Response) -> Session:
    """Sign in with a password.

    Opens a browser session. It needs no key. After ten wrong passwords, the name must wait for 15
    minutes.
    """
    return opened(people.sign_in(given.name, given.password, given.fleet), request, response)


@router.get("/v1/teams")
def list_teams(fleet_id: Reader, paging: Paging, request: Request) -> Page[Team]:
    """List teams.

    A team exists while a driver or a vehicle is in it.
    """
    return Page[Team].model_validate(
        paging.by_position(teams.listing(fleet_id, request.state.caller.team).__getitem__)
    )


@router.patch(f"/v1{DRIVER}", status_code=204)
def change_driver(fleet_id: Admin, driver_id: DriverId, change: DriverChange) -> None:
    """Put a driver in a team.

    The team then sees all their driving, past and future. Null takes them out of it.
    """
    teams.place_driver(fleet_id, driver_id, change.team)
    access.forget_callers()
