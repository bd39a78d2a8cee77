"""One reader for each instrument format, each a `read(source)` that returns blocks of spectra."""
