"""Recognise columns by their usual names."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from odograph.errors import InputError
from odograph.reading.values.unit_names import FACTORS, SPEED_UNITS, TIME_UNITS, plain

# Our name, then its spellings, the most telling first.
_SPELLINGS = {
    "vehicle_id": """vehicleid vehicle vehiclename vehid vehiclenumber vehicleno carid taxiid
        truckid busid assetid assetname asset registration registrationnumber licenseplate
        licenceplate numberplate plate platenumber regno reg deviceuniqueid uniqueid ident imei
        devicename deviceid device unitid unitname trackerid tracker objectid vin userid taxi
        car truck van fahrzeug fahrzeugid kennzeichen vehicule immatriculation vehiculo matricula
        veiculo placa veicolo targa voertuig kenteken pojazd объект fleetnumber fleetno fleetnr
        fleetnum fleetcode callsign vrn vrm rego regnr kfz kfzkennzeichen funkrufname
        plaque patente rejestracja госномер 车牌 车牌号 unit object objekt unidad bus lorry""",
    "trip_id": """tripid trip tripnumber tripno trajectoryid trajid trajectory journeyid journey
        driveid rideid trackid fahrt fahrtid trajet viaje viagem""",
    "driver_id": """driverid driver drivername driveruniqueid ibuttoncode ibutton avldriver
        fahrer conducteur chauffeur conductor motorista autista bestuurder kierowca водитель""",
    "vehicle_type": "vehicletype vehicleclass vehtype assettype fahrzeugtyp",
    "time": """fixtime gpstime gpstimestamp gpsdatetime positiontime time timestamp datetime
        dateandtime timedate recordedat recordedattime trackedat locatedat eventtime localtime
        localdatetime localtimestamp utctime utcdatetime utctimestamp gmttime gmt isotime
        unixtime unixtimestamp epoch epochtime utc ts tst dt t when devicetime
        zeit uhrzeit zeitstempel zeitpunkt datumzeit datumuhrzeit heure dateheure horodatage hora
        fechahora fechayhora datahora ora dataora tijd czas время 时间 createdat""",
    "date": "date gpsdate localdate utcdate gmtdate day datum fecha data jour дата 日期",
    "timezone": """timezone tz timezonename timezoneid tzname tzid utcoffset gmtoffset tzoffset
        timezoneoffset zeitzone fuseauhoraire zonahoraria fusohorario fusoorario tijdzone""",
    "lat": """lat latitude gpslat gpslatitude latitudens breitengrad breite latitud latitudine
        breedtegraad широта 纬度 緯度 y ycoord northing""",
    "lon": """lon longitude lng long gpslon gpslng gpslong gpslongitude longitudeew langengrad
        laengengrad lange longitud longitudine lengtegraad долгота 经度 経度 x xcoord easting""",
    "lat_side": "ns latdir lathemisphere latituderef",
    "lon_side": "ew londir lonhemisphere longituderef",
    "lat_lon": """latlon latlng latlong latitudelongitude coordinates coords koordinaten
        координаты position gps location""",
    "lon_lat": "lonlat lnglat longlat longitudelatitude",
    "geometry": "geometry geom thegeom wkt wkb point",
    "speed": """speed gpsspeed vehiclespeed groundspeed speedoverground sog velocity spd vel
        geschwindigkeit vitesse velocidad velocidade velocita snelheid predkosc скорость 速度""",
    "heading": """heading course bearing direction courseoverground cog azimuth angle gpsheading
        dir richtung kurs cap rumbo rumo курс""",
    "accuracy": """accuracy horizontalaccuracy gpsaccuracy hacc genauigkeit precision""",
    "satellites": "satellites sats sat numsats nsat satellitecount satcount numsatellites",
    "ignition": """ignition ignitionstatus engineignitionstatus ignitionon ignitionstate ign
        enginestate engineon keyon io239 zundung ignicion ignicao зажигание""",
    "dead_reckoning": "deadreckoning deadreckoned dr",
    "acceleration": "acceleration longitudinalacceleration accel beschleunigung",
    "valid": "valid isvalid gpsvalid fixvalid validity gultig",
}
ROLES = tuple(_SPELLINGS)
# One of each of these also names a vehicle: "Vehicle Reg", "Tracker IMEI".
_THINGS = """vehicle veh car van truck lorry bus taxi cab tractor asset unit object equipment
    machine tracker device terminal registration reg plate licenseplate licenceplate fahrzeug"""
_MARKS = """id name number no nr num code ref label alias reg regno regnumber registration
    registrationno registrationnumber plate licenseplate licenceplate imei vin serial
    serialnumber"""
_RANK_OF_PAIRS = _SPELLINGS["vehicle_id"].split().index("vin") + 0.25
_RANKED: dict[str, tuple[str, float]] = {
    thing + mark: ("vehicle_id", _RANK_OF_PAIRS)
    for thing in _THINGS.split()
    for mark in _MARKS.split()
} | {
    plain(word): (role, rank)
    for role, words in _SPELLINGS.items()
    for rank, word in enumerate(words.split())
}
_SUFFIXES = sorted({*SPEED_UNITS, *TIME_UNITS, *FACTORS, "utc", "gmt", "local", "iso", "wgs84"})
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_VEHICLE_TYPES = {
    **dict.fromkeys(("car", "taxi", "suv", "passenger", "passengercar", "pkw"), "car"),
    **dict.fromkeys(("van", "lcv", "lightcommercial", "pickup", "transporter"), "van"),
    **dict.fromkeys(("truck", "lorry", "hgv", "semi", "lkw", "camion"), "truck"),
    **dict.fromkeys(("bus", "coach", "minibus"), "bus"),
    **dict.fromkeys(("motorcycle", "motorbike", "moped", "motorrad"), "motorcycle"),
}


class Column(NamedTuple):
    """A source's column, and the unit or zone that its name gives."""

    name: str
    unit: str = ""


