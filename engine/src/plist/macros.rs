//! Generates what all property lists have in common.

/// Defines a list, its builder, and the `Settings` struct that holds its values.
///
/// - A `plain` setting gets a getter, hdf5-metno's fallible twin of it if one is named, and a setter.
/// - A `private` setting gets only its fields.
/// - An `appended` setting is a list, and a builder adds to the one that is there.
///
/// The module supplies `Settings::check(&mut self) -> Result<()>`, which runs after a builder is applied.
macro_rules! property_list {
    (
        $(#[$doc:meta])*
        $list:ident, $builder:ident, class $class:ident;
        plain {$(
            $(#[$setting_doc:meta])*
            $name:ident $(/ $fallible:ident)?: $ty:ty = $default:expr, |$($arg:ident: $arg_ty:ty),*| $value:expr;
        )*}
        $(private { $($private:ident: $private_ty:ty = $private_default:expr;)* })?
        $(appended { $($appended:ident: $item:ty;)* })?
    ) => {
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct Settings {
            $(pub $name: $ty,)*
            $($(pub $private: $private_ty,)*)?
            $($(pub $appended: Vec<$item>,)*)?
        }

        impl Default for Settings {
            fn default() -> Self {
                Self {
                    $($name: $default,)*
                    $($($private: $private_default,)*)?
                    $($($appended: Vec::new(),)*)?
                }
            }
        }

        impl $crate::plist::list::ListSettings for Settings {
            fn class(&self) -> $crate::plist::PropertyListClass {
                $crate::plist::PropertyListClass::$class
            }

            fn names(&self) -> &'static [&'static str] {
                &[$(stringify!($name),)* $($(stringify!($private),)*)? $($(stringify!($appended),)*)?]
            }

            fn equals(&self, other: &dyn ::std::any::Any) -> bool {
                other.downcast_ref() == Some(self)
            }
        }

        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq)]
        pub struct $list($crate::plist::PropertyList);

        impl $list {
            /// A list of defaults. It never fails.
            pub fn try_new() -> $crate::Result<Self> {
                Ok(Self::from_settings(Settings::default()))
            }

            /// Starts from the defaults.
            pub fn build() -> $builder {
                $builder::new()
            }

            /// An equal list with an `id` of its own.
            pub fn copy(&self) -> Self {
                Self(self.0.copy())
            }

            pub(crate) fn from_settings(settings: Settings) -> Self {
                Self($crate::plist::PropertyList::new(settings))
            }

            pub(crate) fn settings(&self) -> &Settings {
                self.0.settings().expect("a typed list is only ever made from its own settings")
            }

            $(
                #[doc = concat!("See [`", stringify!($builder), "::", stringify!($name), "`].")]
                pub fn $name(&self) -> $ty {
                    Clone::clone(&self.settings().$name)
                }

                property_list!(@fallible $name: $ty $(, $fallible)?);
            )*
        }

        impl ::std::ops::Deref for $list {
            type Target = $crate::plist::PropertyList;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl ::std::fmt::Debug for $list {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                let Settings { $($name,)* $($($private,)*)? $($($appended,)*)? } = self.settings();
                f.debug_struct(stringify!($list))
                    $(.field(stringify!($name), $name))*
                    $($(.field(stringify!($private), $private))*)?
                    $($(.field(stringify!($appended), $appended))*)?
                    .finish()
            }
        }

        #[doc = concat!("Makes a [`", stringify!($list), "`]. Values are checked by [`finish`](Self::finish).")]
        #[derive(Clone, Debug, Default)]
        pub struct $builder {
            $($name: Option<$ty>,)*
            $($($private: Option<$private_ty>,)*)?
            $($($appended: Vec<$item>,)*)?
        }

        impl $builder {
            /// A builder that changes nothing yet.
            pub fn new() -> Self {
                Self::default()
            }

            /// A builder that holds every value of `plist`. It never fails.
            pub fn from_plist(plist: &$list) -> $crate::Result<Self> {
                let Settings { $($name,)* $($($private,)*)? $($($appended,)*)? } = plist.settings().clone();
                Ok(Self { $($name: Some($name),)* $($($private: Some($private),)*)? $($($appended,)*)? })
            }

            $(
                $(#[$setting_doc])*
                pub fn $name(&mut self, $($arg: $arg_ty),*) -> &mut Self {
                    self.$name = Some($value);
                    self
                }
            )*

            /// Puts the values that were set on top of those in `plist`. After an error, `plist` is unchanged.
            pub fn apply(&self, plist: &mut $list) -> $crate::Result<()> {
                *plist = $list::from_settings(self.settings_over(Some(plist))?);
                Ok(())
            }

            /// Checks the values and makes the list.
            pub fn finish(&self) -> $crate::Result<$list> {
                self.settings_over(None).map($list::from_settings)
            }

            pub(crate) fn settings_over(&self, base: Option<&$list>) -> $crate::Result<Settings> {
                let mut settings = base.map_or_else(Settings::default, |base| base.settings().clone());
                $(property_list!(@overwrite settings.$name, self.$name);)*
                $($(property_list!(@overwrite settings.$private, self.$private);)*)?
                $($(settings.$appended.extend_from_slice(&self.$appended);)*)?
                settings.check()?;
                Ok(settings)
            }
        }
    };
    (@overwrite $target:expr, $wish:expr) => {
        if let Some(value) = &$wish {
            Clone::clone_from(&mut $target, value);
        }
    };
    (@fallible $name:ident: $ty:ty) => {};
    (@fallible $name:ident: $ty:ty, $fallible:ident) => {
        #[doc(hidden)]
        pub fn $fallible(&self) -> $crate::Result<$ty> {
            Ok(self.$name())
        }
    };
}

