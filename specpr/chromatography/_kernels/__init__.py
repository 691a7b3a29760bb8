"""Arrays in, arrays out: peak shapes, their fit, and the sharing of overlaps."""
