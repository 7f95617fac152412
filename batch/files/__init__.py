"""Reads people's files into the messages of the topics, and writes exports."""
