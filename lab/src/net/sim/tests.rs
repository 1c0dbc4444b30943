//! What the simulator must do as a real machine does.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use bytes::BytesMut;
use egress_gateway::host::{Host, Listener, Stream};

use super::socket::SimStream;
use super::{Breakdown, Process, Simulation};
use crate::net::Stage;
use crate::scenario::Outages;
use crate::trace::{Actor, EventKind, Trace};

const SECOND: Duration = Duration::from_secs(1);

fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

/// Runs `main` as a gateway that has a site process beside it.
fn simulate<F>(
    seed: u64,
    main: impl FnOnce(Process, Process) -> F,
) -> (Result<(), Breakdown>, Trace)
where
    F: Future<Output = ()> + Send + 'static,
{
    let simulation = Simulation::new(seed, Outages::default(), Vec::new(), 200_000);
    let gateway = Process::start(Actor::Gateway, Arc::default());
    let site = Process::start(Actor::Site, Arc::default());
    (simulation.run(&gateway, main(gateway.clone(), site)), simulation.into_trace())
}

async fn pair(gateway: &Process, site: &Process, to: &str) -> (SimStream, SimStream) {
    let listener = site.listen_everywhere().unwrap();
    let near = gateway.connect(address(to)).await.unwrap();
    (near, listener.accept().await.unwrap().0)
}

#[test]
fn any_address_answers_where_linux_would_deliver() {
    let (result, _) = simulate(0, |gateway, site| async move {
        for (dialled, arrives) in [
            ("203.0.113.9:1234", "203.0.113.9:1234"),
            ("0.0.0.0:80", "127.0.0.1:80"),
            ("[::]:80", "[::1]:80"),
            ("[::ffff:10.0.0.1]:80", "10.0.0.1:80"),
        ] {
            assert_eq!(pair(&gateway, &site, dialled).await.1.dialled(), address(arrives));
        }
    });
    assert_eq!(result, Ok(()));
}

#[test]
fn slow_reader_gets_every_byte_in_order_after_a_half_close() {
    for seed in 0..4 {
        let (result, _) = simulate(seed, |gateway, site| async move {
            let (near, far) = pair(&gateway, &site, "1.1.1.1:80").await;
            let sent: Vec<u8> = (0..400_000_u32).map(|n| (n % 251) as u8).collect();
            near.close_write().unwrap();
            let bytes = sent.clone();
            site.spawn(async move {
                assert_eq!(far.read(&mut BytesMut::new(), 1).await.unwrap(), 0);
                far.write_all(&bytes).await.unwrap();
            });
            let mut received = Vec::new();
            let mut piece = BytesMut::new();
            while near.read(&mut piece, 3000).await.unwrap() > 0 {
                received.extend(std::mem::take(&mut piece));
                gateway.sleep(SECOND).await;
            }
            assert!(received == sent);
        });
        assert_eq!(result, Ok(()));
    }
}

#[test]
fn writing_to_a_closed_peer_brings_a_reset() {
    let (result, _) = simulate(0, |gateway, site| async move {
        let (near, far) = pair(&gateway, &site, "1.1.1.1:80").await;
        drop(far);
        near.write_all(b"late").await.unwrap();
        gateway.sleep(SECOND).await;
        assert_eq!(near.write_all(b"later").await.unwrap_err().kind(), ErrorKind::ConnectionReset);
    });
    assert_eq!(result, Ok(()));
}

#[test]
fn frozen_process_runs_nothing_until_it_is_thawed() {
    let (result, _) = simulate(0, |gateway, site| async move {
        let ticks = Arc::new(AtomicU32::new(0));
        let clock = site.clone();
        let counter = Arc::clone(&ticks);
        site.spawn(async move {
            loop {
                counter.fetch_add(1, Relaxed);
                clock.sleep(2 * SECOND).await;
            }
        });
        gateway.sleep(SECOND).await;
        site.freeze();
        gateway.sleep(3600 * SECOND).await;
        assert_eq!(ticks.load(Relaxed), 1);
        site.thaw();
        gateway.sleep(SECOND).await;
        assert_eq!(ticks.load(Relaxed), 2);
    });
    assert_eq!(result, Ok(()));
}

#[test]
fn killed_process_closes_its_sockets_and_has_no_last_word() {
    struct Farewell<S: Stream>(S);
    impl<S: Stream> Drop for Farewell<S> {
        fn drop(&mut self) {
            futures_util::FutureExt::now_or_never(self.0.write_all(b"goodbye"));
        }
    }
    let (result, trace) = simulate(0, |gateway, site| async move {
        let (near, far) = pair(&gateway, &site, "1.1.1.1:80").await;
        let farewell = Farewell(far);
        site.spawn(async move {
            let _held = farewell;
            std::future::pending::<()>().await;
        });
        gateway.sleep(SECOND).await;
        site.kill();
        assert_eq!(near.read(&mut BytesMut::new(), 16).await.unwrap(), 0);
    });
    assert_eq!(result, Ok(()));
    assert!(!trace.events().iter().any(|event| matches!(event.kind, EventKind::Sent { .. })));
}

#[test]
fn panic_in_a_background_task_is_a_breakdown() {
    let (result, _) = simulate(0, |gateway, site| async move {
        site.spawn(async { panic!("on purpose") });
        gateway.sleep(SECOND).await;
    });
    assert_eq!(result, Err(Breakdown::Panic(Actor::Site, "on purpose".to_owned())));
}

#[test]
fn run_that_cannot_end_is_a_breakdown() {
    assert_eq!(simulate(0, |_, _| std::future::pending()).0, Err(Breakdown::Deadlock));
    let ticking = |pause| {
        move |gateway: Process, _| async move {
            loop {
                gateway.sleep(pause).await;
            }
        }
    };
    assert_eq!(simulate(0, ticking(Duration::ZERO)).0, Err(Breakdown::OutOfSteps));
    assert_eq!(simulate(0, ticking(SECOND)).0, Err(Breakdown::OutOfSteps));
    assert_eq!(simulate(0, ticking(86_400 * SECOND)).0, Err(Breakdown::OutOfTime));
}
