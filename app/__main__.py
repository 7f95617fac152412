"""`python -m flaneur`."""

from flaneur.cli import main

main()
