"""The demo: invented notes and simulated nurses."""
