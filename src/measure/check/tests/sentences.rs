//! Each sentence, on a check that earns it and on a look-alike that does not.

use super::simulation::{ASYNC, BLOCKING, Checked, Server};
use super::verdicts::{out_of_cpu, pool_that_grows};
use crate::measure::check::activity::{Activity, CpuUse, Waited};
use crate::measure::check::advice::next_step;
use crate::measure::check::conclusion::Conclusion;
use crate::measure::check::pool_size::Pool;
use crate::measure::check::sentences;
use crate::measure::check::server_process::ServerProcess;
use crate::measure::check::step::Recovery;
use crate::measure::check::verdict::judge;
use crate::measure::report::VariantResult;
use starvelab_diagnose::Runtime;

const POOL: Option<Pool> = Some(Pool { size: 4, hold: 0.2 });

fn said_with(checked: Checked, change: impl FnOnce(&mut Conclusion)) -> String {
    let Checked { search, stop } = &checked;
    let process =
        ServerProcess { pid: 42, is_named: true, runtime: Some(Runtime::Python), ports: [].into() };
    let mut conclusion = Conclusion {
        route: "GET /orders".into(),
        is_stream: false,
        search,
        variants: &vec![VariantResult::default(); search.evidence.steps.len()],
        stop: *stop,
        error: None,
        judgement: None,
        pool: None,
        process: Some(process),
    };
    change(&mut conclusion);
    conclusion.judgement = judge(search, *stop, conclusion.pool);
    let what_to_do = next_step(&conclusion).expect("every check ends with the next step");
    format!("{} {what_to_do}", sentences::all(&conclusion).join(" "))
}

fn said(checked: Checked) -> String {
    said_with(checked, |_| ())
}

/// A check in whose stalls the server's four threads used this much CPU.
fn seen(server: Server, running: f64, waiting_for_core: f64, waited: Waited) -> Checked {
    server.check_with(None, None, |_, step| {
        step.activity = Some(Activity {
            in_stalls: CpuUse { running, waiting_for_core },
            cpu_seconds_a_request: 0.05,
            stalled_share: 0.5,
            busy_share: running + waiting_for_core,
            requests_waited: Some(waited),
            wake_ups: vec![1000; 4],
            ..Activity::default()
        });
    })
}

fn asleep(server: Server) -> Checked {
    seen(server, 0.02, 0.0, Waited::ToBeRead)
}

#[track_caller]
fn earned(sentence: &str, by: &str, not_by: &str) {
    assert!(by.contains(sentence), "missing from: {by}");
    assert!(!not_by.contains(sentence), "wrongly in: {not_by}");
}

#[test]
fn each_cause_needs_its_own_evidence() {
    let starved = said(asleep(BLOCKING));
    let computes = said(seen(BLOCKING, 1.0, 0.0, Waited::ToBeRead));
    let crowded = said(seen(BLOCKING, 0.3, 0.7, Waited::ToBeRead));
    let semaphore =
        said_with(seen(BLOCKING, 0.0, 0.0, Waited::InsideTheServer), |it| it.pool = POOL);
    let of_a_proxy =
        said_with(asleep(BLOCKING), |it| it.process.as_mut().unwrap().is_named = false);
    earned("This is starvation", &starved, &crowded);
    earned("starves the bystander", &starved, &of_a_proxy);
    earned("computes on the event loop", &computes, &crowded);
    earned("lack of CPU. The route itself computes for 50 ms", &crowded, &computes);
    earned("a semaphore, a lock", &semaphore, &starved);
    earned("turns it away", &said(Server { fails_one_in: 2, ..ASYNC }.check(None)), &starved);
    earned("with --pid 42", &of_a_proxy, &starved);
    earned(
        "py-spy dump --pid 42",
        &starved,
        &said_with(asleep(BLOCKING), |it| it.process.as_mut().unwrap().runtime = None),
    );
}

#[test]
fn a_pool_has_a_size_only_if_it_was_measured_and_is_called_threads_only_if_they_slept() {
    let measured = said_with(asleep(BLOCKING), |it| it.pool = POOL);
    earned("A pool of 4 threads", &measured, &said(asleep(BLOCKING)));
    earned("A pool of 4 threads", &measured, &said_with(BLOCKING.check(None), |it| it.pool = POOL));
    let with_headroom = said_with(BLOCKING.check(Some(15.0)), |it| it.pool = POOL);
    let unmeasured = said(BLOCKING.check(Some(15.0)));
    earned(
        "need 3 of the 4 (75%), and all are taken at about 20 requests/s",
        &with_headroom,
        &unmeasured,
    );
    earned("keeps about 4 requests in progress", &unmeasured, &with_headroom);
}

#[test]
fn stalls_are_put_on_the_route_only_if_the_control_has_none() {
    let blocks = said(asleep(Server::stalling(0.0, 1.0, 0.2, true)));
    let by_itself = said(asleep(Server::stalling(0.0, 1.0, 0.2, false)));
    earned("instead, it was never stalled", &blocks, &by_itself);
    earned("not shown to be the cause", &by_itself, &blocks);
    earned("The stalls come and go", &blocks, &said(asleep(BLOCKING)));
    let paused = said(Server::stalling(6.0, 1000.0, 0.5, false).check(None));
    earned("No other step showed harm", &paused, &by_itself);
    earned(
        "to rule out chance",
        &said(Server::stalling(3.0, 15.0, 0.5, true).check(Some(10.0))),
        &paused,
    );
}

#[test]
fn the_end_of_a_check_is_explained() {
    let stays = |recovery| {
        said(BLOCKING.check_with(None, None, |index, step| {
            if index == 1 {
                step.recovery = recovery;
            }
        }))
    };
    let (stuck, slow, starved) =
        (stays(Recovery::NoAnswer), stays(Recovery::StillHurt), said(BLOCKING.check(Some(100.0))));
    earned("seen only once", &stuck, &starved);
    earned("stayed that way with no load", &slow, &stuck);
    earned(
        "when a pool has grown",
        &said(ASYNC.check_with(Some(100.0), None, pool_that_grows)),
        &starved,
    );
    let lagging = said(ASYNC.check_with(None, None, |_, step| step.valid = step.plan.rate < 100.0));
    let no_cpu = said(BLOCKING.check_with(None, None, out_of_cpu));
    earned("The driver could not send 160 requests/s", &lagging, &no_cpu);
    let brief = Server::stalling(0.0, 0.5, 0.06, true);
    earned(
        "waits for the CPU",
        &said(brief.check_with(None, None, out_of_cpu)),
        &said(brief.check(None)),
    );
    earned("ran out of CPU", &no_cpu, &lagging);
}

#[test]
fn what_the_route_and_the_gate_did_is_said() {
    let (held, own_pool) = (said(ASYNC.check(Some(50.0))), Server { shared: false, ..BLOCKING });
    earned("--must-hold 50: passed", &held, &said(ASYNC.check(None)));
    earned(
        "judged by its first bytes",
        &said_with(ASYNC.check(None), |it| it.is_stream = true),
        &held,
    );
    earned(
        "requests answered 503",
        &said(Server { sheds: true, ..own_pool }.check(None)),
        &said(own_pool.check(None)),
    );
    let budgeted = |budget| {
        said(Server::stalling(0.0, 0.11, 0.02, true).check_with(
            Some(40.0),
            Some(budget),
            |_, _| (),
        ))
    };
    earned("above its budget", &budgeted(0.01), &budgeted(0.05));
}
