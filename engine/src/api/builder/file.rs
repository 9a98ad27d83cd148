//! Opening a file with settings.

use std::path::Path;

use crate::plist::{FileAccess, FileAccessBuilder, FileCreate, FileCreateBuilder};
use crate::{File, OpenMode, Result};

/// Opens or creates files with settings other than the defaults.
///
/// ```
/// # let dir = tempfile::tempdir()?;
/// # let path = dir.path().join("new.h5");
/// let file = h5glass::File::with_options()
///     .with_fapl(|access| access.libver_latest())
///     .with_fcpl(|create| create.userblock(512))
///     .create(path)?;
/// assert_eq!(file.userblock(), 512);
/// # Ok::<(), h5glass::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct FileBuilder {
    access: FileAccessBuilder,
    create: FileCreateBuilder,
}

/// The shorthands for `open_as`, on a builder or on `File`.
macro_rules! open_shorthands {
    ($($receiver:ident)?; $open_as:expr) => {
        open_shorthands!(@one open Read $($receiver)?; $open_as);
        open_shorthands!(@one open_rw ReadWrite $($receiver)?; $open_as);
        open_shorthands!(@one create Create $($receiver)?; $open_as);
        open_shorthands!(@one create_excl CreateExcl $($receiver)?; $open_as);
        open_shorthands!(@one append Append $($receiver)?; $open_as);
    };
    (@one $name:ident $mode:ident $($receiver:ident)?; $open_as:expr) => {
        #[doc = concat!("Opens with [`OpenMode::", stringify!($mode), "`].")]
        pub fn $name<P: AsRef<Path>>($(&$receiver,)? filename: P) -> Result<File> {
            $open_as($($receiver,)? filename, OpenMode::$mode)
        }
    };
}

macro_rules! file_list_access {
    (
        $field:ident: $list:ident, $builder:ident,
        [$($set:ident),+], [$($get:ident),+], [$($with:ident),+]
    ) => {
        $(
            #[doc = concat!("Replaces every value of the [`", stringify!($list), "`]. It never fails.")]
            pub fn $set(&mut self, plist: &$list) -> Result<&mut Self> {
                self.$field = $builder::from_plist(plist)?;
                Ok(self)
            }
        )+
        $(
            #[doc = concat!("The builder of the [`", stringify!($list), "`].")]
            pub fn $get(&mut self) -> &mut $builder {
                &mut self.$field
            }
        )+
        $(
            #[doc = concat!("Lets `func` change the [`", stringify!($list), "`].")]
            pub fn $with<F: Fn(&mut $builder) -> &mut $builder>(&mut self, func: F) -> &mut Self {
                func(&mut self.$field);
                self
            }
        )+
    };
}

impl FileBuilder {
    /// A builder with the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    open_shorthands!(self; Self::open_as);

    /// Opens or creates the file at `filename`.
    pub fn open_as<P: AsRef<Path>>(&self, filename: P, mode: OpenMode) -> Result<File> {
        File::open_with(filename.as_ref(), mode, self.access.settings_over(None)?, &self.create)
    }

    file_list_access!(
        access: FileAccess, FileAccessBuilder,
        [set_access_plist, set_fapl], [access_plist, fapl], [with_access_plist, with_fapl]
    );
    file_list_access!(
        create: FileCreate, FileCreateBuilder,
        [set_create_plist, set_fcpl], [create_plist, fcpl], [with_create_plist, with_fcpl]
    );
}

impl File {
    open_shorthands!(; Self::open_as);

    /// Opens or creates the file at `filename`, with the default settings.
    pub fn open_as<P: AsRef<Path>>(filename: P, mode: OpenMode) -> Result<Self> {
        FileBuilder::new().open_as(filename, mode)
    }

    /// A builder, for other settings.
    pub fn with_options() -> FileBuilder {
        FileBuilder::new()
    }
}
