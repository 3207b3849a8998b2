"""`wheel-index serve`: the edge, the indexer and the schedule in one process."""
