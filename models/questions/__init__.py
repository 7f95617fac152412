"""Each kind of question that an app asks, put to the ranking pipeline."""
