"""What a board means: intervals, calibration, days, moves and claims. No seal holds these."""
