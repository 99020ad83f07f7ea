"""Use cases. They own transactions, scope every query to a fleet, and raise `errors`.

    fix, slice   a position with its time; up to 32 s of a trip
    trip         one vehicle's fixes from one stop to the next, which the API calls a trajectory
    stretch      the 15 s or more of a trip whose pace is compared with others'
    network      one stored file or download of roads
    standard     what is usual in a fleet in one month, to which that month's trips are held
    verdict      an event, `abnormal`, or a score
    decision     a dismissal or a corrected limit, made by a person
    window       a period of one vehicle's time
    stand-in     a vehicle that counts as its own driver, since nobody is named

A new stage finds what is stale within `staleness.in_scope`, holds its trips with `staleness.hold`,
and loads them through `trips.stored`. PostgreSQL's statistics describe all fleets together and so
mislead its planner about a new one: prefer the lookups of `app.db.queries` to joins.
"""
