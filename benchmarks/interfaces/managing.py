"""The calls by which people are let in and drivers are coached. Each is made once."""

from benchmarks.interfaces.gauge import cost_of
from tests.service.people import PASSWORD, browser_of, with_key


class Costs(dict):
    def time(self, client, name, body=None, **ids):
        """Make the call `METHOD path`, wait for any job that it starts, and give its reply."""
        method, path = name.split()
        replies = []

        def call():
            replies.append(reply := client.request(method, path.format(**ids), json=body))
            assert reply.is_success, f"{name}: {reply.text}"
            if reply.status_code == 202:
                client.result(reply)

        self[name] = cost_of(client, call, again=False)
        return replies[0].json() if replies[0].content else None


def people(api):
    costs, name = Costs(), "a manager"
    person = costs.time(api, "POST /v1/people", {"name": name, "role": "manager"})
    with browser_of(api) as browser:
        costs.time(browser, "POST /auth/join", {"token": person["token"], "password": PASSWORD})
        costs.time(browser, "POST /auth/sign-in", {"name": name, "password": PASSWORD})
    costs.time(api, "PUT /v1/people/{id}/role", {"role": "viewer"}, id=person["id"])
    costs.time(api, "POST /v1/people/{id}/reset", id=person["id"])
    costs.time(api, "DELETE /v1/people/{id}", id=person["id"])
    return costs


def coaching(api, values):
    """It leaves a team, a talk, a dispute and a confirmation for the reads."""
    costs, driver, talk = Costs(), values["driver_id"], {"subject": "Speed"}
    values["team"] = "north"
    costs.time(api, "PATCH /v1/drivers/{id}", {"team": values["team"]}, id=driver)
    talks = [costs.time(api, "POST /v1/drivers/{id}/talks", talk, id=driver) for _ in range(2)]
    costs.time(api, "DELETE /v1/talks/{id}", id=talks[1]["id"])
    values["talk_id"] = talks[0]["id"]

    webhook = {"url": f"{api.server.url}/readyz", "types": ["report.weekly"]}
    hook = costs.time(api, "POST /v1/webhooks", webhook)
    schedule = costs.time(api, "POST /v1/report-schedules", {})
    sending = "POST /v1/report-schedules/{id}/send?week={week}"
    costs.time(api, sending, id=schedule["id"], week=values["week"])
    costs.time(api, "DELETE /v1/report-schedules/{id}", id=schedule["id"])
    costs.time(api, "DELETE /v1/webhooks/{id}", id=hook["id"])

    for event in api.json("/v1/inbox", limit=1)["items"]:
        dispute = "POST /v1/events/{id}/dispute", {"note": "The sign is hidden."}
        with with_key(api, "read", driver_id=event["driver_id"]) as own:
            made = costs.time(own, *dispute, id=event["id"])
            costs.time(own, "DELETE /v1/disputes/{id}", id=made["id"])
            costs.time(own, *dispute, id=event["id"])
        made = costs.time(api, "POST /v1/events/{id}/confirmation", id=event["id"])
        costs.time(api, "DELETE /v1/confirmations/{id}", id=made["id"])
        costs.time(api, "POST /v1/events/{id}/confirmation", id=event["id"])
    return costs
