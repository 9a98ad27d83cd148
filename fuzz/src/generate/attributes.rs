//! Attributes and comments.

use h5glass::{Extents, Location, Result};

use super::{Features, Maker};

impl Maker<'_, '_> {
    pub(super) fn decorate(&mut self, object: &Location) -> Result<()> {
        if !self.sometimes(Features::ATTRIBUTES, 3) {
            return Ok(());
        }
        let mut names = Vec::new();
        for _ in 0..self.dice.within(1..=3) {
            let (name, element) = (self.name(), self.element()?);
            let extents = match self.dice.within(0..=7) {
                7 if self.has(Features::FORMAT_V18) => Extents::Null,
                0..=2 => Extents::Scalar,
                _ => self.shape(4).into(),
            };
            let values = self.values(&element, extents.size())?;
            let attribute =
                object.new_attr_builder().empty_as(&element.datatype).shape(extents).create(&*name)?;
            attribute.write_values(&values, ..)?;
            names.push(name);
        }
        if self.sometimes(Features::CROWDS, 8) {
            for number in 0..self.dice.within(8..=40) {
                names.push(self.name());
                object.set_attr(&names[names.len() - 1], &[number as u8 % 4])?;
            }
            // A fractal heap keeps an object of this size apart.
            if self.dice.one_in(3) {
                object.set_attr(&self.name(), &[3_u8; 4200])?;
            }
        }
        if self.dice.one_in(6) {
            object.set_comment_bytes(b"a comment")?;
        }
        if self.sometimes(Features::EDITS, 5) {
            names.iter().step_by(2).try_for_each(|name| object.delete_attr(name))?;
        }
        Ok(())
    }
}
