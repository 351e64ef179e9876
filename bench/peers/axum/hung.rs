//! A small program with four blocked workers. Its argument is how many more threads sleep in the
//! blocking pool.

#![expect(clippy::disallowed_methods, reason = "faulty on purpose")]

use std::thread::sleep;
use std::time::Duration;

const WORKERS: usize = 4;
const LONG: Duration = Duration::from_secs(600);

fn main() -> std::io::Result<()> {
    let sleepers: usize = std::env::args().nth(1).and_then(|count| count.parse().ok()).unwrap_or(0);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKERS)
        .max_blocking_threads(sleepers.max(1))
        .build()?;
    for _ in 0..sleepers {
        runtime.spawn_blocking(|| sleep(LONG));
    }
    for _ in 0..WORKERS {
        runtime.spawn(async { sleep(LONG) });
        sleep(Duration::from_millis(50));
    }
    println!("hung");
    sleep(LONG);
    Ok(())
}
