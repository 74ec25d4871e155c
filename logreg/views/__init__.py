"""An experiment as figures, tables and sentences, for the pages, the report and the terminal."""
