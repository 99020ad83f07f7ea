"""A report as plain text."""

from zoneinfo import ZoneInfo

from app.services.reports.mail import one_line
from app.services.reports.model import WeeklyReport

_HOURS = {
    "idling": "Idling",
    "night": "At night",
    "long_stint": "In long stints",
    "out_of_hours": "Outside working hours",
}


def title(report: WeeklyReport) -> str:
    return f"Weekly report for {report.team or report.fleet_name}: the week of {report.week}"


def body(report: WeeklyReport) -> str:
    zone = ZoneInfo(report.timezone)
    sections = {
        "Trend": [
            f"{week.week}: median score {_known(week.median_score)}, {week.distance_km:,.0f} km, "
            f"events per 100 km {_known(week.events_per_100_km, 1)}"
            for week in report.trend
            if week.drivers
        ],
        "Who changed": [
            f"{one.driver_id}: from {one.before:.0f} to {one.after:.0f}, or {one.points:+.0f} "
            f"beyond the fleet's drift and chance (likely {one.interval[0]:+.0f} to "
            f"{one.interval[1]:+.0f})"
            for one in report.changed
        ],
        "Who to talk to": [
            f"{one.driver_id}: score {one.score:.0f}, about {one.about.replace('_', ' ')} "
            f"({one.points_lost:.0f} points); last talk: {one.last_talk or 'none'}"
            for one in report.talk_to
        ],
        "Hours": [
            f"{_HOURS[one.kind]}: "
            + ("not measurable" if one.hours is None else f"{one.hours:.1f} h")
            + "".join(f"; {most.driver_id} {most.hours:.1f} h" for most in one.most)
            for one in report.hours
        ],
        "Hot spots": [
            f"{spot.road_name or f'{spot.lat:.4f}, {spot.lon:.4f}'}: events {spot.events}, "
            f"drivers {spot.drivers}"
            for spot in report.hot_spots
        ],
        f"Trackers that went silent: {report.silent_count}": [
            f"{one.name or one.vehicle_id}: last seen {one.last_seen.astimezone(zone):%Y-%m-%d}"
            for one in report.silent
        ],
    }
    lines = [one_line(title(report)), "", f"Disputes waiting: {report.disputes_waiting}"]
    for heading, rows in sections.items():
        lines += ["", heading, *(f"- {one_line(row)}" for row in rows or ["None"])]
    return "\n".join(lines)


def _known(figure: float | None, digits: int = 0) -> str:
    return "unknown" if figure is None else f"{figure:.{digits}f}"
