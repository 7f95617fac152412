"""Each file format, read into blocks of cells."""
