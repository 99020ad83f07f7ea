-- Derived results. A fleet whose version is 0 has them rebuilt.

TRUNCATE analyses, slice_labels, trip_scores, trip_events, score_sums;

ALTER TABLE fleets
    ADD version bigint NOT NULL DEFAULT 0,
    ADD cut_version bigint NOT NULL DEFAULT 0;

-- Matches are packed more tightly, and slices and features are computed when they are read.

DROP VIEW routes, slices;
ALTER TABLE analyses
    DROP outdated, DROP route, DROP slices, DROP features, DROP evidence,
    ADD version bigint NOT NULL,
    ADD route bytea COMPRESSION lz4 NOT NULL,
    ADD slice_times bytea COMPRESSION lz4 NOT NULL,
    SET (toast_tuple_target = 8160);
ALTER TABLE slice_labels
    DROP abnormal_count, DROP labels, DROP points, ADD points bytea COMPRESSION lz4 NOT NULL;

CREATE OR REPLACE FUNCTION route_lines(route bytea) RETURNS geometry
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE BEGIN ATOMIC
    SELECT ST_Multi(CASE WHEN ST_XMax(line) - ST_XMin(line) > 180
                    THEN ST_CollectionExtract(ST_WrapX(ST_ShiftLongitude(line), 180, -360), 2)
                    ELSE line END)
    FROM ST_SetSRID(ST_GeomFromTWKB(route), 4326) line;
END;

CREATE VIEW routes AS
SELECT t.id, t.fleet_id, t.vehicle_id, t.driver_id, t.trip_id, t.start, t."end",
       a.distance_m, a.matched_share,
       CAST(route_lines(a.route) AS geometry(MultiLineString, 4326)) AS geom
FROM trajectories t JOIN analyses a ON a.trajectory_id = t.id;

CREATE INDEX analyses_fleet_id_version ON analyses (fleet_id, version);

-- These rows go with their trips.

ALTER TABLE analyses DROP CONSTRAINT analyses_fleet_id_fkey;
ALTER TABLE slice_labels DROP CONSTRAINT slice_labels_fleet_id_fkey;
ALTER TABLE trip_scores DROP CONSTRAINT trip_scores_fleet_id_fkey;
ALTER TABLE trip_events DROP CONSTRAINT trip_events_fleet_id_fkey;

ALTER TABLE active_behaviour_models
    ADD withdrawn boolean NOT NULL DEFAULT false, ADD sample bytea;

ALTER TABLE dismissals ADD applied boolean NOT NULL DEFAULT false;
ALTER TABLE limit_corrections ADD applied boolean NOT NULL DEFAULT false;
UPDATE dismissals SET applied = true;
UPDATE limit_corrections SET applied = true;

-- Standards. That of a pinned model stays, for every month.

CREATE TABLE standards (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    month integer NOT NULL,
    id uuid NOT NULL,
    content bytea COMPRESSION lz4 NOT NULL,
    version bigint NOT NULL,
    inputs bytea COMPRESSION lz4 NOT NULL,
    driver_count integer NOT NULL,
    trip_count integer NOT NULL,
    reaches_back_to timestamptz NOT NULL,
    settle_at timestamptz,
    frozen boolean NOT NULL DEFAULT false,
    lagging boolean NOT NULL DEFAULT false,
    PRIMARY KEY (fleet_id, month)
);
CREATE INDEX standards_settle_at ON standards (settle_at);

INSERT INTO standards
SELECT fleet_id, 0, model_id, content, 0, '', 0, 0, 'epoch'
FROM score_models JOIN active_behaviour_models USING (fleet_id, model_id) WHERE pinned;

DROP TABLE score_models;

-- Fixes' times lie on the grid of microseconds.

UPDATE fix_batches SET start_s = round(start_s * 1e6) / 1e6, end_s = round(end_s * 1e6) / 1e6
WHERE start_s <> round(start_s * 1e6) / 1e6 OR end_s <> round(end_s * 1e6) / 1e6;

-- Vehicles. Whether a type came from a file was not kept, so each counts as set by a person.

