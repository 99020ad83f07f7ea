"""The stops between a vehicle's trips, worked out as in `odograph.cutting.stops`."""

from app.db.tables.base import view
from odograph.cutting.stops import SAME_PLACE_M
from odograph.units import DAY_S


def stops_query(trips: str = "true", stops: str = "true", most: str = "ALL") -> str:
    """Of the vehicles `v`, between their trips `t`. The arguments are SQL, never users' text.

    `trips` and `stops` are conditions, and `most` limits each vehicle's stops. A vehicle's first
    and last fix act as trips that end at once.
    """
    its_batches = "fix_batches b WHERE (b.fleet_id, b.vehicle_id) = (v.fleet_id, v.vehicle_id)"
    return f"""
    SELECT v.fleet_id, v.vehicle_id, s.start, s."end", s.lat, s.lon,
           CASE WHEN ST_DistanceSphere(ST_Point(s.lon, s.lat), s.resumed) <= {SAME_PLACE_M:g}
                THEN 'parked' ELSE 'silent' END AS kind,
           CAST(ST_SetSRID(ST_Point(s.lon, s.lat), 4326) AS geometry(Point, 4326)) AS geom
    FROM vehicles v, LATERAL (
        SELECT * FROM (
            SELECT max("end") OVER by_time AS start, lead(start) OVER by_time AS "end",
                   end_lat AS lat, end_lon AS lon,
                   lead(ST_Point(start_lon, start_lat)) OVER by_time AS resumed
            FROM (
                SELECT start, "end", start_lat, start_lon, end_lat, end_lon FROM trajectories t
                WHERE (t.fleet_id, t.vehicle_id) = (v.fleet_id, v.vehicle_id) AND {trips}
                UNION ALL
                SELECT to_timestamp(time_s), to_timestamp(time_s), lat, lon, lat, lon FROM (
                    (SELECT start_s, lat, lon
                     FROM {its_batches}
                     ORDER BY start_s, lat, lon LIMIT 1)
                    UNION ALL
                    (SELECT end_s, coalesce(end_lat, lat), coalesce(end_lon, lon)
                     FROM {its_batches}
                      AND start_s >= (
                        SELECT max(start_s) - {DAY_S}
                        FROM {its_batches}
                     ) ORDER BY 1 DESC, 2, 3 LIMIT 1)
                ) ends (time_s, lat, lon)
            ) trips
            WINDOW by_time AS (ORDER BY start, "end")
        ) s WHERE s."end" > s.start + interval '1 millisecond' AND {stops} LIMIT {most}
    ) s
    """


view("stops", stops_query())
