//! A limit of 0 on the size of files stands in for a full disk: any user can set it and lift it.

use rlimit::Resource;
use tempfile::{TempDir, tempdir};

use super::{endless, expect, get_job, job_when, post, quick, submit};
use crate::support::{Lab, eventually, starvelab_after};

fn start(folder: &TempDir, setup: &str) -> Lab {
    Lab::start_with(starvelab_after(setup).args(["serve", "--data-dir"]).arg(folder.path()))
}

/// Starts on a full disk, where only new jobs are refused.
async fn start_with_no_room(folder: &TempDir) -> Lab {
    let lab = start(folder, "trap '' XFSZ && ulimit -S -f 0");
    expect(200, lab.client.get(lab.url("/orders/async/1?latency=1ms"))).await;
    expect(503, post(&lab, "polling", &quick())).await;
    lab
}

fn make_room(lab: &Lab) {
    let (_, most) = Resource::FSIZE.get().unwrap();
    rlimit::prlimit(lab.pid() as i32, Resource::FSIZE, Some((most, most)), None).unwrap();
}

async fn assert_takes_jobs(lab: &Lab) {
    let accepted =
        async || post(lab, "polling", &quick()).send().await.ok()?.error_for_status().ok();
    eventually("a job is accepted", accepted).await;
}

#[tokio::test]
async fn stored_jobs_are_read_after_a_crash_or_a_stop_on_a_full_disk() {
    for signal in ["KILL", "TERM"] {
        let folder = tempdir().unwrap();
        let mut lab = start(&folder, "true");
        let done = submit(&lab, "polling", &quick()).await;
        let cut_off = submit(&lab, "polling", &endless()).await;
        job_when(&lab, &done, "/status", "completed").await;
        job_when(&lab, &cut_off, "/status", "running").await;
        lab.end_with(signal).await;

        let lab = start_with_no_room(&folder).await;
        expect(200, get_job(&lab, &format!("{done}/result"))).await;
        expect(200, get_job(&lab, &cut_off)).await;
        make_room(&lab);
        assert_takes_jobs(&lab).await;
        job_when(&lab, &cut_off, "/attempts", 2).await;
    }
}

#[tokio::test]
async fn the_first_start_needs_no_room() {
    let folder = tempdir().unwrap();
    let lab = start_with_no_room(&folder).await;
    make_room(&lab);
    assert_takes_jobs(&lab).await;
    let secret = folder.path().join("webhook-secret");
    eventually("the secret is saved", async || secret.exists().then_some(())).await;
}
