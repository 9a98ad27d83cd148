//! The edits, and how a random number picks one that is valid for a model.

use serde::{Deserialize, Serialize};

use crate::model::{Model, SOURCE};

/// One element or attribute value. A dataset's are all of one variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(i32),
    Text(String),
    Numbers(Vec<i32>),
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "layout", rename_all = "snake_case")]
pub enum Layout {
    Compact,
    Contiguous,
    Chunked {
        chunk: [usize; 2],
        max: [Option<usize>; 2],
        deflate: bool,
        early: bool,
    },
    /// Written once, to a file of its own.
    External {
        file: String,
    },
    /// Shows all of the source dataset.
    Virtual,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    CreateGroup { path: String, ordered: bool },
    CreateDataset { path: String, shape: [usize; 2], fill: Value, storage: Layout },
    Write { path: String, start: [usize; 2], stride: [usize; 2], count: [usize; 2], values: Vec<Value> },
    Resize { path: String, shape: [usize; 2] },
    HardLink { path: String, target: String },
    SoftLinks { paths: Vec<String> },
    ExternalLink { path: String },
    Unlink { paths: Vec<String> },
    Move { from: String, to: String },
    Copy { from: String, to: String },
    SetAttributes { path: String, values: Vec<(String, Value)> },
    RenameAttribute { path: String, from: String, to: String },
    DeleteAttributes { path: String, names: Vec<String> },
    Flush,
    Reopen,
}

/// The seed of all that is random about one step.
#[derive(Clone, Copy, Debug)]
pub struct Choice(pub u64);

impl Choice {
    /// A number below `limit`, by SplitMix64.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit.max(1) as u64) as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).cloned()
    }

    /// Mostly a few, and now and then enough to deepen a tree.
    fn several(&mut self) -> usize {
        let most = [1, 3, 12, 12, 150][self.below(5)];
        1 + self.below(most)
    }

    fn name(&mut self) -> String {
        let padding = [0, 0, 5, 40, 300][self.below(5)];
        format!("{:x}{}", self.below(1 << 40), "n".repeat(self.below(padding)))
    }

    fn text(&mut self) -> Value {
        let most = [3, 30, 30, 700][self.below(4)];
        Value::Text(self.name().chars().cycle().take(self.below(most)).collect())
    }

    fn new_path(&mut self, model: &Model) -> String {
        format!("{}/{}", self.pick(&model.groups()).unwrap_or_default(), self.name())
    }

    /// Some of `items`: one, about half, or nearly all.
    fn some_of(&mut self, mut items: Vec<String>) -> Vec<String> {
        let tenths = [0, 0, 5, 9][self.below(4)];
        let sure = self.pick(&items);
        items.retain(|item| Some(item) == sure.as_ref() || self.below(10) < tenths);
        items
    }

    pub fn step(mut self, model: &Model) -> Step {
        loop {
            if let Some(step) = self.try_step(model) {
                return step;
            }
        }
    }

    fn try_step(&mut self, model: &Model) -> Option<Step> {
        let object = self.pick(&model.objects())?;
        let movable = Some(object.clone()).filter(|path| !path.is_empty() && path != SOURCE);
        Some(match self.below(26) {
            0 | 1 => Step::CreateGroup { path: self.new_path(model), ordered: self.one_in(3) },
            2..=5 => self.create_dataset(model),
            6..=9 => self.write(model)?,
            10..=12 => {
                let (path, max) = self.pick(&model.resizable())?;
                Step::Resize { path, shape: max.map(|max| self.below(max.unwrap_or(40) + 1)) }
            }
            13 => Step::HardLink { path: self.new_path(model), target: self.pick(&model.datasets())? },
            14 => {
                let group = self.pick(&model.groups())?;
                Step::SoftLinks {
                    paths: (0..self.several()).map(|_| format!("{group}/{}", self.name())).collect(),
                }
            }
            15 if self.one_in(3) => Step::ExternalLink { path: self.new_path(model) },
            15 | 16 => {
                let members = model.members(&self.pick(&model.groups())?);
                Step::Unlink { paths: self.some_of(members) }
            }
            17 => {
                let (from, to) = (movable?, self.new_path(model));
                (!to.starts_with(&format!("{from}/"))).then_some(Step::Move { from, to })?
            }
            18 => {
                Step::Copy { from: movable.filter(|_| model.objects().len() < 60)?, to: self.new_path(model) }
            }
            19 | 20 => {
                let old = self.some_of(model.attribute_names(&object));
                let names =
                    if self.one_in(3) { old } else { (0..self.several()).map(|_| self.name()).collect() };
                let mut value = || match self.below(40) {
                    0 => Value::Numbers((0..[1100, 1100, 1100, 17_000][self.below(4)]).collect()),
                    1..12 => self.text(),
                    _ => Value::Numbers((0..=self.below(4) as i32).collect()),
                };
                Step::SetAttributes {
                    path: object,
                    values: names.into_iter().map(|name| (name, value())).collect(),
                }
            }
            21 => Step::RenameAttribute {
                from: self.pick(&model.attribute_names(&object))?,
                to: self.name(),
                path: object,
            },
            22 => {
                Step::DeleteAttributes { names: self.some_of(model.attribute_names(&object)), path: object }
            }
            23 | 24 => Step::Flush,
            _ => Step::Reopen,
        })
    }

    fn create_dataset(&mut self, model: &Model) -> Step {
        let mut shape = [1 + self.below(24), 1 + self.below(24)];
        let mut fill =
            if self.one_in(4) { Value::Text(String::new()) } else { Value::Number([0, -7][self.below(2)]) };
        let storage = match self.below(12) {
            0 => Layout::Compact,
            1 | 2 => Layout::Contiguous,
            3 if self.one_in(2) => {
                (shape, fill) = (model.shape(SOURCE), Value::Number(0));
                Layout::Virtual
            }
            3 => {
                fill = Value::Number(0);
                Layout::External {
                    file: model.folder.join(format!("{:x}.raw", self.0)).display().to_string(),
                }
            }
            _ => Layout::Chunked {
                chunk: if self.one_in(8) { shape } else { shape.map(|dim| 1 + self.below(dim.min(6))) },
                max: shape.map(|dim| [None, None, Some(dim), Some(dim), Some(dim + 20)][self.below(5)]),
                deflate: self.one_in(2),
                early: self.one_in(5),
            },
        };
        Step::CreateDataset { path: self.new_path(model), shape, fill, storage }
    }

    fn write(&mut self, model: &Model) -> Option<Step> {
        let (path, holds_text) = self.pick(&model.writable())?;
        let (shape, whole) = (model.shape(&path), self.one_in(3));
        let start = shape.map(|dim| if whole { 0 } else { self.below(dim) });
        let stride = shape.map(|_| if whole { 1 } else { [1, 1, 2, 5][self.below(4)] });
        let count = [0, 1]
            .map(|axis| (shape[axis] - start[axis]).div_ceil(stride[axis]))
            .map(|most| if whole { most } else { 1 + self.below(most) });
        let value = |_| if holds_text { self.text() } else { Value::Number(self.below(1 << 31) as i32) };
        Some(Step::Write {
            path,
            start,
            stride,
            count,
            values: (0..count[0] * count[1]).map(value).collect(),
        })
    }
}
