"""Work on whole data sets: retraining, evaluation, and reading and writing files."""
