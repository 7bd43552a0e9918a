"""Reports on a cluster, from files and data frames."""
