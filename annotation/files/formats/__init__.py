"""Reading and writing tables in each file format, whatever they hold."""
