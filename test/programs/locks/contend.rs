//! `guilty` holds a Mutex that `victim` wants, while `idle` waits for work in three ways.
use std::sync::{mpsc, Condvar, Mutex};
use std::thread::{park, sleep, spawn};
use std::time::Duration;

static LEDGER: Mutex<u64> = Mutex::new(0);

#[inline(never)]
fn guilty() {
    let mut ledger = LEDGER.lock().unwrap();
    sleep(Duration::from_millis(5));
    *ledger += 1;
    drop(ledger);
    sleep(Duration::from_millis(1));
}

#[inline(never)]
fn victim() {
    *LEDGER.lock().unwrap() += 1;
    sleep(Duration::from_millis(2));
}

#[inline(never)]
fn idle() {
    let (condition, mutex) = (Condvar::new(), Mutex::new(()));
    let (_sender, receiver) = mpsc::channel::<()>();
    loop {
        let _ = condition.wait_timeout(mutex.lock().unwrap(), Duration::from_millis(20));
        let _ = receiver.recv_timeout(Duration::from_millis(20));
    }
}

fn main() {
    spawn(|| loop {
        guilty()
    });
    spawn(|| loop {
        victim()
    });
    spawn(idle);
    println!("ready");
    loop {
        park();
    }
}
