# Regressions that are meant in the next release. `egress-lab report` prints the entries to paste.
[]
