//! Keeps the memory of a long run close to what it has in use.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

/// What `malloc` gives every block.
const PLAIN: usize = align_of::<usize>() * 2;

/// The system's allocator, less its `posix_memalign`.
///
/// In glibc 2.36, each such block leaves slivers that keep its space from being used again. Every
/// git object that is written asks for one, so a run of 1,000 tasks grew by over 100 MB.
pub struct Heap;

impl Heap {
    /// For the start of `main`. By default glibc has eight arenas for each core, and each keeps the
    /// most that its threads ever held.
    pub fn keep_one_arena_a_core() {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            // SAFETY: it only sets a limit inside the allocator.
            unsafe { libc::mallopt(libc::M_ARENA_MAX, cores as libc::c_int) };
        }
    }
}

/// A plain block with room for an aligned one, and before that for its own address.
fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size().checked_add(layout.align())?, PLAIN).ok()
}

// SAFETY: plain layouts go to `System` as they are. Any other lies within a padded block, from `PLAIN`
// to `align` bytes into it, so the word before it is in that block too and is no part of the caller's.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if layout.align() <= PLAIN {
                return System.alloc(layout);
            }
            let block = padded(layout).map_or(std::ptr::null_mut(), |it| System.alloc(it));
            if block.is_null() {
                return block;
            }
            let aligned = block.add(layout.align() - block.addr() % layout.align());
            aligned.cast::<*mut u8>().sub(1).write(block);
            aligned
        }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        unsafe {
            if layout.align() <= PLAIN {
                System.dealloc(start, layout);
            } else if let Some(layout) = padded(layout) {
                System.dealloc(start.cast::<*mut u8>().sub(1).read(), layout);
            }
        }
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            if layout.align() <= PLAIN {
                return System.realloc(old, layout, size);
            }
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
            new
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if layout.align() <= PLAIN {
                return System.alloc_zeroed(layout);
            }
            let start = self.alloc(layout);
            if !start.is_null() {
                start.write_bytes(0, layout.size());
            }
            start
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_aligned_and_zeroed_and_keeps_its_bytes_as_it_grows() {
        for align in (0..13).map(|power| 1 << power) {
            let layout = |size| Layout::from_size_align(size, align).unwrap();
            unsafe {
                let dirty = Heap.alloc(layout(100));
                dirty.write_bytes(9, 100);
                Heap.dealloc(dirty, layout(100));
                let small = Heap.alloc_zeroed(layout(100));
                assert_eq!(std::slice::from_raw_parts(small, 100), [0; 100]);
                small.write_bytes(7, 100);
                let large = Heap.realloc(small, layout(100), 400_000);
                assert_eq!((small.addr() % align, large.addr() % align), (0, 0));
                assert_eq!(std::slice::from_raw_parts(large, 100), [7; 100]);
                large.write_bytes(1, 400_000);
                Heap.dealloc(large, layout(400_000));
            }
        }
    }
}
