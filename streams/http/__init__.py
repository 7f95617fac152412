"""The workers' HTTP side: queries, health, metrics and the map."""

from flaneur.streams.http.api import application, monitoring

__all__ = ["application", "monitoring"]
