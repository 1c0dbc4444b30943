# Regressions that are meant in the next release. docs/reports.md has the form.
[]
