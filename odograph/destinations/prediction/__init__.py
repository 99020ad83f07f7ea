"""Where a trip under way will end, by which route, and when.

Its `overlap` with the trips in `memory` weighs their `votes`, which make a `shortlist` of places.
Each place gets `features`; `evidence` runs those steps. The fitted `weights` turn features into
probabilities, `answers` groups the places, and `forecast` puts the result together.
"""
