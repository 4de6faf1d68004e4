"""The nine recipes of Gangavarapu et al. (2019)."""