class Meaning(NamedTuple):
    role: str
    rank: float  # lower is surer
    unit: str


@lru_cache(4096)
def meaning(header: str) -> Meaning | None:
    """What a header such as "Speed (km/h)", "speed_kmh" or "position.speed" holds."""
    if len(header) > 100:
        return None
    bracketed = _BRACKETS.search(header)
    unit = bracketed[1].strip() if bracketed else ""
    path = _BRACKETS.sub("", header).split(".")
    for start in range(len(path)):
        key = plain("".join(path[start:]))
        stems = [(key, "")] + [(key.removesuffix(end), end) for end in _SUFFIXES]
        for stem, suffix in stems:
            found = _RANKED.get(stem) or (_RANKED.get(stem.removesuffix("in")) if suffix else None)
            if found and (len(stem) > 2 or not suffix):
                return Meaning(found[0], found[1] + 100 * start + bool(suffix) / 2, unit or suffix)
    return None


def recognise(
    names: Iterable[str], given: Mapping[str, str | None], known: Mapping[str, str], source: str
) -> dict[str, Column]:
    """Our name to their column: as `given` by the user, else `known` by format, else by name."""
    names = list(names)
    chosen = dict(_given_column(ours, theirs, names, source) for ours, theirs in given.items())
    taken = {column.name for column in chosen.values() if column}
    for role, name in known.items():
        if name in names and name not in taken:
            chosen.setdefault(role, Column(name))
    taken |= set(known.values())
    found = [(sense, name) for name in names if name not in taken and (sense := meaning(name))]
    found.sort(key=lambda pair: pair[0].rank)
    found = _on_one_clock(found, chosen.get("time"))
    for sense, name in found:
        if sense.role in chosen:
            continue
        rivals = [other for each, other in found if each == sense and plain(other) != plain(name)]
        if rivals and sense.role in ("lat", "lon"):
            detail = f"{source} has both {name!r} and {rivals[0]!r}. Choose with `columns`."
            raise InputError("ambiguous_columns", detail)
        chosen[sense.role] = Column(name, sense.unit)
    return {role: column for role, column in chosen.items() if column}


def in_utc(header: str) -> bool:
    """Whether a header says that its dates or times are in UTC, and at no offset from it."""
    return bool(re.search(r"(?i)^(utc|gmt)(?! ?[-+−] ?\d)|(utc|gmt)\W*$", header))


def _on_one_clock(
    found: list[tuple[Meaning, str]], time: Column | None
) -> list[tuple[Meaning, str]]:
    """Put UTC times before local ones, and first the date that is on the clock of the time."""
    times, dates = ([name for sense, name in found if sense.role == r] for r in ("time", "date"))
    if not time and not times:
        return found
    best = time.name if time else times[0]
    # The receiver's own time stays first: another, though in UTC, may be when it was stored.
    if not time and not re.match("fix|gps|position", plain(best)):
        usable = not dates or any(map(in_utc, dates))
        utc = (name for name in times if in_utc(name) and not plain(name).startswith("created"))
        best = next(utc, best) if usable else best
    first = [best, *(name for name in dates if in_utc(name) == in_utc(best))]
    return sorted(found, key=lambda pair: pair[1] not in first)


def _given_column(
    ours: str, theirs: str | None, names: list[str], source: str
) -> tuple[str, Column | None]:
    sense = meaning(str(ours))
    if sense is None:
        detail = f"`columns` maps our names to yours, and {ours!r} is none of {', '.join(ROLES)}."
        raise InputError("bad_option", detail)
    if theirs is None or theirs == "":
        return sense.role, None
    name = find(str(theirs), names, source)
    return sense.role, Column(name, sense.unit or _unit_in(name))


def _unit_in(header: str) -> str:
    if sense := meaning(header):
        return sense.unit
    bracketed = _BRACKETS.search(header)
    last_word = plain(re.split("[ _]", header)[-1])
    return bracketed[1] if bracketed else last_word if last_word in _SUFFIXES else ""


def find(wanted: str, names: list[str], source: str) -> str:
    """The column that a user means, whatever its case and spacing."""
    alike = [wanted] if wanted in names else [n for n in names if plain(n) == plain(wanted)]
    if not alike:
        raise InputError("missing_columns", f"{source} has no column {wanted!r}. {listed(names)}")
    return alike[0]


def listed(names: list[str]) -> str:
    return f"Its columns are {quoted(names)}."


def quoted(names: list[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:40]) or "none"
    return f"{shown} and more" if len(names) > 40 else shown


def vehicle_type_named(text: str | None) -> str | None:
    return _VEHICLE_TYPES.get(plain(text or ""))
