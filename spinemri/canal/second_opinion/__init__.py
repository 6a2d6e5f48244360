"""The thecal sac without a network: linear SVMs find the canal, and regression trees draw its contour."""
