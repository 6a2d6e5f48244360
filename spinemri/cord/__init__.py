"""K-Seg: the cord and CSF on T2, without a network.

Volumes here are in the cord view, with axes (down, back, left), and points are millimetres along those axes.
"""
