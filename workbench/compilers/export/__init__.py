"""The parts of an exported script that all compilers share."""
