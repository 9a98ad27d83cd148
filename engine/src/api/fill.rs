//! The methods of a creation list that convert its fill value.

use crate::plist::dataset_create::Fill;
use crate::plist::{DatasetCreate, DatasetCreateBuilder};
use crate::types::{OwnedDynValue, TypeDescriptor};
use crate::values::Values;
use crate::{Datatype, H5Type, Result};

impl DatasetCreate {
    /// The fill value converted to `tp`, if there is one and it converts.
    pub fn fill_value(&self, tp: &TypeDescriptor) -> Option<OwnedDynValue> {
        self.get_fill_value(tp).ok()?
    }

    /// The fill value converted to `T`, if there is one and it converts.
    pub fn fill_value_as<T: H5Type>(&self) -> Option<T> {
        self.get_fill_value_as().ok()?
    }

    /// The fill value as one element of any datatype, if there is one.
    pub fn fill_values(&self, datatype: &Datatype) -> Result<Option<Values>> {
        let buffer = self.settings().fill_value.to_buffer(datatype.ty())?;
        Ok(buffer.map(|buffer| Values { datatype: datatype.clone(), buffer }))
    }

    #[doc(hidden)]
    pub fn get_fill_value(&self, tp: &TypeDescriptor) -> Result<Option<OwnedDynValue>> {
        self.settings().fill_value.to_value(tp)
    }

    #[doc(hidden)]
    pub fn get_fill_value_as<T: H5Type>(&self) -> Result<Option<T>> {
        let value = self.get_fill_value(&T::type_descriptor())?.map(OwnedDynValue::cast).transpose();
        value.map_err(|_| rejected!("{} does not match its descriptor", std::any::type_name::<T>()))
    }
}

impl DatasetCreateBuilder {
    /// The value of elements that were never written. It is converted to the dataset's type.
    pub fn fill_value<T: Into<OwnedDynValue>>(&mut self, fill_value: T) -> &mut Self {
        self.set_fill(Fill::from_value(&fill_value.into()))
    }

    /// The same from exactly one element of any datatype.
    pub fn fill_values(&mut self, fill_value: &Values) -> &mut Self {
        self.set_fill(Fill::from_buffer(&fill_value.buffer))
    }
}
