"""The parts of read_container.py, which follow the sections of docs/reference/format.md."""
