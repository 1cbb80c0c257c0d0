"""Questions that are answered by running pipelines in workers of their own."""
