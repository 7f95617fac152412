"""The messages on Flaneur's topics. Importing them loads pydantic and nothing heavier."""
