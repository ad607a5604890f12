"""What the runs measured: the statistics, the tables and the verdict."""
