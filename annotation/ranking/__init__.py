"""What a study's ranker needs from the database, and what it tells the lead."""
