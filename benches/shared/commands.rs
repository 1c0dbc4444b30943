//! Times whole commands in interleaved rounds, and reads their peak memory from GNU `time`.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::figures::Figure;

const ROUNDS: usize = 3;

/// Each row is a title, arguments for `sh`, and text that shows the work was done.
pub(crate) fn compare(program: &str, folder: &Path, rows: &[[&str; 3]]) -> io::Result<()> {
    let mut samples = vec![(Vec::new(), 0.0_f64); rows.len()];
    for _ in 0..ROUNDS {
        for ([title, arguments, proof], (times, peak)) in rows.iter().zip(&mut samples) {
            let line = format!("exec time -f %M -o peak \"$0\" {arguments} >said");
            let began = Instant::now();
            let status =
                Command::new("sh").args(["-c", &line, program]).current_dir(folder).status()?;
            times.push(began.elapsed().as_secs_f64());
            let read = |name| std::fs::read_to_string(folder.join(name));
            assert!(status.success() && read("said")?.contains(proof), "{title}");
            *peak = peak.max(read("peak")?.trim().parse().map_err(io::Error::other)?);
        }
    }
    for ([title, ..], (times, peak)) in rows.iter().zip(samples) {
        println!("{title:<44} s {:<28} MiB {:.0}", Figure::of(times), peak / 1024.0);
    }
    Ok(())
}
