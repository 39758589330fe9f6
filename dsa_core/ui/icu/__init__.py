"""What both ICU pages share: the pickers, the sliders, and each visitor's state."""