/// hdf5-metno's hidden, fallible twins of getters that cannot fail here.
macro_rules! fallible_getters {
    ($($fallible:ident = $name:ident -> $ty:ty;)+) => {
        $(property_list!(@fallible $name: $ty, $fallible);)+
    };
}

/// Returns an out-of-range error unless the condition holds.
macro_rules! require {
    ($holds:expr, $($text:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(failure!(Args, BadRange, $($text)+));
        }
    };
}

/// For a list whose settings are all valid by their types.
macro_rules! no_checks {
    () => {
        impl Settings {
            fn check(&mut self) -> Result<()> {
                Ok(())
            }
        }
    };
}

/// The methods that group and dataset lists share for their appended `filters`.
macro_rules! pipeline_methods {
    ($list:ident, $builder:ident) => {
        impl $list {
            /// The filters, in the order in which a write applies them.
            pub fn filters(&self) -> Vec<Filter> {
                self.settings().filters.iter().map(|step| step.filter.clone()).collect()
            }

            /// The same with their numbers, flags and parameters.
            pub fn raw_filters(&self) -> Vec<$crate::filters::RawFilter> {
                self.settings().filters.iter().map(Step::to_raw).collect()
            }

            /// Whether there is any filter.
            pub fn has_filters(&self) -> bool {
                !self.settings().filters.is_empty()
            }

            /// Whether every filter is built in.
            pub fn all_filters_avail(&self) -> bool {
                self.settings().filters.iter().all(|step| step.filter.is_available())
            }

            fallible_getters! { get_filters = filters -> Vec<Filter>; }
        }

        impl $builder {
            /// Replaces this builder's filters.
            pub fn set_filters(&mut self, filters: &[Filter]) -> &mut Self {
                self.filters = filters.iter().cloned().map(Step::new).collect();
                self
            }

            /// Removes this builder's filters.
            pub fn clear_filters(&mut self) -> &mut Self {
                self.set_filters(&[])
            }

            /// Appends a filter by its registered number and its parameters.
            pub fn add_filter(&mut self, id: H5Z_filter_t, cdata: &[u32]) -> &mut Self {
                self.push_filter(Filter::user(id, cdata))
            }

            /// Appends a filter just as it is given, which may be mandatory.
            pub fn raw_filter(&mut self, filter: $crate::filters::RawFilter) -> &mut Self {
                self.filters.push(Step::from_raw(filter));
                self
            }

            /// Appends zlib compression at a level from 0 to 9.
            pub fn deflate(&mut self, level: u8) -> &mut Self {
                self.push_filter(Filter::Deflate(level))
            }

            /// Appends a checksum.
            pub fn fletcher32(&mut self) -> &mut Self {
                self.push_filter(Filter::Fletcher32)
            }

            fn push_filter(&mut self, filter: Filter) -> &mut Self {
                self.filters.push(Step::new(filter));
                self
            }
        }
    };
}
