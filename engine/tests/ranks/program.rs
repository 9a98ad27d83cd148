//! Random programs whose result does not depend on how many ranks share the work.

use std::path::Path;

use h5glass::file::{Durability, MetadataCacheConfig};
use h5glass::types::VarLenUnicode;
use h5glass::{Dataset, Extent, File, FileBuilder, Hyperslab, Selection, SliceOrIndex};
use ndarray::{Array1, Array2, ArrayD, Dimension, IxDyn};

use crate::job::{Rank, collective, on_threads_in};

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn chance(&mut self, one_in: usize) -> bool {
        self.below(one_in) == 0
    }
}

struct Player {
    /// The same on all ranks, whatever their number.
    dice: Dice,
    rank: usize,
    size: usize,
    builder: FileBuilder,
    file: File,
    names: Vec<String>,
    /// Handles that only this rank keeps, so that caches and lifetimes differ between ranks.
    kept: Vec<Dataset>,
    /// All that was read on the way.
    seen: Vec<ArrayD<i64>>,
}

impl Player {
    fn pick(&mut self) -> Option<Dataset> {
        let index = self.dice.below(self.names.len().max(1));
        let dataset = self.file.dataset(self.names.get(index)?).unwrap();
        if self.dice.below(12) % (self.size + 1) == self.rank {
            self.kept.push(dataset.clone());
        }
        Some(dataset)
    }

    fn create(&mut self, step: usize) {
        let dice = &mut self.dice;
        let rank = 1 + dice.below(3);
        let dims: Vec<_> = (0..rank).map(|_| 1 + dice.below([3000, 70, 16][rank - 1])).collect();
        let (kind, resizable) = (dice.below(3), dice.chance(2));
        let extent =
            |&dim: &usize| if kind > 0 && resizable { Extent::resizable(dim) } else { Extent::fixed(dim) };
        let builder =
            if dice.chance(2) { self.file.new_dataset::<i64>() } else { self.file.new_dataset::<i32>() };
        let mut builder = builder.shape(dims.iter().map(extent).collect::<Vec<_>>());
        if kind > 0 {
            builder =
                builder.chunk(dims.iter().map(|&dim| (dim / (1 + dice.below(5))).max(1)).collect::<Vec<_>>());
        }
        if kind > 1 {
            builder = builder.shuffle().deflate(1);
        }
        if dice.chance(2) {
            builder = builder.fill_value(-7i32);
        }
        self.names.push(format!("group {}/data {step}", dice.below(3)));
        builder.obj_track_times(dice.chance(2)).create(self.names.last().unwrap().as_str()).unwrap();
    }

    /// Writes a box, which the ranks divide into blocks, interleaved slices or scattered points.
    fn write(&mut self, dataset: &Dataset, step: usize) {
        let (shape, dice) = (dataset.shape(), &mut self.dice);
        let whole = dice.chance(2);
        let mut side = |&dim: &usize| {
            let (a, b) = (dice.below(dim + 1), dice.below(dim + 1));
            if whole { (0, 1, dim) } else { (a.min(b), 1, a.max(b)) }
        };
        let mut sides: Vec<_> = shape.iter().map(&mut side).collect();
        let (axis, split, cuts, together) =
            (dice.below(shape.len()), dice.below(3), dice.below(1 << 20), dice.chance(2));
        let (start, _, end) = sides[axis];
        match split {
            0 => {
                let mut dice = Dice(cuts as u64);
                let mut cuts: Vec<_> = (1..self.size).map(|_| start + dice.below(end - start + 1)).collect();
                cuts.extend([start, end]);
                cuts.sort_unstable();
                sides[axis] = (cuts[self.rank], 1, cuts[self.rank + 1]);
            }
            1 => sides[axis] = ((start + self.rank).min(end), self.size, end),
            _ => {}
        }
        let counts: Vec<_> = sides.iter().map(|(start, step, end)| (end - start).div_ceil(*step)).collect();
        let place = |at: IxDyn| -> Vec<_> {
            at.slice().iter().zip(&sides).map(|(at, side)| side.0 + at * side.1).collect()
        };
        let value =
            |at: &[usize]| at.iter().fold(step as i32, |value, &at| (value * 31 + at as i32) % 1_000_003);
        let writer = if together { dataset.as_writer().transfer(&collective()) } else { dataset.as_writer() };
        if split < 2 {
            let slice = |&(start, step, end)| SliceOrIndex::SliceTo { start, step, end, block: 1 };
            let values = ArrayD::from_shape_fn(counts, |at| value(&place(at)));
            return writer
                .write_slice(&values, Hyperslab::from(sides.iter().map(slice).collect::<Vec<_>>()))
                .unwrap();
        }
        let is_own = |at: &Vec<usize>| (value(at) as usize * 7 + cuts) / 3 % self.size == self.rank;
        let mut points: Vec<_> = ndarray::indices(counts).into_iter().map(place).filter(is_own).collect();
        points.reverse();
        let values: Array1<_> = points.iter().map(|at| value(at)).collect();
        let points = Array2::from_shape_vec((points.len(), shape.len()), points.concat()).unwrap();
        writer.write_slice(&values, Selection::Points(points)).unwrap();
    }

