//! The workloads' inputs, and the stopwatch around what counts.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ndarray::{Array2, Array3};

/// The shape of a detector's frame.
pub const FRAME: (usize, usize) = (512, 1024);

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }
}

/// One run of one workload.
pub struct Run {
    pub engine: String,
    /// Read workloads find their input here, and write workloads leave their output.
    pub path: PathBuf,
    /// Multiplies the number of rows, objects or operations.
    pub scale: f64,
    pub wall: Duration,
    pub cpu: Duration,
    /// By how many KiB the process's memory grew at most.
    pub growth: u64,
}

/// A field of the process's status, in KiB.
fn memory(field: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux has it");
    let number =
        status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
    number.expect("Linux reports it")
}

fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for writes.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

impl Run {
    pub fn scaled(&self, count: usize) -> usize {
        (count as f64 * self.scale) as usize
    }

    /// Times `work`, which goes from the open to the close.
    pub fn timed<R>(&mut self, work: impl FnOnce(&Self) -> R) -> R {
        std::fs::write("/proc/self/clear_refs", "5").expect("the peak of memory can be reset");
        let before = memory("VmRSS:");
        let (start, cpu) = (Instant::now(), cpu_time());
        let result = work(self);
        (self.wall, self.cpu) = (start.elapsed(), cpu_time() - cpu);
        self.growth = memory("VmHWM:").saturating_sub(before);
        result
    }

    /// The corners of the windows.
    pub fn windows(&self) -> impl Iterator<Item = (usize, usize)> {
        let (rows, mut random) = (self.scaled(8192), Random(3));
        (0..self.scaled(20_000)).map(move |_| (random.below(rows - 16), random.below(4096 - 16)))
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        (0..64).map(|column| column * 61)
    }

    pub fn ramp(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.scaled(8192), 4096), |(row, column)| (row * 4096 + column) as f64)
    }

    /// A smooth field plus `noise`, rounded to multiples of `step` if that is not 0.
    pub fn field(&self, noise: f32, step: f32) -> Array2<f32> {
        let mut random = Random(1);
        Array2::from_shape_fn((self.scaled(8192), 4096), |(row, column)| {
            let (x, y) = (column as f32, row as f32);
            let smooth = 280.0 + 20.0 * (x / 200.0).sin() * (y / 150.0).cos() + 5.0 * ((x + y) / 37.0).sin();
            let value = smooth + noise * (random.below(1 << 20) as f32 / (1 << 19) as f32 - 1.0);
            if step > 0.0 { (value / step).round() * step } else { value }
        })
    }

    /// Counts of photons: Poisson numbers whose mean falls from 8 at the top of a frame to 1.
    pub fn frames(&self) -> Array3<u16> {
        let mut random = Random(4);
        Array3::from_shape_fn((self.scaled(64), FRAME.0, FRAME.1), |(_, row, _)| {
            let (mean, mut rest) =
                (8.0 - 7.0 * row as f32 / FRAME.0 as f32, random.below(1 << 20) as f32 / (1 << 20) as f32);
            let (mut count, mut chance) = (0, (-mean).exp());
            while rest > chance && count < 40 {
                (rest, count) = (rest - chance, count + 1);
                chance *= mean / f32::from(count);
            }
            count
        })
    }

    pub fn words(&self) -> Vec<String> {
        let mut random = Random(2);
        let word = |_| (0..8 + random.below(32)).map(|_| char::from(b'a' + random.below(26) as u8)).collect();
        (0..self.scaled(1_000_000)).map(word).collect()
    }
}

/// A hash of values and their order, by which the engines' results are compared.
pub fn digest<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> u64 {
    values
        .into_iter()
        .fold(0, |hash, value| (hash ^ value.into().to_bits()).wrapping_mul(0x0100_0000_01b3).rotate_left(29))
}

pub fn digest_words(words: &[impl AsRef<str>]) -> u64 {
    digest(words.iter().flat_map(|word| word.as_ref().bytes().chain([0])))
}

/// Makes a virtual dataset that stacks the files `0.h5`, `1.h5` and so on. hdf5-metno cannot say that.
pub fn map_series(path: &std::path::Path, shape: [usize; 3]) -> h5glass::Result<()> {
    use h5glass::{Dataspace, Extent, Hyperslab, SliceOrIndex};

    let whole = (Extent::resizable(0), shape[1], shape[2]);
    let blocks = SliceOrIndex::Unlimited { start: 0, step: shape[0], block: shape[0] };
    let blocks = Hyperslab::from(vec![blocks, (..).into(), (..).into()]);
    let (source, places) =
        (Dataspace::try_new(shape)?, Dataspace::try_new(whole)?.select_unlimited(blocks, 0)?);
    let list = h5glass::plist::DatasetCreate::build()
        .virtual_map_spaces("%b.h5", "data", &source, &places)
        .finish()?;
    let file = h5glass::File::create(path)?;
    file.new_dataset::<u16>().set_dcpl(&list).shape(whole).create("data")?;
    file.close()
}
