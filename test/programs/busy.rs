//! Leaks 128 MiB, prints "ready", and counts words until it is killed.

use std::collections::BTreeMap;

#[inline(never)]
fn leak_buffers() {
    for _ in 0..128 {
        let buffer = vec![1u8; 1 << 20].leak();
        // Without a use, the optimiser drops the allocation.
        unsafe { std::ptr::read_volatile(&buffer.as_ptr()) };
    }
}

#[inline(never)]
fn count_words(seed: usize) -> usize {
    let mut counts = BTreeMap::new();
    for n in 0..10_000 {
        *counts.entry(format!("word{}", (n * seed) % 997)).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    leak_buffers();
    println!("ready");
    let mut seed = 1;
    while seed != 0 {
        seed = count_words(seed) % 991 + 1;
    }
}
