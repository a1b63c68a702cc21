//! Timing programs, and printing figures.

use std::fs;
use std::time::{Duration, Instant};

use lanework_testkit::{Invocation, World};

pub const FEW_FILES: usize = 200;
const FILES_IN_A_FOLDER: usize = 200;

/// A project with that many small files, no two alike, under `src`.
pub fn project(files: usize) -> World {
    let w = World::new(env!("CARGO_BIN_EXE_lanework"));
    for number in 0..files {
        let path = format!("src/{}/{number}.txt", number / FILES_IN_A_FOLDER);
        w.project.write(&path, format!("{number}\n").repeat(300));
    }
    w
}

/// Puts a shell script on the world's `PATH`.
pub fn install(w: &World, name: &str, script: &str) {
    w.root.write("script", format!("#!/bin/sh\n{script}\n"));
    w.program("install").words(&format!("../script ../bin/{name}")).exits(0);
}

pub fn seconds_of(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

pub fn seconds(invocation: Invocation) -> f64 {
    seconds_of(|| drop(invocation.spawn().exits_unhurried(0)))
}

/// The seconds that it takes, and the most megabytes that its own process holds.
pub fn seconds_and_peak(invocation: Invocation) -> (f64, f64) {
    let (start, mut peak) = (Instant::now(), f64::NAN);
    let mut running = invocation.spawn();
    while !running.has_ended() {
        peak = peak.max(peak_megabytes(running.id()).unwrap_or(f64::NAN));
        std::thread::sleep(Duration::from_millis(10));
    }
    let seconds = start.elapsed().as_secs_f64();
    running.exits(0);
    (seconds, peak)
}

/// `None` without Linux's `/proc`.
fn peak_megabytes(pid: u32) -> Option<f64> {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes: f64 = text.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024.0)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// Seconds of ours, and of the baseline.
#[derive(Clone, Copy)]
pub struct Pair(pub f64, pub f64);

impl Pair {
    /// The two take turns, so that whatever else slows the machine slows both.
    pub fn median_of(turns: usize, turn: impl FnMut() -> Pair) -> Pair {
        let mut pairs = Vec::from_iter(std::iter::repeat_with(turn).take(turns));
        pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
        pairs[turns / 2]
    }

    pub fn each_of(self, count: u32) -> Pair {
        Pair(self.0 / f64::from(count), self.1 / f64::from(count))
    }

    pub fn report(self, what: &str, at_most: Option<f64>) {
        let [ours, baseline] = [self.0, self.1].map(Duration::from_secs_f64);
        report(self.0 / self.1, &format!("{what} ({ours:.1?} / {baseline:.1?})"), at_most);
    }
}

pub fn report(figure: f64, what: &str, at_most: Option<f64>) {
    let verdict = at_most.map_or(String::new(), |most| {
        format!("{} {most}", if figure <= most { "within" } else { "OVER" })
    });
    println!("{figure:8.2}  {verdict:<11}  {what}");
}

pub fn left_out(why: &str) {
    println!("  left out: {why}");
}
