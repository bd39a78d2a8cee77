"""The usual way to read an XRF spectrum, to time against: PyMca's linear fit, on a SNIP background."""

import numpy as np

_FITTED = ["Ar", "K", "Ca", "Ti", "V", "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zn"]


def linear_fit(axis, keV=(3, 9.8)):
    """A function of the counts. It is configured here, once, so that a call costs the fit alone."""
    from PyMca5.PyMcaPhysics.xrf.ClassMcaTheory import McaTheory

    channels, theory = np.arange(len(axis), dtype=float), McaTheory()
    gain, (first, last) = float(np.mean(np.diff(axis))), np.searchsorted(axis, keV).tolist()
    settings = theory.getConfiguration()
    settings["peaks"] = dict.fromkeys(_FITTED, "K")
    settings["detector"].update(zero=float(axis[0]), gain=gain, noise=0.08)
    settings["fit"].update(linearfitflag=1, fitweight=1, use_limit=1, xmin=first, xmax=last)
    settings["fit"].update(stripflag=1, stripalgorithm=1, snipwidth=round(0.3 / gain), stripfilterwidth=9)
    theory.configure(settings)
    theory.enableOptimizedLinearFit()

    def fit(counts, digest):
        """With `digest` it gives PyMca's table of results, and without it the bare parameters."""
        theory.setData(channels, counts)
        theory.estimate()
        return theory.startfit(digest=digest)

    return fit
