"""The workers' HTTP side: queries, writes, health, metrics and the map."""

from flaneur.streams.http.app import application, monitoring

__all__ = ["application", "monitoring"]
