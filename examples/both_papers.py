"""Take GPS fixes through both papers, with no server, and draw their figures.

    python examples/both_papers.py figures    # a simulated fleet
    python examples/both_papers.py figures traces.csv.gz [--roads network.osm.pbf] [--timezone UTC]

The papers are Georgiou, Pelekis and Theodoridis, "Driver behaviour profiling based on trajectory
analytics", and Straub, Zheng and Fisher, "Bayesian Nonparametric Modeling of Driver Behavior".
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import odograph
from odograph.behaviour.plots import FIGURES
from odograph.roads.graph import Roads
from odograph.simulation import grid_ways, simulate_fleet
from odograph.topics import FleetTopics, road_states
from odograph.topics.plots import maps_figure, topics_figure

CHAINS = ("plain", "augmented")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def behaviour_paper(trajectories, roads):
    """Match, slice, describe, cluster and label. Yields named figures."""
    slices = odograph.slices(odograph.match(roads, trajectories) if roads else trajectories)
    model = odograph.BehaviourModel().fit(slices)
    labelled = model.label(slices).merge(odograph.features(slices), on=["trajectory", "slice"])
    print(f"\n{len(slices):,} slices. The paper's first two features, by label:")
    print(labelled.groupby("label")[["speed_hr14", "speed_gamr"]].mean().round(2))
    report = model.report(slices)
    for name, draw in FIGURES.items():
        yield f"behaviour-{name}", draw(report)


def driver_paper(trajectories):
    """Learn the busiest driver's roads, destinations and topics. Yields named figures."""
    drivers = trajectories.trips["driver_id"]
    busiest = drivers.mode()[0]
    trips = trajectories.take(drivers == busiest)
    if len(trips) < 5:
        print("\nNo driver has the five trips that the second paper's figures need.")
        return
    order = np.argsort(trips.fixes.first("time_s"))
    earlier, later = np.split(order, [len(order) * 4 // 5])
    driver = odograph.DriverModel().fit(trips.take(earlier))
    home = int(driver.places().sort_values("departures")["source"].iloc[-1])
    print(f"\nWhere {busiest} goes from the commonest start:")
    print(driver.absorption(home).head().to_string(index=False))

    unseen = [trips.take([n]) for n in later]
    held_out = max(unseen, key=lambda trip: len(driver.absorption_along(trip)))
    # The numbers in the names are those of the paper's figures.
    yield "driver-3-absorption", absorption_figure(driver, held_out)
    yield "driver-6-destinations", destinations_figure(driver, home)

    topics = odograph.TopicModel().fit(trips, driver)
    print("\nThe topics beside the independent baseline, in nats a word:")
    print(topics.evaluate(trips, driver).round(2).to_string(index=False))
    yield "driver-5-topics", topics_figure(topics)
    yield "driver-7-maps", maps_figure(topics)

    states = road_states(trajectories)
    fleet = FleetTopics().fit(trajectories, states)
    profiles = fleet.profiles(trajectories, states)
    print(f"\nDistance from {busiest} by the fleet's topics:")
    print(fleet.distances(profiles, profiles.loc[[busiest]]).nsmallest(6, busiest).round(2))


def absorption_figure(driver, trip):
    """Likeliest routes, and absorption probabilities along a trip that the model has not seen."""
    figure = Figure(figsize=(11, 8), layout="constrained")
    panels = figure.subplots(2, 2, height_ratios=[2, 1]).T
    places, colours = driver.places().set_index("place_id"), {}
    for chain, (above, below) in zip(CHAINS, panels, strict=True):
        draw_roads(above, driver, f"{chain.capitalize()} chain")
        lon, lat = trip.fixes["lon"], trip.fixes["lat"]
        above.plot(lon, lat, c="0.7", lw=10, label="the trip")
        above.plot(lon[0], lat[0], "k*", ms=16, zorder=4, label="its start")
        above.legend()
        along = driver.absorption_along(trip, chain, most=3)
        for width, (place_id, steps) in zip((5, 3, 1.5), along.groupby("place_id"), strict=False):
            colour = colours.setdefault(place_id, COLOURS[len(colours)])
            place = places.loc[place_id]
            route = driver.route(steps["state"].iloc[0], place["destination"], chain=chain)
            above.plot(route.lon, route.lat, c=colour, lw=width)
            above.plot(place["lon"], place["lat"], "o", c=colour, ms=11, zorder=3)
            minutes = (steps["time"] - along["time"].iloc[0]).dt.total_seconds() / 60
            below.step(minutes, steps["probability"], where="post", c=colour)
        below.set(xlabel="Minutes into the trip", ylabel="Absorption probability", ylim=(0, 1.03))
    return figure


def destinations_figure(driver, source):
    """Each road state in the colour of its likeliest destination, of the seven commonest."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    places = driver.places()
    for chain, axes in zip(CHAINS, figure.subplots(1, 2), strict=True):
        draw_roads(axes, driver, "From anywhere" if chain == "plain" else "From the star")
        likeliest = driver.likeliest_destinations(source, chain)
        for place, colour in zip(places.itertuples(), COLOURS, strict=False):
            roads = likeliest[likeliest["place_id"] == place.place_id]
            axes.scatter(roads["lon"], roads["lat"], s=10, c=colour)
            axes.plot(place.lon, place.lat, "o", c=colour, ms=13, mec="white", zorder=3)
    start = places[places["source"] == source]
    axes.plot(start["lon"], start["lat"], "k*", ms=16, mec="white", zorder=4)
    return figure


def draw_roads(axes, driver, title):
    roads = driver.road_states()
    axes.scatter(roads["lon"], roads["lat"], s=4, c="0.85")
    axes.set(title=title, xticks=[], yticks=[])
    axes.set_aspect(1 / np.cos(np.radians(roads["lat"].mean())), adjustable="datalim")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the figures go")
    parser.add_argument("traces", nargs="?", help="a file of fixes (default: a simulated fleet)")
    parser.add_argument("--roads", help="an OpenStreetMap extract")
    parser.add_argument("--timezone", help="of times that have no offset")
    given = parser.parse_args()

    roads = odograph.read_roads(given.roads) if given.roads else None
    if given.traces:
        fixes = given.traces
    else:
        print("Simulating a fleet.")
        roads = roads or Roads.build(grid_ways(25))
        fixes = simulate_fleet(roads, drivers=4, days=40)  # a data frame
    trajectories = odograph.read_trajectories(fixes, timezone=given.timezone)
    print(trajectories)

    given.folder.mkdir(parents=True, exist_ok=True)
    for paper in (behaviour_paper(trajectories, roads), driver_paper(trajectories)):
        for name, figure in paper:
            figure.savefig(given.folder / f"{name}.png", dpi=110)
    print(f"\nThe figures are in {given.folder}")


if __name__ == "__main__":
    try:
        main()
    except odograph.InputError as error:
        sys.exit(error.detail)
