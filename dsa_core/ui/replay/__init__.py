"""The ICU page: replay a stay while the alarm policy follows the sliders."""
