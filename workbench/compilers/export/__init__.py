"""The parts of an exported script that every compiler's has."""
