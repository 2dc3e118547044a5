//! Spins in a trait method, in a generic function and in an inlined one.

use std::hint::black_box;

mod shop {
    pub trait Priced {
        fn price(&self) -> u64;
    }

    pub struct Cart(pub u64);

    #[inline(always)]
    fn tax(amount: u64) -> u64 {
        (0..100_000).fold(amount, |sum, i| std::hint::black_box(sum ^ i))
    }

    impl Priced for Cart {
        #[inline(never)]
        fn price(&self) -> u64 {
            tax(self.0)
        }
    }

    #[inline(never)]
    pub fn total<T: Priced>(item: &T) -> u64 {
        item.price() + 1
    }
}

fn main() {
    loop {
        black_box(shop::total(&shop::Cart(black_box(1))));
    }
}
