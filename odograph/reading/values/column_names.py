"""What a column holds, and in which unit, as far as its name tells."""

import re
from functools import lru_cache
from typing import NamedTuple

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
# Leading words that say nothing of the role: "vehicle_position_latitude", "posTime", "dLatitude".
_EMPTY_WORD = re.compile(
    r"((?i:vehicle|position|pos|location|gps|gnss|fix|device|current)([ _-]+|(?=[A-Z][a-z]))"
    r"|[sdi](?=[A-Z]))(?=.)"
)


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
    unit = _bracketed_unit(header)
    bare = _BRACKETS.sub("", header).strip().removesuffix(".value")
    *path, last = bare.split(".")
    while found := _EMPTY_WORD.match(last):
        path, last = [*path, found[0]], last[found.end() :]
    path.append(last)
    for start in range(len(path)):
        key = plain("".join(path[start:]))
        stems = [(key, "")] + [
            (key.removesuffix(end), end) for end in _SUFFIXES if key.endswith(end)
        ]
        for stem, suffix in stems:
            known = _RANKED.get(stem) or (_RANKED.get(stem.removesuffix("in")) if suffix else None)
            if known and (len(stem) > 2 or not (suffix or start >= bare.count(".") + 1)):
                return Meaning(known[0], known[1] + 100 * start + bool(suffix) / 2, unit or suffix)
    return None


def _bracketed_unit(header: str) -> str:
    """Of "Speed (GPS)(km/h)", the brackets that hold a known unit, or else the first."""
    texts = [text.strip() for text in _BRACKETS.findall(header)]
    return min(texts, key=lambda text: plain(text) not in _SUFFIXES, default="")


def in_utc(header: str) -> bool:
    """Whether a header says that its dates or times are in UTC, and at no offset from it."""
    return bool(re.search(r"(?i)^(utc|gmt)(?! ?[-+−] ?\d)|(utc|gmt)\W*$", header))


def unit_in(header: str) -> str:
    """The unit in brackets or at the end of any header; empty if it has none."""
    if sense := meaning(header):
        return sense.unit
    last_word = plain(re.split("[ _]", header)[-1])
    return _bracketed_unit(header) or (last_word if last_word in _SUFFIXES else "")
