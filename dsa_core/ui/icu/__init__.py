"""What both ICU pages share: their state and its link, the pickers, and the policy's panel."""
