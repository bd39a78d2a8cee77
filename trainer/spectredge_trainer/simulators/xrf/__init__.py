"""X-ray fluorescence: which elements a spectrum shows, learnt from a description of the instrument."""
