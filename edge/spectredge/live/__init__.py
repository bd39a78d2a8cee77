"""The live loop: spectra from a source, through the model, to the outputs."""
