"""`python -m fairsweep`."""

from fairsweep.cli.app import main

main()
