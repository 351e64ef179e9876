//! Tracing, on an executor that polls only when it is woken.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};

use proptest::prelude::*;
use tokio::sync::{Notify, Semaphore, mpsc, oneshot, watch};

use super::{End, Traceable, Tracer, Waiter, Waiters};

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

struct Task {
    future: Pin<Box<dyn Future<Output = ()>>>,
    woken: Arc<Woken>,
    done: bool,
}

impl Task {
    fn new(future: impl Future<Output = ()> + 'static) -> Self {
        let mut task = Self { future: Box::pin(future), woken: Arc::default(), done: false };
        task.move_to_a_new_waker();
        task
    }

    /// Only the waker of the latest poll has to be woken, so the old one is ignored from here on.
    fn move_to_a_new_waker(&mut self) {
        self.woken = Arc::new(Woken(AtomicBool::new(true)));
    }

    fn run(&mut self) {
        while !self.done && self.woken.0.swap(false, SeqCst) {
            let waker = Waker::from(Arc::clone(&self.woken));
            self.done = self.future.as_mut().poll(&mut Context::from_waker(&waker)).is_ready();
        }
    }
}

fn leaked<T: Default>() -> &'static T {
    Box::leak(Box::default())
}

fn all(waiters: &Waiters) -> Vec<Arc<Waiter>> {
    waiters.sampled(|_| true).into_iter().map(|(waiter, _)| waiter).collect()
}

const SOURCES: usize = 5;

#[derive(Clone, Copy, Debug)]
enum Wait {
    One(usize),
    Either(usize, usize),
    Both(usize, usize),
}

#[derive(Clone, Copy, Debug)]
enum Event {
    /// Makes a source ready, with or without a trace in the poll that follows.
    Signal(usize, bool),
    Trace(usize),
    SpuriousPoll,
    NewWaker,
}

/// One of each way in which Tokio keeps a waker, and a future that wakes itself.
struct Sources {
    permits: Semaphore,
    notify: Notify,
    version: watch::Sender<()>,
    sender: mpsc::UnboundedSender<()>,
    receiver: tokio::sync::Mutex<mpsc::UnboundedReceiver<()>>,
}

impl Sources {
    async fn wait(&self, source: usize) -> usize {
        match source {
            0 => self.permits.acquire().await.unwrap().forget(),
            1 => self.notify.notified().await,
            2 => self.version.subscribe().changed().await.unwrap(),
            3 => self.receiver.lock().await.recv().await.unwrap(),
            _ => {
                let mut yielded = false;
                let yield_once = |cx: &mut Context<'_>| {
                    cx.waker().wake_by_ref();
                    if std::mem::replace(&mut yielded, true) {
                        Poll::Ready(())
                    } else {
                        Poll::Pending
                    }
                };
                poll_fn(yield_once).await;
            }
        }
        source
    }

    fn signal(&self, source: usize) {
        match source {
            0 => self.permits.add_permits(1),
            1 => self.notify.notify_one(),
            2 => self.version.send_replace(()),
            _ => self.sender.send(()).unwrap(),
        }
    }
}

/// What the future had done after each event. With `probed`, it is wrapped twice, and traced.
fn progress(waits: &[Wait], events: &[Event], probed: bool) -> Vec<Vec<usize>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let sources = Arc::new(Sources {
        permits: Semaphore::new(0),
        notify: Notify::new(),
        version: watch::Sender::new(()),
        sender,
        receiver: receiver.into(),
    });
    let (log, logged) = std::sync::mpsc::channel();
    let (waits, from) = (waits.to_vec(), Arc::clone(&sources));
    let future = async move {
        for wait in waits {
            let result = match wait {
                Wait::One(a) => from.wait(a).await,
                Wait::Either(a, b) => {
                    tokio::select! { biased; a = from.wait(a) => a, b = from.wait(b) => b }
                }
                Wait::Both(a, b) => tokio::join!(biased; from.wait(a), from.wait(b)).1,
            };
            log.send(result).unwrap();
        }
    };
    let (tracer, lists) = (leaked::<Tracer>(), [leaked::<Waiters>(), leaked()]);
    let mut task = match probed {
        true => {
            Task::new(Traceable::listed(Traceable::listed_once_pending(future, lists[0]), lists[1]))
        }
        false => Task::new(future),
    };
    let trace = |list: usize| all(lists[list]).iter().for_each(|waiter| _ = waiter.trace(tracer));
    task.run();
    let after = |event: &Event| {
        match *event {
            Event::Signal(source, traced) => {
                sources.signal(source);
                if traced {
                    (0..2).for_each(trace);
                }
            }
            Event::Trace(list) => trace(list),
            Event::SpuriousPoll => task.woken.0.store(true, SeqCst),
            Event::NewWaker => task.move_to_a_new_waker(),
        }
        task.run();
        logged.try_iter().collect()
    };
    events.iter().map(after).collect()
}

fn any_wait() -> impl Strategy<Value = Wait> {
    prop_oneof![
        (0..SOURCES).prop_map(Wait::One),
        (0..SOURCES, 0..SOURCES).prop_map(|(a, b)| Wait::Either(a, b)),
        (0..SOURCES, 0..SOURCES).prop_map(|(a, b)| Wait::Both(a, b)),
    ]
}

fn any_event() -> impl Strategy<Value = Event> {
    prop_oneof![
        4 => (0..SOURCES - 1, prop::bool::weighted(0.2)).prop_map(|(n, traced)| Event::Signal(n, traced)),
        3 => (0..2_usize).prop_map(Event::Trace),
        1 => Just(Event::SpuriousPoll),
        1 => Just(Event::NewWaker),
    ]
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn tracing_loses_no_wake_up_and_changes_no_result(
        waits in prop::collection::vec(any_wait(), 1..12),
        events in prop::collection::vec(any_event(), 1..80),
    ) {
        prop_assert_eq!(progress(&waits, &events, true), progress(&waits, &events, false));
    }
}

#[test]
fn a_trace_stays_current_through_spurious_polls_until_the_future_is_woken() {
    let (tracer, waiters, (reply, replied)) = (leaked(), leaked(), oneshot::channel());
    let mut task = Task::new(Traceable::listed(async { replied.await.unwrap() }, waiters));
    task.run();
    let waiter = all(waiters).remove(0);
    waiter.trace(tracer);
    task.run();
    task.move_to_a_new_waker();
    task.run();
    assert!(waiter.sample().current_trace().is_some());
    reply.send(()).unwrap();
    assert!(waiter.sample().current_trace().is_none());
    task.run();
    assert!(waiter.sample().end == Some(End::Finished) && all(waiters).is_empty());
}

#[test]
fn a_waker_may_be_cloned_on_another_thread_and_outlive_its_future() {
    let (tracer, waiters, (keep, kept)) = (leaked(), leaked(), std::sync::mpsc::channel());
    let clones_elsewhere = poll_fn(move |cx| {
        let waker = cx.waker();
        std::thread::scope(|scope| drop(scope.spawn(|| keep.send(waker.clone()))));
        Poll::Pending
    });
    let mut task = Task::new(Traceable::listed(clones_elsewhere, waiters));
    task.run();
    all(waiters)[0].trace(tracer);
    task.run();
    drop(task.future);
    kept.try_iter().nth(1).unwrap().wake();
    assert!(task.woken.0.load(SeqCst));
}