ALTER TABLE fix_batches ADD vehicle_type text;
CREATE INDEX fix_batches_fleet_id_vehicle_id_vehicle_type
    ON fix_batches (fleet_id, vehicle_id, vehicle_type) WHERE vehicle_type IS NOT NULL;

ALTER TABLE vehicles ADD set_type text, ADD stand_in text;
UPDATE vehicles SET set_type = type;
CREATE INDEX vehicles_fleet_id_stand_in ON vehicles (fleet_id, stand_in) WHERE stand_in IS NOT NULL;
CREATE INDEX roster_fleet_id_driver_id ON roster (fleet_id, driver_id);

-- A trip whose fixes name nobody had its vehicle's id in their place.

ALTER TABLE trajectories ALTER sent_driver_id DROP NOT NULL;
UPDATE trajectories t SET sent_driver_id = NULL WHERE sent_driver_id = vehicle_id AND NOT EXISTS (
    SELECT FROM fix_batches b
    WHERE (b.fleet_id, b.vehicle_id, b.driver_id) = (t.fleet_id, t.vehicle_id, t.vehicle_id)
);
CREATE INDEX trajectories_fleet_id_sent_driver_id
    ON trajectories (fleet_id, sent_driver_id) WHERE sent_driver_id IS NOT NULL;

-- A vehicle and a driver with one id had one set of place names. Each now gets a copy.

UPDATE vehicles v SET stand_in = 'vehicle:' || vehicle_id
WHERE merged_into IS NULL AND (fleet_id, vehicle_id) IN (
    SELECT fleet_id, sent_driver_id FROM trajectories UNION SELECT fleet_id, driver_id FROM roster
);
INSERT INTO place_names (fleet_id, driver_id, lat, lon, name)
SELECT p.fleet_id, v.stand_in, p.lat, p.lon, p.name
FROM place_names p JOIN vehicles v ON (v.fleet_id, v.vehicle_id) = (p.fleet_id, p.driver_id)
WHERE v.stand_in IS NOT NULL ORDER BY p.id;

-- Stops are stored.

CREATE TABLE vehicle_stops (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    vehicle_id text NOT NULL,
    "end" timestamptz NOT NULL,
    start timestamptz NOT NULL,
    lat float NOT NULL,
    lon float NOT NULL,
    kind text NOT NULL,
    PRIMARY KEY (fleet_id, vehicle_id, "end")
);
INSERT INTO vehicle_stops SELECT fleet_id, vehicle_id, "end", start, lat, lon, kind FROM stops;

CREATE OR REPLACE VIEW stops AS
SELECT fleet_id, vehicle_id, start, "end", lat, lon, kind,
       CAST(ST_SetSRID(ST_Point(lon, lat), 4326) AS geometry(Point, 4326)) AS geom
FROM vehicle_stops;

-- What is stale.

CREATE TABLE stale_windows (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    vehicle_id text NOT NULL,
    start_s float NOT NULL,
    end_s float NOT NULL,
    fix_count integer NOT NULL
);
CREATE INDEX stale_windows_fleet_id_vehicle_id ON stale_windows (fleet_id, vehicle_id);

-- A cancelled erasure or deletion may have left trips whose fixes are gone.
INSERT INTO stale_windows (fleet_id, vehicle_id, start_s, end_s, fix_count)
SELECT fleet_id, vehicle_id, date_part('epoch', start) - 1, date_part('epoch', "end") + 1, 1
FROM trajectories t WHERE NOT EXISTS (
    SELECT FROM fix_batches b WHERE (b.fleet_id, b.vehicle_id) = (t.fleet_id, t.vehicle_id)
       AND b.start_s BETWEEN date_part('epoch', t.start) - 86400 AND date_part('epoch', t.start)
       AND b.end_s >= date_part('epoch', t.start)
);

CREATE TABLE stale_drivers (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    driver_id text NOT NULL,
    since_s double precision NOT NULL,
    until_s double precision NOT NULL
);
CREATE INDEX stale_drivers_fleet_id_driver_id ON stale_drivers (fleet_id, driver_id);

CREATE TABLE stale_areas (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    area geometry(MULTIPOLYGON, 4326) COMPRESSION lz4 NOT NULL
);
CREATE INDEX stale_areas_fleet_id ON stale_areas (fleet_id);

