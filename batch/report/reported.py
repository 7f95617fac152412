"""What every evaluation's result can do."""

from abc import abstractmethod

from pydantic import BaseModel

from flaneur.batch.report.content import Report
from flaneur.batch.report.terminal import print_report


class Reported(BaseModel):
    @abstractmethod
    def report(self, name: str) -> Report:
        """The tables and plots, for the data set of this name."""

    def show(self, name: str = "the data") -> None:
        """Print the tables."""
        print_report(self.report(name))
