"""Conversions between units. Inside odograph, times are seconds and speeds metres a second."""

HOUR_S = 3600
DAY_S = 24 * HOUR_S
KMH_PER_MPS = 3.6
MPS_PER_UNIT = {"kmh": 1 / KMH_PER_MPS, "mph": 0.44704, "mps": 1.0, "knots": 1.852 / KMH_PER_MPS}
