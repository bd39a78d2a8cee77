"""Tables of spectra and of lab values, as text or as a workbook."""
