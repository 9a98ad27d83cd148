//! The value of elements that were never written.

use std::sync::Arc;

use super::{DatasetCreate, DatasetCreateBuilder, FillValue};
use crate::Result;
use crate::format::Type;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fill {
    Undefined,
    Zero,
    Set(Arc<Element>),
    /// Why the value that a builder was given cannot be one.
    Refused(String),
}

/// One element as a file would store it, so that the engine's conversions apply to it.
#[derive(Debug, PartialEq)]
pub(crate) struct Element {
    pub ty: Type,
    pub bytes: Vec<u8>,
    pub heap: Vec<Vec<u8>>,
}

impl Fill {
    pub(super) fn check(&self) -> Result<()> {
        if let Self::Refused(why) = self { Err(invalid!("the fill value: {why}")) } else { Ok(()) }
    }
}

impl DatasetCreate {
    /// What kind of fill value there is.
    pub fn fill_value_defined(&self) -> FillValue {
        match self.settings().fill_value {
            Fill::Undefined | Fill::Refused(_) => FillValue::Undefined,
            Fill::Zero => FillValue::Default,
            Fill::Set(_) => FillValue::UserDefined,
        }
    }

    fallible_getters! { get_fill_value_defined = fill_value_defined -> FillValue; }
}

impl DatasetCreateBuilder {
    /// Leaves unwritten elements without a value, so that reading a dataset that has no space yet fails.
    pub fn undefined_fill_value(&mut self) -> &mut Self {
        self.set_fill(Ok(Fill::Undefined))
    }

    /// Takes back this builder's fill value.
    pub fn no_fill_value(&mut self) -> &mut Self {
        self.fill_value = None;
        self
    }

    pub(crate) fn set_fill(&mut self, fill: Result<Fill>) -> &mut Self {
        self.fill_value = Some(fill.unwrap_or_else(|error| Fill::Refused(error.to_string())));
        self
    }
}
