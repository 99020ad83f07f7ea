"""Every feature, declared once. Column order and schemas derive from this list.

Georgiou, Pelekis and Theodoridis, "Driver behaviour profiling based on trajectory analytics",
section 3.3, name the families. 45 functions of three series and three enrichments make 138.
Ratios divide by the mean magnitude, because the mean of a signed series is near zero.
"""

from collections import namedtuple
from typing import Any, NamedTuple


class Function(NamedTuple):
    """A number computed from one series. In `unit`, `u` stands for the series' own unit."""

    name: str
    unit: str
    doc: str
    undefined: tuple[str, float] | None = None  # the case that has no value, and what it gets


class Feature(NamedTuple):
    name: str
    family: str
    unit: str
    doc: str
    undefined: tuple[str, float] | None = None
    categorical: bool = False


_CONSTANT, _ZERO, _ONE_BIN = "a constant series", "a series of zeros", "a series within one bin"

FAMILIES = {
    "first-order": (
        Function("min", "u", "Least value."),
        Function("max", "u", "Greatest value."),
        Function("mean", "u", "Arithmetic mean."),
        Function("median", "u", "Median."),
        Function("mode", "u", "Centre of the first fullest of ten bins from min to max."),
        Function("std", "u", "Standard deviation, over n."),
        Function("range", "u", "Max less min."),
        Function("skewness", "", "Third standardised moment.", (_CONSTANT, 0)),
        Function("kurtosis", "", "Fourth standardised moment, less 3.", (_CONSTANT, 0)),
        Function("entropy", "bit", "Entropy of ten bins from min to max."),
        Function("gmean", "u", "Geometric mean of the magnitudes."),
    ),
    "curve": (
        Function("crossings", "", "Zero crossings, once the mean is removed."),
        Function("roughness", "u", "Root mean square of successive differences."),
        Function("time_corr", "", "Correlation with time.", (_CONSTANT, 0)),
        Function("slope", "u/s", "Slope of the least-squares line."),
        Function("intercept", "u", "That line's value at the first sample."),
        Function("curve_ratio", "", "Length of the curve against seconds, over its chord."),
    ),
    "ratio": (
        Function("gamr", "", "Geometric mean over mean magnitude.", (_ZERO, 0)),
        Function("mmr", "", "Mode over mean magnitude.", (_ZERO, 0)),
        Function("rsr", "", "Range over standard deviation.", (_CONSTANT, 0)),
        Function("smr", "", "Standard deviation over mean magnitude.", (_ZERO, 0)),
        Function("mdmr", "", "Median over mean magnitude.", (_ZERO, 0)),
    ),
    "spectral": (
        Function("ar1", "", "First Yule-Walker coefficient of an AR(2) model.", (_CONSTANT, 0)),
        Function("ar2", "", "Second Yule-Walker coefficient.", (_CONSTANT, 0)),
        Function("energy", "u²", "Mean square."),
    ),
    "Haralick": (
        Function("hr01", "", "Angular second moment."),
        Function("hr02", "", "Contrast."),
        Function("hr03", "", "Correlation.", (_ONE_BIN, 0)),
        Function("hr04", "", "Variance."),
        Function("hr05", "", "Inverse difference moment."),
        Function("hr06", "", "Sum average, with bins numbered from 1."),
        Function("hr07", "", "Sum variance, about the sum average."),
        Function("hr08", "bit", "Sum entropy."),
        Function("hr09", "bit", "Entropy."),
        Function("hr10", "", "Difference variance."),
        Function("hr11", "bit", "Difference entropy."),
        Function("hr12", "", "First information measure of correlation.", (_ONE_BIN, 0)),
        Function("hr13", "", "Second information measure of correlation, from nats."),
        Function("hr14", "", "Maximum correlation coefficient.", (_ONE_BIN, 0)),
    ),
    "run-length": (
        Function("rl01", "", "Short-run emphasis."),
        Function("rl02", "", "Long-run emphasis."),
        Function("rl03", "", "Value non-uniformity."),
        Function("rl04", "", "Run-length non-uniformity."),
        Function("rl05", "", "Runs per sample."),
        Function("rl06", "", "High-value run emphasis."),
    ),
}
FUNCTIONS = tuple(function for family in FAMILIES.values() for function in family)

# Where kernels write each function: `out[AT.mean]`.
Positions = namedtuple("Positions", [function.name for function in FUNCTIONS])  # type: ignore[misc]
AT: Any = Positions(*range(len(FUNCTIONS)))

# Each series' name in features, its column in `Slices.series`, and its unit.
SERIES = (
    ("speed", "speed_mps", "m/s"),
    ("acceleration", "acceleration_mps2", "m/s²"),
    ("turn_rate", "turn_rate_dps", "°/s"),
)

UNKNOWN = -1
_UNKNOWN = ("unknown", UNKNOWN)
ENRICHMENTS = (
    Feature("vehicle_type_code", "enrichment", "", "Index in VEHICLE_TYPES.", _UNKNOWN, True),
    Feature("road_type_code", "enrichment", "", "Index in ROAD_CLASSES.", _UNKNOWN, True),
    Feature("road_limit", "enrichment", "m/s", "Speed limit; 55.5 if there is none.", _UNKNOWN),
)

CATALOGUE = (
    *(
        Feature(
            f"{series}_{function.name}",
            family,
            function.unit.replace("u", unit if function.unit == "u" else f"({unit})"),
            function.doc,
            function.undefined,
        )
        for series, _, unit in SERIES
        for family, functions in FAMILIES.items()
        for function in functions
    ),
    *ENRICHMENTS,
)
FEATURE_NAMES = tuple(feature.name for feature in CATALOGUE)
