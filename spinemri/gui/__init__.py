"""What the three Slicer modules share. `module`, `logic` and `packages` load before the packages are installed."""