    fn step(mut self, step: usize, path: &Path) -> Self {
        let (choice, dataset) = (self.dice.below(16), self.pick());
        match (choice, dataset) {
            (0..2, _) | (_, None) => self.create(step),
            (2..8, Some(dataset)) => {
                self.write(&dataset, step);
                // Independent writes to the same elements are ordered only by a collective call between them.
                self.seen.push(dataset.as_reader().transfer(&collective()).read_dyn().unwrap());
            }
            (8..10, Some(dataset)) if dataset.is_resizable() => {
                let dims = dataset
                    .shape()
                    .iter()
                    .map(|dim| 1 + self.dice.below(dim + dim / 2 + 2))
                    .collect::<Vec<_>>();
                dataset.resize(dims).unwrap();
            }
            (8..11, Some(dataset)) => {
                let text = "text ".repeat(self.dice.below(400));
                dataset.set_attr_str(&format!("note {}", self.dice.below(12)), &text).unwrap();
            }
            (11, _) => self.file.unlink(&self.names.swap_remove(self.dice.below(self.names.len()))).unwrap(),
            (12, Some(dataset)) => {
                self.names.push(format!("copy {step}"));
                dataset.copy_to(&self.file, self.names.last().unwrap()).unwrap();
            }
            (13, _) => {
                let words = [step, 1].map(|count| "w".repeat(count).parse::<VarLenUnicode>().unwrap());
                let builder = self.file.new_dataset_builder().with_data(&words).chunk(1).deflate(1);
                builder.create(format!("words {step}").as_str()).unwrap();
            }
            (14, _) => {
                self.file.flush().unwrap();
                self.kept.truncate(self.kept.len() / 2);
            }
            _ => {
                self.kept.clear();
                self.file.close().unwrap();
                self.file = self.builder.open_rw(path).unwrap();
            }
        }
        self
    }
}

pub fn play(seed: u64, mut builder: FileBuilder, path: &Path, rank: usize, size: usize) -> Vec<ArrayD<i64>> {
    let mut dice = Dice(seed);
    let access = builder.fapl().hold_filtered_writes(64 << 20);
    match dice.below(3) {
        0 => access.libver_earliest(),
        1 => access.libver_latest(),
        _ => access,
    };
    if dice.chance(2) {
        let (initial_size, min_size, max_size) = (4096, 1024, 4096);
        access.mdc_config(&MetadataCacheConfig { initial_size, min_size, max_size, ..Default::default() });
    }
    if dice.chance(8) {
        access.durability(Durability::Power);
    }
    let (file, names, kept, seen) = (builder.create(path).unwrap(), Vec::new(), Vec::new(), Vec::new());
    let player = Player { dice, rank, size, builder, file, names, kept, seen };
    let Player { file, seen, kept, .. } = (0..60).fold(player, |player, step| player.step(step, path));
    file.close().unwrap();
    drop(kept);
    seen
}

/// Plays `seed` on all ranks into `parallel <seed>.h5`, and compares what each has read with a serial run, which
/// rank 0 leaves in `serial <seed>.h5`.
pub fn play_both(rank: &Rank, seed: u64, builder: FileBuilder) {
    let seen = play(seed, builder, &rank.folder.join(format!("parallel {seed}.h5")), rank.number, rank.size);
    let serial = if rank.number == 0 { "serial".into() } else { format!("rank {}", rank.number) };
    let expected = play(seed, File::with_options(), &rank.folder.join(format!("{serial} {seed}.h5")), 0, 1);
    assert!(seen == expected, "seed {seed} reads otherwise on rank {} of {}", rank.number, rank.size);
}

pub fn seeds(size: usize, count: u64) -> impl Iterator<Item = u64> {
    let scale = std::env::var("H5GLASS_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    (0..count * scale).map(move |seed| 100_000 * size as u64 + seed)
}

#[test]
fn any_number_of_ranks_reads_and_leaves_what_one_process_does() {
    for size in 1..=4 {
        let folder = tempfile::tempdir().unwrap();
        for seed in seeds(size, 3) {
            on_threads_in(folder.path(), size, |rank| play_both(&rank, seed, rank.builder()));
            let [parallel, serial] = ["parallel", "serial"]
                .map(|kind| File::open(folder.path().join(format!("{kind} {seed}.h5"))).unwrap());
            assert_eq!(parallel.member_names().unwrap(), serial.member_names().unwrap());
            let groups = serial.groups().unwrap().into_iter().chain([serial.group("/").unwrap()]);
            for expected in groups.flat_map(|group| group.datasets().unwrap()) {
                let found = parallel.dataset(&expected.name()).unwrap();
                assert_eq!(found.read_dyn::<i64>().ok(), expected.read_dyn().ok(), "seed {seed}");
                assert_eq!(found.read_strings().ok(), expected.read_strings().ok());
                assert_eq!(found.attr_names().unwrap(), expected.attr_names().unwrap());
            }
        }
    }
}
