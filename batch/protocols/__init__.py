"""The experiments of Cheng 2016 and Chen 2015, on any file of check-ins or visit counts."""
