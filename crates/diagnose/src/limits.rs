//! What a watch could not see, and the command that shows more.

use starvelab_common::figures::list;
use starvelab_inspect::Detail;
use starvelab_inspect::Runtime::{NotTokio, Tokio};

use crate::runtime::tool_for_the_line;
use crate::snapshot::{Identity, Program, Snapshot};

const MOST_CHILDREN: usize = 5;
const AWAITS: &str = "Tasks that are stuck at an `.await` hold no thread, so they cannot be seen from outside. Nor can routes, or calls that queue for the blocking pool: starvelab-probe sees all three from inside. Only Tokio's workers were judged, and no other pool of threads.";

pub fn of(snapshot: &Snapshot) -> Vec<String> {
    let Snapshot { process, coverage, .. } = snapshot;
    let mut limits = Vec::new();
    if snapshot.has_ended {
        limits.push("The process exited while it was being watched.".into());
    } else if snapshot.is_stale() {
        limits.push("The sampling has stalled, and all of this is from before that.".into());
    }
    limits.extend_from_slice(&snapshot.diagnosis.limits);
    if coverage.missing_right.is_some() {
        limits.extend(ways_to_get_the_right(process));
    }
    match coverage.runtime {
        Tokio { .. } => {
            let lacks_debug_data = matches!(coverage.detail, Detail::Functions | Detail::Stripped);
            limits.extend(lacks_debug_data.then(|| {
                format!("`{} {} --debug-file FILE` takes that debug file, or an unstripped copy of the same build.", process.watched_by.command(), process.pid)
            }));
            limits.extend(coverage.saw_worker.then(|| AWAITS.into()));
        }
        _ if process.runtime.is_some() || matches!(coverage.runtime, NotTokio) => {
            limits.extend(children(process));
            limits.push(tool_for_the_line(process.runtime, Some(process.pid), false));
        }
        _ => {}
    }
    limits
}

fn ways_to_get_the_right(process: &Identity) -> [String; 3] {
    // sudo has a PATH of its own.
    let program = std::env::current_exe().unwrap_or_else(|_| "starvelab".into());
    let program = program.to_string_lossy();
    let program = shlex::try_quote(&program).unwrap_or_default();
    let subcommand = if process.watched_by == Program::Starvelab { " diagnose" } else { "" };
    // By name, since a container has process ids of its own.
    let (pid, name) = (process.pid, shlex::try_quote(&process.name).unwrap_or_default());
    [
        format!("On a host, run it as root: `sudo {program}{subcommand} {pid}`"),
        format!(
            "In Docker, use an IMAGE that has starvelab-diagnose and runs as root: `docker run --rm --pid container:CONTAINER --cap-add SYS_PTRACE IMAGE starvelab-diagnose {name}`"
        ),
        format!(
            "In Kubernetes, with such an image: `kubectl debug -it POD --target CONTAINER --profile general --image IMAGE -- starvelab-diagnose {name}`"
        ),
    ]
}

fn children(process: &Identity) -> Option<String> {
    let children = process.children.iter().take(MOST_CHILDREN);
    let children = Vec::from_iter(children.map(|(pid, name)| format!("{pid} ({name})")));
    (!children.is_empty()).then(|| {
        format!(
            "Its child processes were not watched. If it only launches the server, give the id of that child: it has {}.",
            list(&children)
        )
    })
}
