"""Labs' files in, a trial table out: files, then grids, rows, cells and trials, as a layout directs."""
