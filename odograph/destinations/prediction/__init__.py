"""Where a trip under way will end, by which route, and when.

Its `overlap` with the trips in `memory` weighs their `votes`, which make a `shortlist` of places.
Each place gets `features`, among them the driver's `record`; `evidence` runs those steps. The
fitted `weights` turn features into probabilities, and leave the rest to the fleet. `answers` groups
the places, `estimate` sums them up in one point, and `forecast` puts the result together. Weights
are fitted on `examples`.
"""