-- The live feed.

ALTER TABLE live_vehicles RENAME open TO driving;

CREATE TABLE live_windows (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    vehicle_id text NOT NULL,
    start_s float NOT NULL,
    end_s float NOT NULL
);
INSERT INTO live_windows (fleet_id, vehicle_id, start_s, end_s)
SELECT fleet_id, vehicle_id, date_part('epoch', start), date_part('epoch', "end") + 1e-6
FROM live_stretches;
DROP TABLE live_stretches;

-- Erasures that were under way, or were stopped after their fixes had gone, are carried through.

CREATE TABLE erasures (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    subject jsonb,
    erased jsonb,
    fixes bigint NOT NULL DEFAULT 0,
    discarded jsonb,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX erasures_fleet_id ON erasures (fleet_id) WHERE subject IS NOT NULL;

CREATE TEMPORARY TABLE half_done ON COMMIT DROP AS
SELECT nextval('erasures_id_seq') AS id, j.id AS job_id, j.fleet_id, j.created_at,
       j.params -> 'erase' || jsonb_build_object(
           'expired', j.params -> 'unread_before_s' = j.params -> 'erase' -> 'until_s'
       ) AS subject,
       CASE WHEN j.finished_at IS NOT NULL THEN s.result END AS erased,
       coalesce(CAST(s.result -> 'fixes' AS bigint), 0) AS fixes
FROM jobs j LEFT JOIN steps s ON s.job_id = j.id AND s.stage = 'erase'
WHERE j.kind = 'erasure' AND j.state <> 'succeeded'
  AND (j.finished_at IS NULL OR s.result IS NOT NULL);

INSERT INTO erasures (id, fleet_id, subject, erased, fixes, created_at)
SELECT id, fleet_id, subject, erased - 'cuts', fixes, created_at FROM half_done;

DELETE FROM dismissals d USING half_done h, jsonb_array_elements(h.erased -> 'spans') span
WHERE d.fleet_id = h.fleet_id AND d.vehicle_id = span ->> 0
  AND date_part('epoch', d.start) BETWEEN CAST(span -> 1 AS float) AND CAST(span -> 2 AS float)
  AND d.created_at < h.created_at;
DELETE FROM roster r USING half_done h
WHERE r.fleet_id = h.fleet_id AND r.driver_id = h.subject ->> 'driver_id' AND h.erased IS NOT NULL
  AND h.subject @> '{"vehicle_id": null, "since_s": -1e11, "until_s": 1e11}';

DELETE FROM steps USING jobs j
WHERE job_id = j.id AND j.kind = 'erasure' AND j.id NOT IN (SELECT job_id FROM half_done);
UPDATE jobs SET params = '{}' WHERE kind IN ('erasure', 'reprocess');
UPDATE jobs j SET params = jsonb_build_object('erasure_id', h.id) FROM half_done h
WHERE j.id = h.job_id;

ALTER TABLE steps ADD not_before timestamptz;

-- Jobs that are not over start again, but after the step that used up their file.

ALTER TABLE jobs
    ADD background boolean NOT NULL DEFAULT false,
    ADD again boolean NOT NULL DEFAULT false,
    ADD share_before float NOT NULL DEFAULT 0,
    ADD stage_share float NOT NULL DEFAULT 0;
UPDATE jobs SET background = true WHERE parent_id IS NOT NULL;
UPDATE jobs SET params = params || jsonb_build_object('driver_id', params -> 'drivers' -> 0)
WHERE kind = 'prediction_evaluation';

CREATE TEMPORARY TABLE resumed ON COMMIT DROP AS
SELECT j.id, j.fleet_id, j.finished_at, s.stage, CASE s.stage
    WHEN 'read' THEN jsonb_build_object(
        'RowsRead', s.result -> 'account', 'Stored', CAST('{"last_trajectory_id": 0}' AS jsonb)
    )
    WHEN 'read roads' THEN jsonb_build_object('Added', s.result -> 'network')
END AS result
FROM jobs j LEFT JOIN steps s
  ON s.job_id = j.id AND s.result IS NOT NULL AND s.stage IN ('read', 'read roads')
WHERE j.id IN (SELECT job_id FROM steps);

DELETE FROM steps;
INSERT INTO steps (fleet_id, job_id, stage, payload, progress, result)
SELECT fleet_id, id, stage, 'null', 1, result FROM resumed WHERE stage IS NOT NULL;
INSERT INTO steps (fleet_id, job_id, stage, payload, due_at)
SELECT fleet_id, id, 'start', coalesce(to_jsonb(stage), 'null'),
       CASE WHEN finished_at IS NULL THEN now() END
FROM resumed;
UPDATE jobs SET stage = 'start' WHERE finished_at IS NULL;

-- A corrected limit lists its ways, and keeps the street's name and the limit that it replaced.

ALTER TABLE limit_corrections
    ADD extent text, ADD forward_way_ids bigint[], ADD backward_way_ids bigint[],
    ADD road_name text, ADD previous_limit_kmh float, ADD previous_limit_source text;
UPDATE limit_corrections c SET (road_name, previous_limit_kmh, previous_limit_source) = (
    SELECT w.name,
           CASE c.direction WHEN 'backward' THEN backward_limit_kmh ELSE forward_limit_kmh END,
           CASE c.direction WHEN 'backward' THEN backward_limit_source ELSE forward_limit_source END
    FROM networks n JOIN road_ways w ON w.network_id = n.id
    WHERE (n.fleet_id, w.way_id) = (c.fleet_id, c.way_id) ORDER BY n.serial DESC LIMIT 1
);
UPDATE limit_corrections SET
    extent = 'way',
    forward_way_ids = CASE direction WHEN 'backward' THEN '{}' ELSE ARRAY[way_id] END,
    backward_way_ids = CASE direction WHEN 'forward' THEN '{}' ELSE ARRAY[way_id] END,
    previous_limit_source = coalesce(previous_limit_source, 'unknown');
ALTER TABLE limit_corrections
    ALTER extent SET NOT NULL, ALTER forward_way_ids SET NOT NULL,
    ALTER backward_way_ids SET NOT NULL, ALTER previous_limit_source SET NOT NULL;

-- Slices are judged with their trips' scores, and no longer by the behaviour model.

ALTER TABLE trip_events ADD peak timestamptz NOT NULL;

CREATE TABLE slice_verdicts (
    trajectory_id bigint PRIMARY KEY REFERENCES analyses ON DELETE CASCADE,
    fleet_id integer NOT NULL,
    abnormal_count integer NOT NULL,
    verdicts bytea COMPRESSION lz4 NOT NULL,
    codes bytea COMPRESSION lz4 NOT NULL
);
CREATE INDEX slice_verdicts_fleet_id ON slice_verdicts (fleet_id);

CREATE VIEW slices AS
SELECT (t.id << 20) + n AS id, t.fleet_id, t.id AS trajectory_id, n AS slice,
       t.vehicle_id, t.driver_id, t.trip_id, l.model_id,
       to_timestamp(ST_Z(p.geom)) AS start, to_timestamp(ST_M(p.geom)) AS "end",
       (ARRAY['standing', 'stop-and-go', 'changing speed', 'cruising'])[1 + get_byte(l.codes, 6 * n + 0)] AS label,
       nullif(get_byte(l.codes, 6 * n + 1), 255) AS tsl1,
       nullif(get_byte(l.codes, 6 * n + 2), 255) AS tsl2,
       nullif(get_byte(l.codes, 6 * n + 3), 255) AS tsl3,
       nullif(get_byte(l.codes, 6 * n + 4), 0) = 2 AS speeding,
       nullif(get_byte(v.codes, 2 * n + 1), 255) >= 50 AS abnormal,
       nullif(concat_ws(', ',
           CASE WHEN get_byte(v.codes, 2 * n + 0) & 1 > 0 THEN 'over_limit' END,
           CASE WHEN get_byte(v.codes, 2 * n + 0) & 2 > 0 THEN 'speed' END,
           CASE WHEN get_byte(v.codes, 2 * n + 0) & 4 > 0 THEN 'acceleration' END,
           CASE WHEN get_byte(v.codes, 2 * n + 0) & 8 > 0 THEN 'braking' END,
           CASE WHEN get_byte(v.codes, 2 * n + 0) & 16 > 0 THEN 'cornering' END
       ), '') AS abnormal_in,
       CAST(nullif(get_byte(v.codes, 2 * n + 1), 255) AS real) / 50 AS anomaly_score,
       get_byte(l.codes, 6 * n + 5) AS mean_speed_kmh,
       CAST(ST_Force2D(p.geom) AS geometry(Point, 4326)) AS geom
FROM trajectories t JOIN slice_labels l ON l.trajectory_id = t.id
     LEFT JOIN slice_verdicts v ON v.trajectory_id = t.id,
     ST_Dump(ST_SetSRID(ST_GeomFromTWKB(l.points), 4326)) p,
     LATERAL (SELECT p.path[1] - 1 AS n) numbered;

UPDATE behaviour_models SET report = NULL;

-- People and teams, idling, coaching and reports.

CREATE TABLE people (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    name text NOT NULL,
    login text NOT NULL,
    role text NOT NULL,
    team text,
    driver_id text,
    password bytea,
    invitation bytea UNIQUE,
    invited_until timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX people_login_fleet_id ON people (login, fleet_id);

CREATE TABLE driver_teams (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    driver_id text NOT NULL,
    team text NOT NULL,
    PRIMARY KEY (fleet_id, driver_id)
);

ALTER TABLE api_keys
    ADD team text,
    ADD driver_id text,
    ADD person_id bigint REFERENCES people ON DELETE CASCADE;
CREATE INDEX api_keys_person_id ON api_keys (person_id);
ALTER TABLE vehicles ADD name text, ADD team text;
ALTER TABLE trajectories ADD has_ignition boolean NOT NULL DEFAULT false;

CREATE TABLE idle_pieces (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    vehicle_id text NOT NULL,
    start_s float NOT NULL,
    end_s float NOT NULL,
    lat float NOT NULL,
    lon float NOT NULL,
    PRIMARY KEY (fleet_id, vehicle_id, start_s)
);
CREATE INDEX idle_pieces_fleet_id_start_s ON idle_pieces (fleet_id, start_s);

CREATE TABLE talks (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    driver_id text NOT NULL,
    date date NOT NULL,
    subject text NOT NULL,
    note text,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX talks_fleet_id_date ON talks (fleet_id, date);

CREATE TABLE disputes (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    driver_id text NOT NULL,
    vehicle_id text NOT NULL,
    kind text NOT NULL,
    start timestamptz NOT NULL,
    "end" timestamptz NOT NULL,
    note text,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX disputes_fleet_id_driver_id_start ON disputes (fleet_id, driver_id, start);

CREATE TABLE confirmations (
    LIKE disputes INCLUDING DEFAULTS INCLUDING IDENTITY,
    talk_id bigint REFERENCES talks ON DELETE CASCADE,
    PRIMARY KEY (id),
    FOREIGN KEY (fleet_id) REFERENCES fleets ON DELETE CASCADE
);
CREATE INDEX confirmations_fleet_id_driver_id_start ON confirmations (fleet_id, driver_id, start);
CREATE INDEX confirmations_talk_id ON confirmations (talk_id);

CREATE TABLE report_schedules (
    id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    team text,
    weekday text NOT NULL,
    hour integer NOT NULL,
    emails text[] NOT NULL,
    job_id uuid REFERENCES jobs ON DELETE SET NULL,
    due_since timestamptz,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- The change feed.

CREATE TABLE change_notes (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    trajectory_ids bigint[] COMPRESSION lz4,
    first_s bigint,
    last_s bigint
);
CREATE INDEX change_notes_fleet_id ON change_notes (fleet_id);
INSERT INTO change_notes (fleet_id, trajectory_ids)
SELECT fleet_id, array_agg(id) FROM trajectories GROUP BY fleet_id;

CREATE TABLE changes (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    trajectory_id bigint NOT NULL,
    number bigint NOT NULL,
    deleted_on date,
    PRIMARY KEY (fleet_id, trajectory_id)
);
CREATE INDEX changes_fleet_id_number ON changes (fleet_id, number);
CREATE INDEX changes_deleted_on ON changes (deleted_on) WHERE deleted_on IS NOT NULL;

CREATE TABLE change_feeds (
    fleet_id integer PRIMARY KEY REFERENCES fleets ON DELETE CASCADE,
    id uuid NOT NULL DEFAULT gen_random_uuid(),
    latest bigint NOT NULL DEFAULT 0,
    forgotten bigint NOT NULL DEFAULT 0
);

CREATE INDEX trajectories_cut ON trajectories (fleet_id, vehicle_id, start) WHERE NOT given;

-- Topics are fitted when they are asked for, and a driver's own do not wait for the fleet's.

TRUNCATE driver_topics;
ALTER TABLE driver_topics DROP fleet_topics_id, DROP profile, ADD params jsonb NOT NULL;

CREATE TABLE topic_profiles (
    driver_model_id bigint PRIMARY KEY REFERENCES driver_models ON DELETE CASCADE,
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    fix_count bigint NOT NULL,
    fleet_topics_id uuid NOT NULL,
    shares double precision[]
);

-- Rows also go when their fleet is deleted, and then there is nobody to tell.
CREATE OR REPLACE FUNCTION note_changes() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_TABLE_NAME = 'trajectories' THEN
        INSERT INTO change_notes (fleet_id, trajectory_ids)
        SELECT fleet_id, array_agg(id) FROM changed
        GROUP BY fleet_id HAVING fleet_id IN (SELECT id FROM fleets);
    ELSIF TG_TABLE_NAME = 'weather' THEN
        INSERT INTO change_notes (fleet_id, first_s, last_s)
        SELECT fleet_id, min(time_s), max(time_s) FROM changed
        GROUP BY fleet_id HAVING fleet_id IN (SELECT id FROM fleets);
    ELSE
        INSERT INTO change_notes (fleet_id, trajectory_ids)
        SELECT fleet_id, array_agg(trajectory_id) FROM changed
        GROUP BY fleet_id HAVING fleet_id IN (SELECT id FROM fleets);
    END IF;
    RETURN NULL;
END $$;

DO $$
DECLARE
    name text;
    event text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'trajectories', 'open_trips', 'analyses', 'slice_labels', 'slice_verdicts', 'trip_events',
        'weather'
    ] LOOP
        FOREACH event IN ARRAY ARRAY['insert', 'update', 'delete'] LOOP
            EXECUTE format(
                'CREATE TRIGGER %I AFTER %s ON %I REFERENCING %s TABLE AS changed '
                'EXECUTE FUNCTION note_changes()',
                'note_' || event, event, name, CASE event WHEN 'delete' THEN 'OLD' ELSE 'NEW' END
            );
        END LOOP;
    END LOOP;
END $$;

-- What a fleet's drivers share. Weights that nobody asked for give way to the new default.

CREATE TABLE tracks (
    fleet_id integer NOT NULL REFERENCES fleets ON DELETE CASCADE,
    driver_id text NOT NULL,
    day double precision NOT NULL,
    trip_count integer NOT NULL,
    point_count integer NOT NULL,
    points bytea COMPRESSION lz4 NOT NULL
);
CREATE UNIQUE INDEX tracks_fleet_id_driver_id_day ON tracks (fleet_id, driver_id, day);
CREATE INDEX tracks_fleet_id_day ON tracks (fleet_id, day);

ALTER TABLE driver_models
    ADD learned_fixes bigint NOT NULL DEFAULT 0,
    ADD latest_s double precision NOT NULL DEFAULT '-Infinity',
    ADD tracks_digest bigint NOT NULL DEFAULT 0;
UPDATE driver_models SET learned_fixes = fix_count;

CREATE TABLE fleet_models (
    fleet_id integer PRIMARY KEY REFERENCES fleets ON DELETE CASCADE,
    revision integer NOT NULL DEFAULT 0,
    inputs text,
    trip_count integer NOT NULL,
    content bytea COMPRESSION lz4 NOT NULL
);

DELETE FROM prediction_weights WHERE trips_then > 0;
ALTER TABLE prediction_weights DROP trips_then;

ALTER TABLE live_vehicles ADD estimate text;
UPDATE live_vehicles SET destinations = NULL, predicted_s = 0;
