//! The median and spread of a benchmark's rounds.

use std::fmt;

pub(crate) struct Figure {
    pub(crate) median: f64,
    least: f64,
    most: f64,
}

impl Figure {
    pub(crate) fn of(mut samples: Vec<f64>) -> Self {
        samples.sort_by(f64::total_cmp);
        let count = samples.len();
        Self { median: samples[count / 2], least: samples[0], most: samples[count - 1] }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { median, least, most } = self;
        // Three digits.
        let decimals = (2.0 - median.log10().floor()).clamp(0.0, 4.0) as usize;
        f.pad(&format!("{median:.decimals$} ({least:.decimals$} to {most:.decimals$})"))
    }
}
