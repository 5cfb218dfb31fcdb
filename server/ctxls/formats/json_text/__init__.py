"""JSON as JavaScript reads and writes it, with positions. Nothing here knows what a unit is."""
