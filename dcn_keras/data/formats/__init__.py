"""One module for each file format or layout. Each yields `Row`s."""
