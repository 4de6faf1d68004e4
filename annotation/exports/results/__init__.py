"""A study's figures as tables and charts, for its pages, for a paper and for a snapshot."""
