"""Sets each kind of form control to a value. One module for each kind; `base.py` has their interface."""
