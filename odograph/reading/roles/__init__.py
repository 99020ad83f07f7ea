"""Which column holds what: the time, the latitude, the vehicle and so on."""
