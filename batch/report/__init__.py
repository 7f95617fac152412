"""An evaluation's results as terminal tables, or as one self-contained page."""

from flaneur.batch.report.content import Plot, Report, Section, Table
from flaneur.batch.report.page import to_html
from flaneur.batch.report.reported import Reported
from flaneur.batch.report.terminal import print_report

__all__ = ["Plot", "Report", "Reported", "Section", "Table", "print_report", "to_html"]
