"""Looking patients up, coding them, masking their notes and forgetting them."""
