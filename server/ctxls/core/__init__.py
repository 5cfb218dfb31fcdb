"""Pure building blocks that know neither format, nor any host, nor I/O."""
