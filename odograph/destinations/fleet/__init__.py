"""Where a fleet's trips go, as far as three or more of its drivers agree.

Trips are thinned to `tracks`. Their ends make shared `places`, and `tallies` counts where they went
from each of their `contexts`. For a trip under way, `options` lists the possible ends with their
features, and the fitted `weights` turn those into an `outlook`. `training` fits the weights.
"""
