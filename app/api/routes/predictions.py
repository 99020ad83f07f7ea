"""Where a trip under way will end, and how far to trust that."""

from datetime import datetime
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.jobs import STARTS_JOB, accepted
from app.api.parameters import DRIVER, Admin, DriverId, Name, Reader
from app.api.routes.driver_states import Named
from app.api.schemas import MOST_FIXES, Fix, LineString
from app.services.drivers import evaluation
from app.services.drivers.predictions import predict
from odograph.destinations.prediction.answers import RADIUS_M
from odograph.ragged import Ragged

router = APIRouter(prefix="/v1", tags=["Destinations"])

Radius = Annotated[
    float, Field(ge=200, le=5000, description="A trip that ends this near a point has gone there.")
]


class TripSoFar(BaseModel):
    fixes: list[Fix] = Field(
        min_length=1, max_length=MOST_FIXES, description="The whole trip so far."
    )
    radius_m: Radius = RADIUS_M
    most: int = Field(5, ge=1, le=24, description="Destinations to give.")

    def table(self) -> Ragged:
        """The fixes as one trip. A channel that no fix has is left out."""
        rows = [(f.time.timestamp(), f.lat, f.lon, f.heading, f.accuracy_m) for f in self.fixes]
        time_s, lat, lon, *channels = zip(*rows, strict=True)
        columns: dict[str, Any] = {"time_s": time_s, "lat": lat, "lon": lon}
        for name, values in zip(("heading_deg", "accuracy_m"), channels, strict=True):
            if values.count(None) < len(values):
                columns[name] = np.clip(np.array(values, float), -1e9, 1e9).astype(np.float32)
        return Ragged([0, len(rows)], columns)


Basis = Literal["driver", "fleet"]


class LikelyDestination(Named):
    place_id: int | None = Field(description="Null for a place that is not among the driver's.")
    basis: Basis = Field(
        description="Whose place it is. One of the fleet's is shared by three drivers or more."
    )
    lat: float = Field(description="At the place, or between it and others near it.")
    lon: float
    probability: float = Field(
        description="The probability of ending within `radius_m` of this point, and not near a "
        "likelier one.",
        examples=[0.62],
    )
    arrival: datetime = Field(description="The median, if the trip goes there.")
    arrival_interval: tuple[datetime, datetime] = Field(description="Holds 80 % of arrivals.")


class Estimate(BaseModel):
    """The point with the least expected distance to the trip's end. It need not be at a place."""

    lat: float
    lon: float
    radius_m: float = Field(description="Holds the end 80 % of the time.")
    arrival: datetime = Field(description="The median, wherever the trip ends.")
    arrival_interval: tuple[datetime, datetime] = Field(description="Holds 80 % of arrivals.")


class Prediction(BaseModel):
    items: list[LikelyDestination] = Field(description="Highest first.")
    elsewhere: float = Field(description="The remaining probability.")
    somewhere_new: float = Field(
        description="The part of `elsewhere` that is at none of the likely places."
    )
    estimate: Estimate | None = Field(
        description="Null if neither the driver's trips nor the fleet's say anything."
    )
    basis: Basis | None = Field(description="Whose trips had the greater weight.")
    fleet_share: float = Field(description="The weight of the fleet's trips, from 0 to 1.")
    trips_seen: int = Field(description="The driver's own.")
    radius_m: float
    route: LineString | None = Field(
        description="To the first item. Null away from both the driver's roads and the map."
    )
    note: str | None


class EvaluationRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    driver_id: Name | None = Field(
        None, description="Null evaluates the whole fleet.", examples=["van-7"]
    )
    radius_m: Radius = RADIUS_M


class PredictionWeights(BaseModel):
    weights: Literal["default", "fleet"] = Field(description="Those in use.")
    last_fit: evaluation.WeightsResult | None


@router.post(f"{DRIVER}/predictions", response_model=Prediction)
def predict_destination(fleet_id: Reader, driver_id: DriverId, trip: TripSoFar) -> Response:
    """Predict a trip's destination.

    Takes the trip so far, and gives calibrated destination probabilities, arrival times and the
    route ahead. A driver with few trips, or none, is answered from the fleet's. Nothing is stored.
    """
    found = predict(fleet_id, driver_id, trip.table(), trip.radius_m, trip.most)
    # FastAPI would go to a second thread to check a model again.
    content = Prediction.model_validate(found).model_dump_json()
    return Response(content, media_type="application/json")


@router.post("/prediction-evaluations", **STARTS_JOB)
def evaluate_predictions(fleet_id: Admin, which: EvaluationRequest | None = None) -> Response:
    """Evaluate predictions.

    Predicts the last fifth of a driver's or the fleet's trips, each from the trips before it. The
    job's result gives accuracy and calibration.
    """
    which = which or EvaluationRequest(driver_id=None)
    return accepted(
        fleet_id, evaluation.start_evaluation(fleet_id, which.driver_id, which.radius_m)
    )


@router.get("/prediction-weights")
def get_prediction_weights(fleet_id: Reader) -> PredictionWeights:
    """Get the prediction weights in use.

    Says whether predictions use the default weights or the fleet's own, and how the last refit
    went.
    """
    return PredictionWeights.model_validate(evaluation.describe_weights(fleet_id))


@router.post("/prediction-weights", **STARTS_JOB)
def refit_prediction_weights(fleet_id: Admin) -> Response:
    """Refit the prediction weights.

    Fits them to the fleet's trips now, and uses them if they predict its later trips better than
    the default. They stay until the next refit.
    """
    return accepted(fleet_id, evaluation.start_refit(fleet_id))
