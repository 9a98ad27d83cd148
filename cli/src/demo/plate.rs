//! The demo's simulation: a laser spot crosses a steel plate whose edges are held at room temperature.

use h5glass::H5Type;
use ndarray::Array2;

pub const CELLS: usize = 64;
pub const CELL_METRES: f64 = 1e-3;
pub const STEP_SECONDS: f64 = 0.01;
/// In square metres a second.
pub const DIFFUSIVITY: f64 = 1.2e-5;

const ROOM_KELVIN: f32 = 293.15;
const HEATING_STEPS: u32 = 600;

#[derive(H5Type, Clone, Copy, Debug, PartialEq)]
#[repr(u8)]
pub enum Phase {
    Heating = 1,
    Cooling = 2,
}

/// One row of the table that the run keeps.
#[derive(H5Type, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Sample {
    step: u32,
    phase: Phase,
    time_s: f64,
    peak_k: f32,
    mean_k: f32,
    hottest_cell: [u16; 2],
}

pub struct Plate {
    pub kelvin: Array2<f32>,
    step: u32,
}

impl Plate {
    pub fn new() -> Self {
        Self { kelvin: Array2::from_elem((CELLS, CELLS), ROOM_KELVIN), step: 0 }
    }

    fn phase(&self) -> Phase {
        if self.step < HEATING_STEPS { Phase::Heating } else { Phase::Cooling }
    }

    /// One explicit finite-difference step of the heat equation.
    pub fn advance(&mut self) {
        let rate = (DIFFUSIVITY * STEP_SECONDS / (CELL_METRES * CELL_METRES)) as f32;
        let spot = (CELLS as f32 / 2.0, 12.0 + 40.0 * self.step as f32 / HEATING_STEPS as f32);
        let power = if self.phase() == Phase::Heating { 25.0 } else { 0.0 };
        let old = &self.kelvin;
        self.kelvin = Array2::from_shape_fn((CELLS, CELLS), |(y, x)| {
            if [y, x].iter().any(|&at| at == 0 || at == CELLS - 1) {
                return ROOM_KELVIN;
            }
            let neighbours = old[[y - 1, x]] + old[[y + 1, x]] + old[[y, x - 1]] + old[[y, x + 1]];
            let distance_squared = (y as f32 - spot.0).powi(2) + (x as f32 - spot.1).powi(2);
            old[[y, x]] + rate * (neighbours - 4.0 * old[[y, x]]) + power * (-distance_squared / 8.0).exp()
        });
        self.step += 1;
    }

    pub fn sample(&self) -> Sample {
        let hottest = self.kelvin.indexed_iter().max_by(|a, b| a.1.total_cmp(b.1));
        let ((y, x), &peak_k) = hottest.unwrap_or(((0, 0), &ROOM_KELVIN));
        Sample {
            step: self.step,
            phase: self.phase(),
            time_s: f64::from(self.step) * STEP_SECONDS,
            peak_k,
            mean_k: self.kelvin.sum() / self.kelvin.len() as f32,
            hottest_cell: [y as u16, x as u16],
        }
    }
}
