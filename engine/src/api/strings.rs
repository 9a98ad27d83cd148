//! Text as `String` and `&str`, whichever string type is stored.

use crate::datatype::TypeClass;
use crate::types::VarLenUnicode;
use crate::values::{Value, Values};
use crate::{Attribute, Container, Datatype, Location, Result};

/// Strings of any length, padding and character set.
impl Container {
    /// Every element in row-major order, without padding. Text that is not UTF-8 is an error.
    pub fn read_strings(&self) -> Result<Vec<String>> {
        self.call("read_strings", || {
            let datatype = self.plain_dtype();
            if datatype.class() != TypeClass::String {
                return Err(invalid!("its elements are {datatype}, not strings"));
            }
            Ok(())
        })?;
        let text = |value: Value<'_>| match value {
            Value::String(bytes) => String::from_utf8(bytes.to_vec())
                .map_err(|_| failure!(Datatype, CantConvert, "\"{}\" is not UTF-8", bytes.escape_ascii())),
            _ => Err(invalid!("an element is not a string")),
        };
        let values = self.read_values(..)?;
        self.call("read_strings", || values.iter().map(text).collect())
    }

    /// The only element, of a scalar or of an array that has just one.
    ///
    /// ```
    /// # let file = h5glass::File::in_memory()?;
    /// file.set_attr_str("units", "m/s²")?;
    /// assert_eq!(file.attr("units")?.read_string()?, "m/s²");
    /// # Ok::<(), h5glass::Error>(())
    /// ```
    pub fn read_string(&self) -> Result<String> {
        let count = self.space()?.size();
        let only = if count == 1 { self.read_strings()?.pop() } else { None };
        self.call("read_string", || only.ok_or_else(|| rejected!("it has {count} elements, not one")))
    }

    /// Replaces every element. Text that the stored type cannot hold in full is an error.
    pub fn write_strings<S: AsRef<str>>(&self, strings: &[S]) -> Result<()> {
        let values = self.call("write_strings", || Values::from_strings(&self.plain_dtype(), strings));
        let is_alike = || self.sharing() == Some(crate::data::Sharing::Replicated);
        let values =
            values.map_err(|error| if is_alike() { self.withdraw("write")(error) } else { error })?;
        self.write_values(&values, ..)
    }

    /// Replaces the only element.
    pub fn write_str(&self, text: &str) -> Result<()> {
        self.write_strings(&[text])
    }
}

impl Location {
    /// Gives the object an attribute that is one UTF-8 string, in place of any of that name.
    pub fn set_attr_str(&self, name: &str, text: &str) -> Result<Attribute> {
        let values = Values::from_strings(&Datatype::from_type::<VarLenUnicode>()?, &[text])
            .map_err(self.withdraw("create_attr"))?;
        self.set_attr_values(name, (), &values)
    }
}
