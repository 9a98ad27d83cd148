//! The builders of files, groups, datasets and attributes.

/// The six ways in which a builder exposes one of its property lists, kept in `self.$options.$field`.
macro_rules! list_access {
    (
        $options:ident.$field:ident: $list:ident, $builder:ident,
        [$set:ident, $set_short:ident], [$get:ident, $get_short:ident], [$with:ident, $with_short:ident]
    ) => {
        #[doc = concat!("Starts from this [`", stringify!($list), "`]. The builder's own settings go on top.")]
        #[must_use]
        pub fn $set(mut self, plist: &$list) -> Self {
            self.$options.$field.base = Some(plist.clone());
            self
        }

        #[doc = concat!("Short for [`", stringify!($set), "`](Self::", stringify!($set), ").")]
        #[must_use]
        pub fn $set_short(self, plist: &$list) -> Self {
            self.$set(plist)
        }

        #[doc = concat!("The builder of the [`", stringify!($list), "`].")]
        pub fn $get(&mut self) -> &mut $builder {
            &mut self.$options.$field.changes
        }

        #[doc = concat!("Short for [`", stringify!($get), "`](Self::", stringify!($get), ").")]
        pub fn $get_short(&mut self) -> &mut $builder {
            self.$get()
        }

        #[doc = concat!("Lets `func` change the [`", stringify!($list), "`].")]
        #[must_use]
        pub fn $with<F: Fn(&mut $builder) -> &mut $builder>(mut self, func: F) -> Self {
            func(self.$get());
            self
        }

        #[doc = concat!("Short for [`", stringify!($with), "`](Self::", stringify!($with), ").")]
        #[must_use]
        pub fn $with_short<F: Fn(&mut $builder) -> &mut $builder>(self, func: F) -> Self {
            self.$with(func)
        }
    };
}

/// Setters that pass their arguments on to the list builder that `self.$get()` returns.
macro_rules! forward {
    ($get:ident -> $builder:ident: $($name:ident $([$($generics:tt)*])? ($($arg:ident: $ty:ty),*);)+) => {$(
        #[doc = concat!("See [`", stringify!($builder), "::", stringify!($name), "`].")]
        #[must_use]
        pub fn $name$(<$($generics)*>)?(mut self, $($arg: $ty),*) -> Self {
            self.$get().$name($($arg),*);
            self
        }
    )+};
}

macro_rules! link_options {
    () => {
        list_access!(
            options.link: LinkCreate, LinkCreateBuilder,
            [set_link_create_plist, set_lcpl], [link_create_plist, lcpl], [with_link_create_plist, with_lcpl]
        );

        forward! { lcpl -> LinkCreateBuilder:
            create_intermediate_group(create: bool);
            char_encoding(encoding: CharEncoding);
        }
    };
}

/// The checks that a builder with data makes on conversions.
macro_rules! conversion_options {
    () => {
        /// The loosest conversion to allow from the data's type to the stored one. The default is `Soft`.
        pub fn conversion(mut self, conv: Conversion) -> Self {
            self.conversion = conv;
            self
        }

        /// Allows no conversion.
        pub fn no_convert(self) -> Self {
            self.conversion(Conversion::NoOp)
        }
    };
}

mod attribute;
mod chunking;
mod dataset;
mod element_type;
mod file;
mod group;

use std::ops::Deref;

pub use crate::open::OpenMode;
pub use attribute::{
    AttributeBuilder, AttributeBuilderData, AttributeBuilderEmpty, AttributeBuilderEmptyShape,
};
pub use chunking::Chunk;
pub use dataset::{DatasetBuilder, DatasetBuilderData, DatasetBuilderEmpty, DatasetBuilderEmptyShape};
pub use element_type::DatasetType;
pub use file::FileBuilder;
pub use group::GroupBuilder;

use crate::plist::{LinkCreate, LinkCreateBuilder, link_create};

/// A list to start from, and the changes to make to it.
#[derive(Clone)]
struct Layered<List, Builder> {
    base: Option<List>,
    changes: Builder,
}

impl<List, Builder: Default> Default for Layered<List, Builder> {
    fn default() -> Self {
        Self { base: None, changes: Builder::default() }
    }
}

impl Layered<LinkCreate, LinkCreateBuilder> {
    fn creating_parents() -> Self {
        let mut link = Self::default();
        link.changes.create_intermediate_group(true);
        link
    }

    fn settings(&self) -> crate::Result<link_create::Settings> {
        self.changes.settings_over(self.base.as_ref())
    }
}

/// An argument that may be a `T` or an `Option<T>`.
pub struct Maybe<T>(Option<T>);

impl<T> From<T> for Maybe<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> From<Option<T>> for Maybe<T> {
    fn from(value: Option<T>) -> Self {
        Self(value)
    }
}

impl<T> From<Maybe<T>> for Option<T> {
    fn from(maybe: Maybe<T>) -> Self {
        maybe.0
    }
}

impl<T> Deref for Maybe<T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.0
    }
}
