"""Arrays in, arrays out: the numerics that only this package uses."""
