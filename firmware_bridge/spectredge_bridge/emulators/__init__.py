"""Stand-ins for instruments, which play recorded spectra over a real port."""
