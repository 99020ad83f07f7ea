"""One drive, written in each format from its specification: due north at 50 km/h."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime
from functools import reduce
from operator import xor

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt

from odograph.errors import InputError
from odograph.reading import ReadOptions, read_fixes

N, MPS, LON = 12, 13.9, 13.4
TIME_S = 1715688157.0 + 15 * np.arange(N)  # from 2024-05-14 12:02:37 UTC
LAT = np.round(52.5 + MPS * 15 * np.arange(N) / 111_195, 6)
KMH, MPH, KNOTS = (round(MPS / unit, 2) for unit in (1 / 3.6, 0.44704, 0.514444))
ISO = "%Y-%m-%dT%H:%M:%SZ"


def points(spelling=ISO):
    times = (datetime.fromtimestamp(t, UTC).strftime(spelling) for t in TIME_S)
    return list(zip(times, LAT.tolist(), strict=True))


def lines(head, row, spelling=ISO, tail=""):
    rows = (row.format(t=t, lat=lat, lon=LON) for t, lat in points(spelling))
    return "\n".join([head, *rows, tail])


def read(data, name="drive.dat", **options):
    data = data.encode() if isinstance(data, str) else data
    source = io.BytesIO(data) if isinstance(data, bytes) else data
    chunks = list(read_fixes(source, ReadOptions(**options), name=name))
    fixes = pa.concat_tables([c.fixes for c in chunks], promote_options="default").to_pandas()
    return fixes, pa.concat_tables([c.rejected for c in chunks]).to_pandas(), chunks[-1].layout


def refusal(data, **options):
    with pytest.raises(InputError) as caught:
        read(data, **options)
    return caught.value


def assert_drive(fixes, speed=True):
    np.testing.assert_array_equal(fixes.time_s, TIME_S)
    np.testing.assert_allclose(fixes[["lat", "lon"]], np.c_[LAT, [LON] * N], rtol=0, atol=1e-6)
    if speed:
        np.testing.assert_allclose(fixes.speed_mps, MPS, atol=0.02)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def workbook(sheets):
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        page = book.create_sheet(title)
        for row in rows:
            page.append(row)
    book.save(file)
    return file.getvalue()


def old_workbook():
    book, file = xlwt.Workbook(), io.BytesIO()
    page, dates = book.add_sheet("May"), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm:ss")
    for column, name in enumerate(["Time", "Vehicle", "Latitude", "Longitude", "Speed (km/h)"]):
        page.write(0, column, name)
    for row, (time, lat) in enumerate(points(PLAIN), 1):
        page.write(row, 0, datetime.fromisoformat(time), dates)
        for column, value in enumerate(["007", lat, LON, KMH], 1):
            page.write(row, column, value)
    book.save(file)
    return file.getvalue()


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def frame():
    times = pd.to_datetime(TIME_S, unit="s", utc=True)
    return pd.DataFrame({"vehicle": "007", "time": times, "lat": LAT, "lon": LON, "speed_kmh": KMH})


PLAIN = "%Y-%m-%d %H:%M:%S"
CSV = lines("vehicle_id,time,lat,lon,speed_kmh", f"007,{{t}},{{lat}},{{lon}},{KMH}")
TRACCAR_REPORT = [
    *([], ["Report type:", "Route"], [], ["Device:", "007"], ["Group:"], ["Period:", "May"], []),
    ["Valid", "Time", "Latitude", "Longitude", "Altitude", "Speed", "Address", "Attributes"],
    *(
        [True, t, lat, LON, "3 m", f"{KNOTS} kn", "", "sat=9  ignition=true"]
        for t, lat in points(PLAIN)
    ),
]
GPX = lines(
    '<gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:ns3="g"><trk><trkseg>',
    '<trkpt lat="{lat}" lon="{lon}"><time>{t}</time><extensions><ns3:TrackPointExtension>'
    "<ns3:speed>13.9</ns3:speed></ns3:TrackPointExtension></extensions></trkpt>",
    tail="</trkseg></trk></gpx>",
)
KML = lines(
    '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="g"><Placemark><gx:Track>',
    "<when>{t}</when><gx:coord>{lon} {lat} 0</gx:coord>",
    tail=f'<ExtendedData><gx:SimpleArrayData name="speed">{f"<gx:value>{KMH}</gx:value>" * N}'
    "</gx:SimpleArrayData></ExtendedData></gx:Track></Placemark></kml>",
)
NMEA = "\r\n".join(
    sentence(body)
    for t, lat in points("%H%M%S.00")
    for place in [f"52{lat % 1 * 60:08.5f},N,01324.0000,E"]
    for body in (
        f"GNGGA,{t},{place},1,08,0.9,5,M,,M,,",
        f"GNRMC,{t},A,{place},{KNOTS},0,140524,,,A",
    )
)
FIXES = [{"time": t, "lat": lat, "lon": LON, "speed_kmh": KMH} for t, lat in points()]
LINE = {"type": "LineString", "coordinates": [[LON, lat] for lat in LAT]}
SERIES = {"times": [t for t, _ in points()], "speeds": [MPS] * N}
UNIX = list(zip(TIME_S.tolist(), LAT.tolist(), strict=True))


def features(*pairs):
    each = [{"type": "Feature", "geometry": g, "properties": p} for g, p in pairs]
    return json.dumps({"type": "FeatureCollection", "features": each})


# Each is the drive of vehicle "007", if the file has that name, with naive times in UTC.
FILES = {
    "csv": CSV,
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "zip of gzip": zipped({"a.csv.gz": gzip.compress(CSV.encode(), mtime=0), "__MACOSX/a": "x"}),
    "utf-16 tsv": CSV.replace(",", "\t").encode("utf-16"),
    "german": "Bericht\n\n"
    + lines(
        "Fahrzeug;Datum;Uhrzeit;Breite;Länge;Geschwindigkeit [km/h]",
        "007;{t};{lat};{lon};50,04",
        "%d/%m/%Y;%H:%M:%S",
    ).replace(".", ","),
    "traccar xlsx": workbook({"Notes": [["Made in May"]], "Sheet": TRACCAR_REPORT}),
    "traccar report as text": "\n".join(
        ";".join(map(str, row)).replace(".", ",") for row in TRACCAR_REPORT
    ),
    "traccar csv": lines(
        "id,deviceId,protocol,serverTime,deviceTime,fixTime,valid,latitude,longitude,"
        "altitude,speed,course,address,accuracy,ignition",
        f"1,007,h02,2024-06-01 00:00:00,,{{t}},true,{{lat}},{{lon}},0,{KNOTS},1,"
        "1 High St, Ely,0,true",
        PLAIN,
    ),
    "geotab": lines(
        "sVehicle Name, sVehicle Serial Number, sVIN, sDate, dLongitude, dLatitude, iSpeed",
        "007, G9, V, {t}, {lon}, {lat}, 50",
        "%m/%d/%y %H:%M:%S",
    ),
    "gpslogger": lines(
        "time,lat,lon,elevation,accuracy,bearing,speed,satellites,provider,timestamp_ms",
        "{t},{lat},{lon},1,4,,13.9,8,gps,1",
    ),
    "teslamate": lines(
        "date,latitude,longitude,speed,car_id,drive_id", "{t},{lat},{lon},50,007,3", PLAIN
    ),
    "parquet": frame().to_parquet(),
    "our json": json.dumps({"fixes": FIXES, "vehicle_id": "007"}, indent=1),
    "json lines": "\n".join(map(json.dumps, FIXES)),
    "samsara": json.dumps(
        {
            "data": [
                {
                    "id": "2",
                    "name": "007",
                    "gps": [
                        {"time": t, "latitude": lat, "longitude": LON, "speedMilesPerHour": MPH}
                        for t, lat in points()
                    ],
                }
            ]
        }
    ),
    "wialon": json.dumps(
        {"messages": [{"t": t, "pos": {"y": y, "x": LON, "s": 50}} for t, y in UNIX]}
    ),
    "flespi": json.dumps(
        [
            {
                "ident": "007",
                "server.timestamp": 1.72e9,
                "timestamp": t,
                "position.latitude": lat,
                "position.longitude": LON,
                "position.speed": 50,
            }
            for t, lat in UNIX
        ]
    ),
    "gpx 1.1": GPX,
    "gpx 1.0": lines(
        "<gpx><trk><trkseg>",
        '<trkpt lat="{lat}" lon="{lon}"><time>{t}</time><speed>13.9</speed></trkpt>',
        tail="</trkseg></trk></gpx>",
    ),
    "kml": KML,
    "kmz": zipped({"doc.kml": KML}),
    "geojson line": features((LINE, {"time": "2020-01-01", "coordinateProperties": SERIES})),
    "geojson parts": features(
        (
            {
                "type": "MultiLineString",
                "coordinates": [LINE["coordinates"][:5], LINE["coordinates"][5:]],
            },
            {"coordinateProperties": {k: [v[:5], v[5:]] for k, v in SERIES.items()}},
        )
    ),
    "geojson points": features(
        *(
            ({"type": "Point", "coordinates": [LON, lat]}, {"time": t, "speed": MPH})
            for t, lat in points()
        )
    ),
    "nmea": NMEA,
    "xls": old_workbook(),
    "owntracks": "\n".join(
        f'2024-05-14T13:00:00Z\t*   \t{{"_type":"location","tid":"007","tst":{t:.0f},"lat":{lat},'
        f'"lon":{LON},"vel":50,"acc":5,"t":"u"}}'
        for t, lat in UNIX
    ),
    "padded with zeros": CSV.replace(",", "\0\0\0,"),
    "kml with a view and a point": KML.replace(
        "<gx:Track>",
        "<LookAt><gx:TimeStamp><when>2024-05-14T12:00:00Z</when></gx:TimeStamp></LookAt>"
        "<TimeStamp><when>2024-05-14T12:00:00Z</when></TimeStamp>"
        "<Point><coordinates>13,52</coordinates></Point><gx:Track>",
    ),
    "kml points": lines(
        "<kml><Document>",
        "<Placemark><name>50 km/h</name><LookAt><TimeStamp><when>2020-01-01T00:00:00Z</when>"
        "</TimeStamp></LookAt><TimeStamp><when>{t}</when></TimeStamp><ExtendedData>"
        '<Data name="speed"><value>50</value></Data></ExtendedData>'
        "<Point><coordinates>{lon},{lat}</coordinates></Point></Placemark>",
        tail="</Document></kml>",
    ),
    "values with units": json.dumps(
        [
            {"time": t, "lat": lat, "lon": LON, "obd": {"Speed": {"value": MPH, "unit": "mph"}}}
            for t, lat in points()
        ]
    ),
}
