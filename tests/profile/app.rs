// SPDX-License-Identifier: GPL-2.0
//! The program of the recipe for rustc: it prints the length of the longest Collatz sequence.

#[no_mangle]
#[inline(never)]
pub fn steps(mut n: u64) -> u32 {
    let mut count = 0;
    while n > 1 {
        n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
        count += 1;
    }
    count
}

fn main() {
    println!("{}", (1..200).map(steps).max().unwrap());
}
