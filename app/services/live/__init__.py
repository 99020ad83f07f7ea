"""Fixes from trackers: storing them, following each vehicle, and closing its trips.

Several times a second, a process beside each worker runs the batch code on the latest fixes of all
its vehicles. Matching those afresh spares a label the wait until its road is certain. A vehicle's
progress is one row, committed with its events, so any worker can take over from another.
"""
