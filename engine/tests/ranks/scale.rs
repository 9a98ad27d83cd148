//! Many ranks, and what each of them sends. `docs/parallel.md` has the same formulas.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use h5glass::File;
use ndarray::{Array2, s};

use crate::job::{collective, on_threads_in};

thread_local! {
    /// The bytes that the thread has allocated and not freed, and their peak.
    static HEAP: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

fn count(bytes: isize) {
    let (held, peak) = HEAP.get();
    HEAP.set((held + bytes, peak.max(held + bytes)));
}

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Each rank has a square of this side in a row of squares.
const SIDE: usize = 16;

/// For a group, and for an aligned, a filtered, an interleaved and a contiguous write: the most messages, bytes sent
/// and bytes of memory of any rank.
pub fn run(folder: &Path, size: usize, trace: Option<&Path>) -> [[u64; 3]; 5] {
    let costs = on_threads_in(folder, size, |rank| {
        let mut builder = rank.builder();
        trace.map(|trace| builder.fapl().trace(trace));
        let file = builder.create(rank.path()).unwrap();
        let new = || file.new_dataset::<u32>().shape((SIDE, SIDE * size));
        let kinds =
            [("aligned", new().chunk((SIDE, SIDE))), ("filtered", new().chunk((SIDE, SIDE)).deflate(1))];
        let datasets =
            kinds.into_iter().chain([("interleaved", new())]).map(|(name, it)| it.create(name).unwrap());
        let datasets: Vec<_> = datasets.collect();
        let slabs = file
            .create_group("more")
            .unwrap()
            .new_dataset::<u32>()
            .shape((size, SIDE * SIDE))
            .create("slabs")
            .unwrap();
        let values = Array2::from_elem((SIDE, SIDE), rank.number as u32);
        let costs = std::array::from_fn::<_, 5, _>(|call| {
            rank.comm.sent.iter().for_each(|count| count.store(0, Relaxed));
            HEAP.set((0, 0));
            let own = s![.., SIDE * rank.number..SIDE * (rank.number + 1)];
            match call {
                0 => drop(file.create_group("group").unwrap()),
                4 => slabs
                    .as_writer()
                    .transfer(&collective())
                    .write_slice(values.as_slice().unwrap(), s![rank.number, ..])
                    .unwrap(),
                _ => {
                    datasets[call - 1].as_writer().transfer(&collective()).write_slice(&values, own).unwrap()
                }
            }
            [rank.comm.sent[0].load(Relaxed), rank.comm.sent[1].load(Relaxed), HEAP.get().1 as u64]
        });
        file.close().unwrap();
        costs
    });
    let expected = Array2::from_shape_fn((SIDE, SIDE * size), |(_, column)| (column / SIDE) as u32);
    for dataset in File::open(folder.join("shared.h5")).unwrap().datasets().unwrap() {
        assert!(dataset.read_2d::<u32>().unwrap() == expected, "{}", dataset.name());
    }
    let slabs = File::open(folder.join("shared.h5"))
        .unwrap()
        .dataset("more/slabs")
        .unwrap()
        .read_2d::<u32>()
        .unwrap();
    assert!(slabs.indexed_iter().all(|((rank, _), &value)| value == rank as u32));
    std::array::from_fn(|call| {
        [0, 1, 2].map(|which| costs.iter().map(|cost| cost[call][which]).max().unwrap())
    })
}

#[test]
fn what_a_rank_sends_and_holds_follows_the_formulas() {
    for size in [4, 16, 256] {
        let (costs, (p, l)) =
            (run(tempfile::tempdir().unwrap().path(), size, None), (size as u64, size.ilog2() as u64));
        println!("{size} ranks: {costs:?}");
        let expected = [
            [2 * l, 114 * l],
            [3 * l, 159 * l],
            [9 * l, 333 * l + 48 * (p - 1)],
            [10 * l + 1, 426 * l + 1109],
            [2 * l, 114 * l],
        ];
        assert_eq!(costs.map(|[messages, bytes, _]| [messages, bytes]), expected, "{size} ranks");
        // The compressor takes 380 kB, and one block is the whole interleaved dataset here.
        let memory = [0, 0, 380_000 + 300 * p, 1100 * p, 0].map(|bytes| bytes + 32_000);
        assert!(costs.iter().zip(memory).all(|(cost, limit)| cost[2] <= limit), "{size} ranks: {costs:?}");
    }
}
