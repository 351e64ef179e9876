//! The process behind the target: the one that `--pid` names, or else the owner of its port.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::ensure;
use starvelab_diagnose::Runtime;
use tokio::time::{Instant, sleep};

use super::endpoint::Endpoint;
use crate::measure::process::{ProcessTree, listening_on, listening_ports, wake_ups};

/// Sent to find out whether a process that does not own the port gets the requests.
pub const TEST_REQUESTS: usize = 50;
const LONGEST_TEST: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct ServerProcess {
    pub pid: u32,
    /// By `--pid`. The port's owner may be a proxy, so what it does can only clear the route.
    pub is_named: bool,
    pub runtime: Option<Runtime>,
    pub ports: HashSet<u16>,
}

impl ServerProcess {
    pub async fn find(
        named: Option<u32>,
        runtime: Option<Runtime>,
        bystander: &mut Endpoint,
    ) -> anyhow::Result<Option<Self>> {
        let address = bystander.target.address;
        let owners = listening_on(address);
        let Some(pid) = named.or(owners.iter().copied().min()) else {
            return Ok(None);
        };
        let pids = ProcessTree::read(pid).await?.pids();
        if !owners.iter().any(|owner| pids.contains(owner)) {
            let owner = owners.iter().min().map(|owner| format!(" Process {owner} listens there."));
            ensure!(
                wakes_for_requests(&pids, bystander).await != Some(false),
                "--pid: process {pid} is not the server at {address}. Neither it nor its children \
                 listen there, or wake up when requests are sent.{}",
                owner.unwrap_or_default()
            );
        }
        let mut ports = listening_ports(&pids);
        // Another user's descriptors cannot be read, but the queues of a port can.
        ports.extend(owners.is_empty().then_some(address.port()));
        Ok(Some(Self { pid, is_named: named.is_some(), runtime, ports }))
    }
}

/// As a server behind a proxy does. `None` where that cannot be seen.
async fn wakes_for_requests(pids: &[u32], bystander: &mut Endpoint) -> Option<bool> {
    let (before, start, mut sent) = (wake_ups(pids)?, Instant::now(), 0);
    while sent < TEST_REQUESTS && start.elapsed() < LONGEST_TEST {
        bystander.once().await.ok();
        sent += 1;
    }
    let (after_requests, took) = (wake_ups(pids)?, start.elapsed());
    sleep(took).await;
    let by_itself = wake_ups(pids)?.saturating_sub(after_requests);
    Some(after_requests.saturating_sub(before) >= 2 * by_itself + sent as u64 / 2)
}
