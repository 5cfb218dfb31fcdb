"""The checks of a whole document. `report` runs them in the order of the host."""
